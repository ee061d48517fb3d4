"""The closing summary of a run."""

import polars as pl

from ...common.wording import amount, duration, figure, plural, shorten
from ...plan import OutputPlan
from ...runs.folder import REPORT
from ...runs.run import StoredRun
from ...runs.scoring.assessment import answer_names
from ..advice import advice
from .searches import describe_folds
from .sparklines import training_curves
from .text import Line, Styled, heading, paragraph, table

_SAMPLE_ROWS = 5
_SAMPLE_ANSWERS = 3


def describe_run(run: StoredRun) -> list[Line]:
    title = f"{shorten(run.plan.name)}: {plural(len(run.history), 'epoch')} in {duration(run.seconds)}"
    kept = f"with the weights of epoch {best}" if (best := run.manifest.best_epoch) else "with the final weights"
    lines = [[Styled(title, "bold")]]
    if len(run.history) > 1:
        lines += [*heading("Curves", "from the first epoch to the last"), *training_curves(run)]
    lines += [*heading("Results", kept), *_metrics(run)]
    lines += describe_folds(run.folds) if run.folds else []
    if part := next((part for part in ("test", "validation") if run.metrics[part]), None):
        lines += heading("Predictions", f"the first {part} rows") + _predictions(
            run, run.stored_predictions(part, _SAMPLE_ROWS)
        )
    lines += [*heading("What happened"), *(line for text in advice(run) for line in paragraph(text))]
    return [*lines, [], [Styled("Saved in "), Styled(str(run.path), "bold"), Styled(f". Open its {REPORT} for more.")]]


def _metrics(run: StoredRun) -> list[Line]:
    parts = {part: scores for part, scores in run.metrics.items() if scores}
    baseline = {name: figure(value) for name, value in run.review.assessment.baseline.items()}
    rows = [
        [shorten(name), *(figure(it[name]) for it in parts.values()), baseline.get(name, "")] for name in parts["train"]
    ]
    rows.append(["rows", *(f"{run.plan.data.rows[part]:,}" for part in parts), ""])
    return table(rows, ["", *parts, "baseline"], right=range(1, len(parts) + 2))


def _predictions(run: StoredRun, frame: pl.DataFrame) -> list[Line]:
    stored = frame.to_dict(as_series=False)
    columns = {"row": stored["row"]}
    for output in run.plan.model.outputs:
        columns |= _answers(output, stored)
    return table(list(zip(*columns.values(), strict=True)), list(columns), right=[0])


def _answers(output: OutputPlan, stored: dict[str, list[str]]) -> dict[str, list[str]]:
    if output.reconstructs:
        return {f"{shorten(output.name)} error": [figure(float(it)) for it in stored.get(f"{output.name}_error", [])]}
    columns = {}
    for name in answer_names(output)[:_SAMPLE_ANSWERS]:
        if f"{name}_actual" not in stored:
            continue
        actual, predicted = stored[f"{name}_actual"], stored[name]
        if output.task == "numbers":
            actual, predicted = ([amount(float(cell)) for cell in cells] for cells in (actual, predicted))
        elif own := stored.get(f"{name}_probability"):
            predicted = [f"{shorten(label)} ({float(share):.0%})" for label, share in zip(predicted, own, strict=True)]
        elif shares := [cells for column, cells in stored.items() if column.startswith(f"{name}_probability_")]:
            surest = [max(map(float, row)) for row in zip(*shares, strict=True)]
            surest = [share if len(shares) > 1 or share > output.threshold else 1 - share for share in surest]
            predicted = [f"{shorten(label)} ({share:.0%})" for label, share in zip(predicted, surest, strict=True)]
        columns[shorten(name)] = [shorten(cell) for cell in actual]
        columns[f"predicted {shorten(name)}"] = predicted
    return columns
