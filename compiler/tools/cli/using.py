"""Commands that use a finished run."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from ...common.wording import plural
from ...views.terminal.notes import print_notes
from .shell import JsonOption, QuietOption, ReadingOption, RunArgument, command, overrides, print_json

if TYPE_CHECKING:
    import polars as pl

_TERMINAL_ROWS = 40
DataArgument = Annotated[str, typer.Argument(metavar="DATA", show_default=False)]


@command("predict")
def predict(
    run: RunArgument,
    data: DataArgument,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A .csv, .tsv, .parquet, .jsonl or .json file.")
    ] = None,
    keep: Annotated[list[str] | None, typer.Option(metavar="COLUMN", help="Copy a column, such as an id.")] = None,
    set_: ReadingOption = None,
    as_json: JsonOption = False,
    quiet: QuietOption = False,
) -> None:
    """Predict each row of a file. With no --out, print a table, or CSV when piped."""
    from ...api.runs import load
    from ...views.terminal.progress import terminal_progress

    finished = load(run)
    if not (out or as_json) and sys.stdout.isatty():
        _show_first(*finished.first_predictions(data, keep or [], overrides(set_)))
        return
    with terminal_progress(sys.stderr, quiet or out is None) as progress:
        to: Path | Literal["csv", "json"] = out or ("json" if as_json else "csv")
        written = finished.write_predictions(data, to, keep or [], overrides(set_), progress)
    print_notes(written.notes)
    if out and as_json:
        print_json({"out": str(out), "rows": written.rows, "notes": written.notes})
    elif out and not quiet:
        print(f"Wrote {plural(written.rows, 'row')} to {out}", file=sys.stderr)


def _show_first(first: "pl.DataFrame", notes: list[str]) -> None:
    from ...views.terminal.evaluation import describe_frame
    from ...views.terminal.text import show

    show(describe_frame(first.head(_TERMINAL_ROWS)), sys.stdout)
    if first.height > _TERMINAL_ROWS:
        print(f"\nThese are the first {_TERMINAL_ROWS} rows. --out FILE writes them all.", file=sys.stderr)
    print_notes(notes)


@command("evaluate")
def evaluate(
    run: RunArgument,
    data: DataArgument,
    mistakes: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the rows that the model got wrong.")
    ] = None,
    set_: ReadingOption = None,
    as_json: JsonOption = False,
    quiet: QuietOption = False,
) -> None:
    """Score a run on other labelled data, beside a trivial baseline."""
    from ...api.runs import load
    from ...views.terminal.evaluation import describe_assessment
    from ...views.terminal.progress import terminal_progress
    from ...views.terminal.text import show

    finished = load(run)
    with terminal_progress(sys.stderr, quiet) as progress:
        scoring = finished.score(data, mistakes, overrides(set_), progress)
    print_notes(scoring.notes)
    if as_json:
        print_json(scoring.assessment)
    else:
        show(describe_assessment(scoring.assessment), sys.stdout)


@command("report")
def report(
    run: RunArgument,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="The default is the run's own report.html.")] = None,
    quiet: QuietOption = False,
) -> None:
    """Write a run's HTML report, and print its path."""
    from ...api.runs import load

    print(load(run).report(out))


@command("compare")
def compare(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", show_default=False)],
    as_json: JsonOption = False,
    quiet: QuietOption = False,
) -> None:
    """Show runs side by side: their metrics, and what differs between their plans."""
    from ...api.runs import load_to_compare
    from ...views.terminal.comparison import describe_comparison, differences
    from ...views.terminal.text import show

    opened = load_to_compare(runs)
    if as_json:
        print_json(
            {
                "runs": [{"run": str(it.path), "metrics": it.metrics} for it in opened],
                "differences": differences(opened),
            }
        )
    else:
        show(describe_comparison(opened), sys.stdout)
