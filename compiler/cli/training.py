"""Commands that train."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from .shell import DataOption, JsonOption, QuietOption, SetOption, command, overrides, print_json, report


@command("run")
def run(
    spec: Annotated[Path, typer.Argument(metavar="SPEC|PLAN", show_default=False)],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The run folder. The default is a new one under runs/.")
    ] = None,
    data: DataOption = None,
    set_: SetOption = None,
    as_json: JsonOption = False,
    quiet: QuietOption = False,
) -> None:
    """Train and evaluate a model, and write a run folder."""
    from .. import api

    compiled = api.compile(spec, data, overrides(set_))
    report(compiled.warnings)
    finished = compiled.run(out, quiet)
    if as_json:
        print_json(finished.to_json())
    else:
        from ..views.results import describe_run
        from ..views.text import show

        show([[], *describe_run(finished)], sys.stdout)
