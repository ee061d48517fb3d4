"""The metrics, as scikit-learn defines them, or else Keras. Each is a tally over batches, and a result read from it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from ...data.matrices import Array
from ...plan import Construct, OutputPlan
from .curves import CURVE_METRICS, even_curve, rate, read_curve
from .readout import Unseen, cut, decisions, gives_probabilities, ratio, sigmoid, true_decisions

_EPSILON = 1e-7
_FLOAT32_STEP, _FLOAT64_STEP = 2.0**-23, 2.0**-52
_WORST_ENTROPY = -math.log(_FLOAT32_STEP)


@dataclass(frozen=True)
class Batch:
    output: OutputPlan
    metric: Construct
    truth: Array
    predicted: Array
    unseen: Unseen | None = None

    def where_known(self, values: Array, otherwise: float) -> Array:
        """`values` has a column for each target column. A label that the model lacks gets `otherwise`."""
        return values if self.unseen is None else np.where(self.unseen.places < 0, values, otherwise)


@dataclass(frozen=True)
class Metric:
    tally: Callable[[Batch], Array]
    result: Callable[[Array, Construct, OutputPlan], float]
    join: Callable[[Array, Array], Array] = np.add


def _mean(values: Callable[[Batch], Array], finish: Callable[[float], float] = float) -> Metric:
    def tally(batch: Batch) -> Array:
        found = values(batch)
        total = np.count_nonzero(found) if found.dtype == bool else found.sum(dtype=np.float64)
        return np.array([total, found.size], float)

    return Metric(tally, lambda total, *_: float(finish(total[0] / total[1])))


def _error(batch: Batch) -> Array:
    return np.asarray(batch.predicted - batch.truth)


def _log_probabilities(values: Array) -> Array:
    return np.asarray(np.log(np.clip(values, _FLOAT32_STEP, 1 - _FLOAT32_STEP)))


def _binary_crossentropy(batch: Batch) -> Array:
    yes, no = _log_probabilities(batch.predicted), _log_probabilities(1 - batch.predicted)
    return batch.where_known(-batch.truth * yes - (1 - batch.truth) * no, _WORST_ENTROPY)


def _categorical_crossentropy(batch: Batch) -> Array:
    entropies = -(batch.truth * _log_probabilities(batch.predicted)).sum(axis=1, keepdims=True)
    return batch.where_known(entropies, _WORST_ENTROPY)


def _is_right(batch: Batch) -> Array:
    return batch.where_known(decisions(batch.output, batch.predicted) == true_decisions(batch.output, batch.truth), 0)


def _top_k(batch: Batch) -> Array:
    """Of classes that tie, the later one ranks higher."""
    true = batch.truth.argmax(axis=1)[:, None]
    own, later = np.take_along_axis(batch.predicted, true, axis=1), np.arange(batch.truth.shape[1]) > true
    ahead = (batch.predicted > own) | (later & (batch.predicted == own))
    return batch.where_known(ahead.sum(axis=1, keepdims=True) < batch.metric.integer("k"), 0)


def _margin(batch: Batch) -> Array:
    return np.asarray(np.maximum(0, 1 - (2 * batch.truth - 1) * batch.predicted))


def _categorical_hinge(batch: Batch) -> Array:
    own = (batch.truth * batch.predicted).sum(axis=1)
    other = ((1 - batch.truth) * batch.predicted).max(axis=1, where=batch.truth < 1, initial=-np.inf)
    return np.asarray(np.maximum(0, other - own + 1))


def _kl_divergence(batch: Batch) -> Array:
    truth, predicted = np.clip(batch.truth, _EPSILON, 1), np.clip(batch.predicted, _EPSILON, 1)
    return batch.where_known((truth * np.log(truth / predicted)).sum(axis=1, keepdims=True), _WORST_ENTROPY)


def _cosine(batch: Batch) -> Array:
    lengths = np.linalg.norm(batch.truth, axis=1) * np.linalg.norm(batch.predicted, axis=1)
    return ratio((batch.truth * batch.predicted).sum(axis=1), lengths)


def _log_error(batch: Batch) -> Array:
    """A value that has no such logarithm counts as 0."""
    predicted, truth = (np.log1p(np.where(it <= -1, 0, it), dtype=np.float64) for it in (batch.predicted, batch.truth))
    return np.asarray(predicted - truth)


def _r2_tally(batch: Batch) -> Array:
    """Targets are measured from the first of them, since sums of large squares would cancel."""
    origin = batch.truth[0].astype(np.float64)
    offsets, errors = batch.truth - origin, (_error(batch) ** 2).sum(0, dtype=np.float64)
    return np.array([np.full_like(origin, len(offsets)), offsets.sum(0), (offsets**2).sum(0), errors, origin])


def _r2_joined(total: Array, tally: Array) -> Array:
    # Format version 1 measured from zero, and had no row for that.
    if len(total) < len(tally):
        total = np.pad(total, ((0, 1), (0, 0)))
    rows, sums, squares, errors, origin = tally
    shift = origin - total[-1]
    moved = [rows, sums + rows * shift, squares + shift * (2 * sums + rows * shift), errors, np.zeros_like(origin)]
    return np.asarray(total + moved)


def _r2(total: Array, *_: object) -> float:
    rows, sums, squares, errors, _origin = total
    variation = squares - sums**2 / rows
    scores = np.where(variation > 0, 1 - ratio(errors, variation), errors == 0)
    # The mean itself scores 0, which rounding errors would print as -2e-16. Adding 0 removes the sign.
    return round(float(scores.mean()), 12) + 0.0 if rows[0] > 1 else math.nan


def _confusion(batch: Batch, likeliest: bool = False) -> Array:
    """True positives, false positives, false negatives and true negatives, for each unit."""
    if likeliest and batch.output.task == "classes":
        said = decisions(batch.output, batch.predicted) == np.arange(batch.predicted.shape[1])
    else:
        said = batch.predicted > cut(batch.output)
    true = batch.truth > 0.5
    cells = (said & true, said & ~true, ~said & true, batch.where_known(~said & ~true, 0))
    counts = np.array([it.sum(axis=0) for it in cells], float)
    if batch.unseen is None or batch.output.task != "classes":
        return counts
    # Each label that the model lacks is one more class, which is always missed.
    missed = np.bincount(batch.unseen.places[:, 0] + 1)[1:]
    return np.hstack([counts, np.outer([0, 0, 1, 0], missed)])


def _from_confusion(result: Callable[[Array, Construct, OutputPlan], float], likeliest: bool = False) -> Metric:
    return Metric(partial(_confusion, likeliest=likeliest), result, add_padded)


def add_padded(first: Array, second: Array) -> Array:
    """The sum of two tables of counts, of which either may lack the last rows or columns."""
    if first.shape == second.shape:
        return np.asarray(first + second)
    shape = np.maximum(first.shape, second.shape)
    first, second = (np.pad(it, [(0, more) for more in shape - it.shape]) for it in (first, second))
    return np.asarray(first + second)


def _count(row: int) -> Metric:
    return _from_confusion(lambda total, *_: float(total[row].sum()))


def _f_score(total: Array, metric: Construct, output: OutputPlan) -> float:
    """A class that no row has, and that the model never answers, takes no part in the average."""
    if output.task == "classes":
        total = total[:, total[:3].any(axis=0)]
    hits, false_alarms, misses, _ = total.sum(axis=1, keepdims=True) if metric["average"] == "micro" else total
    weight = metric.number("beta") ** 2 if "beta" in metric.arguments else 1
    scores = ratio((1 + weight) * hits, (1 + weight) * hits + weight * misses + false_alarms)
    return float(
        ratio((scores * (hits + misses)).sum(), (hits + misses).sum())
        if metric["average"] == "weighted"
        else scores.mean()
    )


def _even_curve(batch: Batch) -> Array:
    values = batch.predicted if gives_probabilities(batch.output) else sigmoid(batch.predicted)
    return even_curve(batch.metric, batch.truth.ravel() > 0.5, values.ravel())


ANSWER_METRICS: dict[str, Metric] = {
    "binary_accuracy": _mean(_is_right),
    "categorical_accuracy": _mean(_is_right),
    "precision": _from_confusion(lambda total, *_: float(rate(total.sum(axis=1), "precision"))),
    "recall": _from_confusion(lambda total, *_: float(rate(total.sum(axis=1), "recall"))),
    "f1_score": _from_confusion(_f_score, likeliest=True),
    "fbeta_score": _from_confusion(_f_score, likeliest=True),
    "true_positives": _count(0),
    "false_positives": _count(1),
    "false_negatives": _count(2),
    "true_negatives": _count(3),
}
"""These look only at the label that is answered, and not at how sure the answer is."""

METRICS: dict[str, Metric] = {
    **ANSWER_METRICS,
    **dict.fromkeys(CURVE_METRICS, Metric(_even_curve, lambda total, metric, _: read_curve(total, metric))),
    "top_k_categorical_accuracy": _mean(_top_k),
    "binary_crossentropy": _mean(_binary_crossentropy),
    "categorical_crossentropy": _mean(_categorical_crossentropy),
    "kl_divergence": _mean(_kl_divergence),
    "hinge": _mean(_margin),
    "squared_hinge": _mean(lambda it: _margin(it) ** 2),
    "categorical_hinge": _mean(_categorical_hinge),
    "mean_absolute_error": _mean(lambda it: np.abs(_error(it))),
    "mean_squared_error": _mean(lambda it: _error(it) ** 2),
    "root_mean_squared_error": _mean(lambda it: _error(it) ** 2, np.sqrt),
    "mean_absolute_percentage_error": _mean(
        lambda it: 100 * np.abs(_error(it)) / np.maximum(np.abs(it.truth), _FLOAT64_STEP)
    ),
    "mean_squared_logarithmic_error": _mean(lambda it: _log_error(it) ** 2),
    "r2_score": Metric(_r2_tally, _r2, _r2_joined),
    "log_cosh_error": _mean(lambda it: np.logaddexp(_error(it), -_error(it)) - np.log(2)),
    "poisson": _mean(lambda it: it.predicted - it.truth * np.log(it.predicted + _EPSILON)),
    "cosine_similarity": _mean(_cosine),
}
