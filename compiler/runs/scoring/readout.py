"""What a model's output means: probabilities, scores or numbers."""

from typing import NamedTuple

import numpy as np

from ...data.matrices import Array
from ...language import catalogue
from ...plan import OutputPlan

_NARROW, _MANY_ROWS, _CACHED_ROWS = 16, 1_000, 8_000


class Unseen(NamedTuple):
    """The true labels that the model lacks, which no answer can match."""

    places: Array
    """For each row and target column, a place in that column's `labels`, or -1 for a label that the model has."""
    labels: list[list[str]]


def ratio(top: Array, bottom: Array) -> Array:
    """0 where the divisor is 0."""
    return np.asarray(np.divide(top, bottom, out=np.zeros(np.shape(top)), where=np.asarray(bottom) != 0))


def sigmoid(scores: Array) -> Array:
    return np.asarray(np.exp(-np.logaddexp(0, -scores)))


def read_out(output: OutputPlan, values: Array) -> Array:
    """Logits become probabilities. All else stays as it is."""
    if not output.loss.arguments.get("from_logits"):
        return values
    if output.task == "yes_no":
        return sigmoid(values)
    powers = np.exp(values - values.max(axis=1, keepdims=True))
    return np.asarray(powers / powers.sum(axis=1, keepdims=True))


def gives_probabilities(output: OutputPlan) -> bool:
    bounded = catalogue.entry("activation", output.activation).traits.range == (0, 1)
    return output.task != "numbers" and (bounded or bool(output.loss.arguments.get("from_logits")))


def cut(output: OutputPlan) -> float:
    """Above this, the answer is yes. A hinge loss trains the sign of a score."""
    return output.threshold if gives_probabilities(output) else 0.0


def decisions(output: OutputPlan, values: Array) -> Array:
    """For each row, the class's number; or for yes/no, 0 or 1 in each column."""
    if output.task == "classes":
        return _likeliest(values)
    return (values > cut(output)).astype(np.int64)


def true_decisions(output: OutputPlan, truth: Array) -> Array:
    return _likeliest(truth) if output.task == "classes" else (truth > 0.5).astype(np.int64)


def _likeliest(values: Array) -> Array:
    """`argmax` of each row, as a column. NumPy's own is several times slower on many narrow rows."""
    rows, width = values.shape
    if width > _NARROW or rows < _MANY_ROWS:
        return np.asarray(values.argmax(axis=1))[:, None]
    found, countdown = np.empty(rows, np.int64), np.arange(width, 0, -1, dtype=np.uint8)[:, None]
    for start in range(0, rows, _CACHED_ROWS):
        columns = values[start : start + _CACHED_ROWS].T.copy()
        highest = columns.max(axis=0)
        # `argmax` takes the first NaN for the highest.
        marked = (columns == highest) | np.isnan(columns) if np.isnan(highest).any() else columns == highest
        found[start : start + _CACHED_ROWS] = width - (marked.view(np.uint8) * countdown).max(axis=0)
    return found[:, None]
