"""Collects the rows that a model got wrong."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import polars as pl

from ..data.columns.cells import Rows
from ..data.matrices import Array
from ..plan import OutputPlan
from .predictions import frame_of, prediction_columns
from .scoring.assessment import row_errors
from .scoring.readout import Unseen

_MOST_NUMBER_ROWS = 1_000

Scored = tuple[Rows, list[Array], list[Array], dict[str, Unseen]]


def wrong_rows(outputs: Sequence[OutputPlan], batches: Iterable[Scored]) -> Iterator[pl.DataFrame]:
    """Every row with a wrong label. If no output predicts labels, the worst tenth, up to 1,000, worst first."""
    labelled = [index for index, it in enumerate(outputs) if it.task != "numbers" and not it.reconstructs]
    worst, worst_errors, total = None, np.empty(0), 0
    for batch in batches:
        rows, truths, predictions, unseen = batch
        errors = np.max([row_errors(outputs[at], truths[at], predictions[at]) for at in labelled or [0]], axis=0)
        errors = errors + sum((it.places >= 0).any(axis=1) for it in unseen.values())
        chosen = np.flatnonzero(errors) if labelled else np.argsort(-errors, kind="stable")[:_MOST_NUMBER_ROWS]
        frame = _frame(outputs, batch, chosen)
        if labelled:
            yield frame
            continue
        total += len(rows)
        worst_errors = np.concatenate([worst_errors, errors[chosen]])
        order = np.argsort(-worst_errors, kind="stable")[:_MOST_NUMBER_ROWS]
        worst = (frame if worst is None else pl.concat([worst, frame], how="diagonal_relaxed"))[order]
        worst_errors = worst_errors[order]
    if worst is not None:
        yield worst.head(-(-total // 10))


def _frame(outputs: Sequence[OutputPlan], batch: Scored, chosen: Array) -> pl.DataFrame:
    all_rows, truths, predictions, unseen = batch
    rows, table = all_rows[chosen], all_rows.cells.table
    unseen = {name: Unseen(it.places[chosen], it.labels) for name, it in unseen.items()}
    scored = [
        column
        for output, predicted, truth in zip(outputs, predictions, truths, strict=True)
        for column in prediction_columns(output, predicted[chosen], truth[chosen], True, unseen.get(output.name))
    ]
    shown = {table.renamed.get(name, name) for output in outputs for name in output.columns} | table.renamed.keys()
    cells = [
        (name, rows.raw(name)) for name, it in table.columns.items() if name not in shown and not it.dtype.is_nested()
    ]
    return frame_of([("row", pl.Series(table.row_numbers[rows.indices])), *scored, *cells])
