"""The closing summary of a run."""

from itertools import groupby, islice

from ...common.wording import amount, duration, figure, plural, shorten
from ...runs.folder import REPORT
from ...runs.run import StoredRun
from ...runs.stored_answers import StoredAnswer
from ..advice import advice
from .searches import describe_folds
from .sparklines import training_curves
from .text import Line, Styled, heading, paragraph, table

_SAMPLE_ROWS = 5
_SAMPLE_ANSWERS = 3


def describe_run(run: StoredRun) -> list[Line]:
    title = f"{shorten(run.plan.name)}: {plural(len(run.history), 'epoch')} in {duration(run.seconds)}"
    kept = f"with the weights of epoch {best}" if (best := run.manifest.best_epoch) else "with the final weights"
    kept = "with each member's best weights" if run.manifest.best_epochs else kept
    lines = [[Styled(title, "bold")]]
    if len(run.history) > 1:
        lines += [*heading("Curves", "from the first epoch to the last"), *training_curves(run)]
    lines += [*heading("Results", kept), *_metrics(run)]
    lines += describe_folds(run.folds) if run.folds else []
    if part := next((part for part in ("test", "validation") if run.metrics[part]), None):
        lines += heading("Predictions", f"the first {part} rows") + _predictions(run, part)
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


def _predictions(run: StoredRun, part: str) -> list[Line]:
    numbers, answers = run.first_answers(part, _SAMPLE_ROWS)
    columns = {"row": numbers}
    for _, of_one_output in groupby(answers, lambda it: it.output.name):
        for answer in islice(of_one_output, _SAMPLE_ANSWERS):
            columns |= _columns(answer)
    return table(list(zip(*columns.values(), strict=True)), list(columns), right=[0])


def _columns(answer: StoredAnswer) -> dict[str, list[str]]:
    name, actual, predicted = shorten(answer.name), answer.actual, answer.predicted
    if answer.output.reconstructs:
        return {f"{name} error": [figure(float(it)) for it in predicted]}
    if answer.output.task == "numbers":
        actual, predicted = ([amount(float(cell)) for cell in cells] for cells in (actual, predicted))
    elif answer.sureness:
        predicted = [f"{shorten(label)} ({share:.0%})" for label, share in zip(predicted, answer.sureness, strict=True)]
    return {name: [shorten(cell) for cell in actual], f"predicted {name}": predicted}
