"""A model's outputs as a table, in the user's own labels and units."""

import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import polars as pl

from ..data.matrices import Array
from ..plan import OutputPlan
from .scoring.assessment import answer_names, labels_of
from .scoring.readout import Unseen, decisions, gives_probabilities

Column = tuple[str, pl.Series]

_MOST_CLASS_COLUMNS = 1_000
_MOST_CLASS_COLUMNS_BESIDE_ACTUAL = 100
_LEADING_CLASSES = 5
_NUMBER_FORMS = {r"-?[1-9][0-9]{0,17}|0": pl.Int64, r"(-?[1-9][0-9]{0,11}|0)\.0": pl.Float64}


def prediction_columns(
    output: OutputPlan, predicted: Array, truth: Array | None = None, actual: bool = False, unseen: Unseen | None = None
) -> Iterator[Column]:
    """`truth` gives an autoencoder its error. With `actual`, the true answer stands beside each prediction."""
    names = answer_names(output)
    most_classes = _MOST_CLASS_COLUMNS_BESIDE_ACTUAL if actual else _MOST_CLASS_COLUMNS
    if output.reconstructs and truth is not None:
        yield f"{output.name}_error", pl.Series(((predicted - truth) ** 2).mean(axis=1))
        if not actual:
            yield from ((f"{output.name}_{unit}", pl.Series(predicted[:, unit])) for unit in range(output.width))
        return
    if output.tags:
        yield output.name, _joined_tags(output, predicted)
    for index, (name, answer) in enumerate(zip(names, _answers(output, predicted), strict=True)):
        yield name, answer
        if actual and truth is not None:
            yield f"{name}_actual", _with_unseen(_actual(output, truth, index), unseen, index)
        if output.task == "classes" and output.width > most_classes:
            yield from _leading_classes(output, name, predicted)
        elif output.task != "numbers":
            yield from _certainties(output, name, predicted, index)


def label_series(labels: list[str]) -> pl.Series:
    """Whole numbers stay numbers if that writes them back the same, and a table's own booleans stay booleans."""
    if sorted(labels) == ["false", "true"]:
        return pl.Series([label == "true" for label in labels])
    kinds = (kind for form, kind in _NUMBER_FORMS.items() if all(re.fullmatch(form, label) for label in labels))
    return pl.Series(labels, dtype=pl.String).cast(next(kinds, pl.String))


def _answers(output: OutputPlan, predicted: Array) -> list[pl.Series]:
    if output.task == "numbers":
        return [pl.Series(column) for column in predicted.T]
    chosen = decisions(output, predicted).T
    return [label_series(labels_of(output, index)).gather(column) for index, column in enumerate(chosen)]


def _joined_tags(output: OutputPlan, predicted: Array) -> pl.Series:
    said = pl.DataFrame(decisions(output, predicted) == 1, orient="row")
    tags = (pl.when(pl.nth(unit)).then(pl.lit(tag)) for unit, tag in enumerate(output.tags))
    return said.select(pl.concat_str(tags, separator=output.tag_separator, ignore_nulls=True)).to_series()


def _actual(output: OutputPlan, truth: Array, index: int) -> pl.Series:
    if output.task == "classes":
        return label_series(output.classes).gather(truth.argmax(axis=1))
    if output.labels or output.tags:
        return label_series(labels_of(output, index)).gather(truth[:, index].astype(np.int64))
    return pl.Series(truth[:, index])


def _with_unseen(actual: pl.Series, unseen: Unseen | None, index: int) -> pl.Series:
    if unseen is None or not len(rows := np.flatnonzero(unseen.places[:, index] >= 0)):
        return actual
    return actual.cast(pl.String).scatter(rows, [unseen.labels[index][it] for it in unseen.places[rows, index]])


def certainty_name(output: OutputPlan, name: str, label: str | None = None) -> str:
    """The column for a label's certainty or, with no label, for that of the answer in the column `name`."""
    word = "probability" if gives_probabilities(output) else "score"
    return f"{name}_{word}" if label is None else f"{name}_{word}_{label}"


def _leading_classes(output: OutputPlan, name: str, predicted: Array) -> Iterator[Column]:
    """The answer's certainty, then each runner-up and its certainty."""
    labels = label_series(output.classes)
    remaining, rows = predicted.copy(), np.arange(len(predicted))
    for place in range(1, _LEADING_CLASSES + 1):
        units, prefix = remaining.argmax(axis=1), f"{name}_{place}" if place > 1 else name
        remaining[rows, units] = -np.inf
        if place > 1:
            yield prefix, labels.gather(units)
        yield certainty_name(output, prefix), pl.Series(predicted[rows, units])


def _certainties(output: OutputPlan, name: str, predicted: Array, index: int) -> Iterator[Column]:
    if output.task == "classes":
        yield from (
            (certainty_name(output, name, label), pl.Series(predicted[:, unit]))
            for unit, label in enumerate(output.classes)
        )
    else:
        yield certainty_name(output, name, labels_of(output, index)[1]), pl.Series(predicted[:, index])


def frame_of(columns: Iterable[Column]) -> pl.DataFrame:
    """A name that is taken gets an underscore."""
    named: dict[str, pl.Series] = {}
    for name, cells in columns:
        while name in named:
            name += "_"
        named[name] = cells
    return pl.DataFrame(named)


def scored_frame(
    outputs: Sequence[OutputPlan], row_numbers: Array, truths: Sequence[Array], predictions: Sequence[Array]
) -> pl.DataFrame:
    columns = [
        column
        for parts in zip(outputs, predictions, truths, strict=True)
        for column in prediction_columns(*parts, actual=True)
    ]
    return frame_of([("row", pl.Series(row_numbers)), *columns])
