"""Commands that train."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from ...common.diagnostics import Diagnostic
from ...common.engines import EngineName
from ...common.machine import share_one_heap
from ...views.terminal.notes import print_notes
from .shell import (
    DataOption,
    EngineOption,
    JsonOption,
    QuietOption,
    RunArgument,
    SetOption,
    SpecArgument,
    StrictOption,
    command,
    heed,
    overrides,
    print_json,
    report,
)

FoldsOption = Annotated[int | None, typer.Option(min=2, max=100, metavar="K", help="Cross-validate over K folds.")]
RayOption = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Spread the work over a running Ray cluster.")]


@command("run")
def run(
    spec: Annotated[Path, typer.Argument(metavar="SPEC|PLAN", show_default=False)],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The run folder. The default is a new one under runs/.")
    ] = None,
    watch: Annotated[bool, typer.Option("--watch", help="Train again whenever the spec is saved.")] = False,
    folds: FoldsOption = None,
    ray: RayOption = None,
    engine: EngineOption = None,
    strict: StrictOption = False,
    data: DataOption = None,
    set_: SetOption = None,
    as_json: JsonOption = False,
    quiet: QuietOption = False,
) -> None:
    """Train and evaluate a model, and write a run folder."""
    from ...api import compiling

    share_one_heap()
    if (ray and not folds) or (watch and folds):
        raise typer.BadParameter("--ray needs --folds, and --watch cannot take them")
    if watch:
        _watch(spec, out or Path("runs"), engine, strict, data, overrides(set_), as_json, quiet)
    compiled = compiling.compile(spec, data, overrides(set_), engine)
    heed(compiled.warnings, strict)
    # Rows that are left out are no mere progress.
    print_notes(compiled.row_notes if quiet else ())
    _show(compiled.run(out, quiet, folds, ray).path, as_json)


@command("resume")
def resume(
    folder: RunArgument,
    epochs: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Train up to this epoch, in place of the plan's last.")
    ] = None,
    data: Annotated[str | None, typer.Option(metavar="PATH", help="Where the same data is now.")] = None,
    set_: Annotated[
        list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Raise train.epochs or train.patience.")
    ] = None,
    engine: Annotated[
        EngineName | None, typer.Option(help="Go on with this engine, in place of the run's own.")
    ] = None,
    as_json: JsonOption = False,
    quiet: QuietOption = False,
) -> None:
    """Continue an interrupted run, or add epochs to a finished one."""
    from ...api import resuming

    share_one_heap()
    changes = overrides(set_) | ({"train.epochs": str(epochs)} if epochs else {})
    _show(resuming.resume(folder, data, changes, quiet, engine).path, as_json)


@command("tune")
def tune(
    spec: SpecArgument,
    trials: Annotated[int | None, typer.Option(min=1, metavar="N", help="Stop at this many trials in all.")] = None,
    minutes: Annotated[
        float | None, typer.Option(min=0.01, metavar="M", help="Stop searching after this long.")
    ] = None,
    no_prune: Annotated[bool, typer.Option("--no-prune", help="Train poor trials to the end too.")] = False,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A new folder, or that of a search to continue.")
    ] = None,
    folds: FoldsOption = None,
    ray: RayOption = None,
    engine: EngineOption = None,
    strict: StrictOption = False,
    data: DataOption = None,
    set_: SetOption = None,
    as_json: JsonOption = False,
    quiet: QuietOption = False,
) -> None:
    """Search over a spec's tune block, and train the winner."""
    from ...api import tuning
    from ...views.terminal.searches import describe_ranking
    from ...views.terminal.text import Styled, show

    if trials is None and minutes is None:
        raise typer.BadParameter("pass --trials N or --minutes M")
    found = tuning.tune(
        spec,
        trials,
        minutes,
        folds=folds,
        prune=not no_prune,
        out=out,
        data=data,
        set=overrides(set_),
        ray=ray,
        quiet=quiet,
        engine=engine,
        on_warnings=lambda warnings: heed(warnings, strict),
    )
    if as_json:
        trials_found = {"trials": found.ranking.trials, "importance": found.ranking.importance}
        print_json({"search": str(found.path), "spec": str(found.spec), **trials_found, **found.run.to_json()})
    else:
        _show(found.run.path, as_json)
        show([*describe_ranking(found.ranking), [], [Styled(f"The winning spec is {found.spec}")]], sys.stdout)


def _show(folder: Path, as_json: bool) -> None:
    from ...api.runs import load
    from ...views.terminal.results import describe_run
    from ...views.terminal.text import show

    if as_json:
        print_json(load(folder).to_json())
    else:
        show([[], *describe_run(load(folder))], sys.stdout)


def _watch(
    spec: Path,
    parent: Path,
    engine: EngineName | None,
    strict: bool,
    data: str | None,
    changes: dict[str, str],
    as_json: bool,
    quiet: bool,
) -> None:
    from ...api.compiling import job_of
    from ...views.terminal.progress import terminal_progress

    job_of(spec, {})
    from ...api.watching import watch

    def on_end(outcome: Path | list[Diagnostic]) -> None:
        _show(outcome, as_json) if isinstance(outcome, Path) else report(outcome)
        print(f"\nWatching {spec}. Save it to train again, or press Ctrl-C to stop.", file=sys.stderr, flush=True)

    watch(
        spec,
        lambda: job_of(spec, changes).on(data),
        parent,
        engine,
        lambda: terminal_progress(sys.stderr, quiet),
        lambda warnings: heed(warnings, strict),
        on_end,
    )
