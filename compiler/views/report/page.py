"""report.html: one offline page for a run."""

import os
from pathlib import Path

from ...common.diagnostics import failure
from ...common.files import read_bytes, write_text
from ...runs import folder as files
from ...runs.guard import refuse_harm
from ...runs.run import StoredRun
from ...runs.soundness import refuse_unsound_results
from ..advice import advice, best_epoch, curve
from ..terminal.evaluation import BASELINE_NOTE, MOST_IN_MATRIX, commonest_mix_ups
from ..terminal.summary import describe_task
from .charts import curve_chart, scatter_chart
from .diagram import diagram
from .html import render

_MOST_CURVES = 8
_MOST_HEADLINES = 4


def write_report(run: StoredRun, out: Path | None = None) -> Path:
    path = out or run.path / files.REPORT
    if os.path.realpath(path) != str(run.path.resolve() / files.REPORT):
        refuse_harm(path, run.plan.data.paths.values(), run.folder)
        _refuse_all_but_a_report(path)
    write_text(path, report_page(run))
    return path


def _refuse_all_but_a_report(path: Path) -> None:
    """A report may have any name, so a slip could name any file."""
    if path.is_file() and (start := read_bytes(path, 4_000)) and b"a run of mlpspec</title>" not in start:
        raise failure("cannot-write", path, "this file is no report, and it would be lost", "write to another name")


def report_page(run: StoredRun) -> str:
    refuse_unsound_results(run.folder, run.plan)
    review = run.review
    curves = [
        curve_chart(name, lines, best_epoch(run))
        for name in [it for it in run.metrics["train"] if not it.endswith("/loss")][:_MOST_CURVES]
        if (
            lines := {
                part: values
                for part, key in (("train", name), ("validation", f"val_{name}"))
                if (values := curve(run, key))
            }
        )
    ]
    measured = [name for name in review.assessment.metrics if name in run.metrics[review.part]]
    firsts = {name.rpartition("/")[0]: name for name in reversed(measured)}
    return render(
        "report.html",
        run=run,
        plan=run.plan,
        review=review,
        tasks={output.name: describe_task(output) for output in run.plan.model.outputs},
        headlines=[name for name in measured if len(firsts) == 1 or name in firsts.values()][:_MOST_HEADLINES],
        parts={part: scores for part, scores in run.metrics.items() if scores},
        advice=advice(run),
        curves=curves,
        scatters=[scatter_chart(points.name, points.actual, points.predicted) for points in review.points],
        diagram=diagram(run.plan),
        baseline_note=BASELINE_NOTE,
        most_in_matrix=MOST_IN_MATRIX,
        commonest_mix_ups=commonest_mix_ups,
    )
