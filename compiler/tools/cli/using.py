"""Commands that use a finished run."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from ...common.wording import plural
from ...views.terminal.notes import print_notes
from .shell import JsonOption, QuietOption, ReadingOption, RunArgument, command, overrides, print_json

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
    from ...runs.writers import write_csv, write_json, write_table
    from ...views.terminal.evaluation import describe_frame
    from ...views.terminal.progress import terminal_progress
    from ...views.terminal.text import show

    finished = load(run)
    with terminal_progress(sys.stderr, quiet or out is None) as progress:
        new = finished.new_rows(data, overrides(set_), progress, out, keep or [])
        frames = finished.predictions(new, keep or [])
        if out:
            new.further_notes.update(write_table(frames, out))
        elif as_json:
            write_json(frames, sys.stdout.buffer)
        elif not sys.stdout.isatty():
            new.further_notes.update(write_csv(frames, sys.stdout.buffer))
        else:
            first = next(frames)
            show(describe_frame(first.head(_TERMINAL_ROWS)), sys.stdout)
            if first.height > _TERMINAL_ROWS:
                print(f"\nThese are the first {_TERMINAL_ROWS} rows. --out FILE writes them all.", file=sys.stderr)
    print_notes(new.notes())
    if out and as_json:
        print_json({"out": str(out), "rows": new.count, "notes": new.notes()})
    elif out and not quiet:
        print(f"Wrote {plural(new.count, 'row')} to {out}", file=sys.stderr)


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
        new = finished.new_rows(data, overrides(set_), progress, mistakes)
        assessment = finished.assess(new, mistakes)
    print_notes(new.notes())
    if as_json:
        print_json(assessment)
    else:
        show(describe_assessment(assessment), sys.stdout)


@command("report")
def report(
    run: RunArgument,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="The default is the run's own report.html.")] = None,
    quiet: QuietOption = False,
) -> None:
    """Write a run's HTML report, and print its path."""
    from ...runs.run import StoredRun
    from ...views.report.page import write_report

    print(write_report(StoredRun(run), out))


@command("compare")
def compare(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", show_default=False)],
    as_json: JsonOption = False,
    quiet: QuietOption = False,
) -> None:
    """Show runs side by side: their metrics, and what differs between their plans."""
    from ...runs.run import StoredRun
    from ...runs.soundness import refuse_unsound_results
    from ...views.terminal.comparison import describe_comparison, differences
    from ...views.terminal.text import show

    opened = [StoredRun(path) for path in runs]
    for run in opened:
        refuse_unsound_results(run.folder, run.plan)
    if as_json:
        print_json(
            {
                "runs": [{"run": str(it.path), "metrics": it.metrics} for it in opened],
                "differences": differences(opened),
            }
        )
    else:
        show(describe_comparison(opened), sys.stdout)
