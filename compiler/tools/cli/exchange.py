"""Commands that take a model out of mlpspec, or bring one in."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from ...common.wording import listing
from .shell import (
    DataOption,
    NewSpecOption,
    QuietOption,
    SetOption,
    command,
    deliver_spec,
    overrides,
    refuse_existing,
    report,
)


@command("export")
def export(
    source: Annotated[Path, typer.Argument(metavar="RUN|SPEC", show_default=False)],
    to: Annotated[Literal["onnx", "saved_model", "python"], typer.Option(help="The format.")],
    out: Annotated[Path, typer.Option(metavar="PATH", help="A new file, or a new folder for a SavedModel.")],
    data: DataOption = None,
    set_: SetOption = None,
    quiet: QuietOption = False,
) -> None:
    """Write a model as ONNX, as a SavedModel, or as a plain Keras program."""
    from ...api import compiling
    from ...api.exchange import exports
    from ...api.runs import Run, load, plan_file

    chosen: Run | compiling.CompiledPlan
    if source.is_dir() and not (data or set_):
        chosen = load(source)
    elif source.is_dir() and to != "python":
        raise typer.BadParameter("a trained model cannot take --data or --set")
    else:
        chosen = compiling.compile(plan_file(source) if source.is_dir() else source, data, overrides(set_))
        report(chosen.warnings)
        if to != "python":
            print("note: a spec's model is untrained. Export a run folder for a trained one.", file=sys.stderr)
    written = exports.export(chosen, to, out)
    if not quiet:
        print(f"Wrote {listing(written)}", file=sys.stderr)


@command("import")
def import_(
    model: Annotated[Path, typer.Argument(metavar="MODEL.keras", show_default=False)],
    out: NewSpecOption = None,
    quiet: QuietOption = False,
) -> None:
    """Print the spec of a saved Sequential or Functional Keras model."""
    from ...api.exchange.importing import import_keras

    refuse_existing(out)
    deliver_spec(import_keras(model), out, quiet)
