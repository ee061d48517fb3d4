"""Keras's metrics in NumPy. Each is a tally that adds up over batches, and a result read from the tally."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..data.matrices import Array
from ..plan import Construct, OutputPlan
from .readout import cut, gives_probabilities, sigmoid

_EPSILON = 1e-7


@dataclass(frozen=True)
class Batch:
    output: OutputPlan
    metric: Construct
    truth: Array
    predicted: Array


@dataclass(frozen=True)
class Metric:
    tally: Callable[[Batch], Array]
    result: Callable[[Array, Construct], float]


def ratio(top: Array, bottom: Array) -> Array:
    """0 where the divisor is 0."""
    return np.asarray(np.divide(top, bottom, out=np.zeros(np.shape(top)), where=np.asarray(bottom) != 0))


def _mean(values: Callable[[Batch], Array], finish: Callable[[float], float] = float) -> Metric:
    def tally(batch: Batch) -> Array:
        found = values(batch)
        return np.array([found.sum(dtype=np.float64), found.size])

    return Metric(tally, lambda total, _: float(finish(total[0] / total[1])))


def _error(batch: Batch) -> Array:
    return np.asarray(batch.predicted - batch.truth)


def _log_probabilities(values: Array) -> Array:
    return np.asarray(np.log(np.clip(values, _EPSILON, 1 - _EPSILON)))


def _top_k(batch: Batch) -> Array:
    own = np.take_along_axis(batch.predicted, batch.truth.argmax(axis=1)[:, None], axis=1)
    return np.asarray((batch.predicted > own).sum(axis=1) < batch.metric["k"])


def _margin(batch: Batch) -> Array:
    return np.asarray(np.maximum(0, 1 - (2 * batch.truth - 1) * batch.predicted))


def _categorical_hinge(batch: Batch) -> Array:
    own, other = ((batch.truth * batch.predicted).sum(axis=1), ((1 - batch.truth) * batch.predicted).max(axis=1))
    return np.asarray(np.maximum(0, other - own + 1))


def _kl_divergence(batch: Batch) -> Array:
    truth, predicted = np.clip(batch.truth, _EPSILON, 1), np.clip(batch.predicted, _EPSILON, 1)
    return np.asarray((truth * np.log(truth / predicted)).sum(axis=1))


def _cosine(batch: Batch) -> Array:
    lengths = np.linalg.norm(batch.truth, axis=1) * np.linalg.norm(batch.predicted, axis=1)
    return ratio((batch.truth * batch.predicted).sum(axis=1), lengths)


def _log_error(batch: Batch) -> Array:
    return np.asarray(np.log1p(np.maximum(batch.predicted, _EPSILON)) - np.log1p(np.maximum(batch.truth, _EPSILON)))


def _r2_tally(batch: Batch) -> Array:
    truth = batch.truth.astype(np.float64)
    return np.array([np.full(truth.shape[1], len(truth)), truth.sum(0), (truth**2).sum(0), (_error(batch) ** 2).sum(0)])


def _r2(total: Array, _: Construct) -> float:
    rows, sums, squares, errors = total
    variation = squares - sums**2 / rows
    return float(np.where(variation > 0, 1 - ratio(errors, variation), errors == 0).mean())


def _confusion(batch: Batch, likeliest: bool = False) -> Array:
    """True positives, false positives, false negatives and true negatives, for each unit."""
    if likeliest and batch.output.task == "classes":
        said = batch.predicted >= batch.predicted.max(axis=1, keepdims=True)
    else:
        said = batch.predicted > cut(batch.output)
    true = batch.truth > 0.5
    return np.array([(said & true).sum(0), (said & ~true).sum(0), (~said & true).sum(0), (~said & ~true).sum(0)], float)


def _count(row: int) -> Metric:
    return Metric(_confusion, lambda total, _: float(total[row].sum()))


def _f_score(total: Array, metric: Construct) -> float:
    hits, false_alarms, misses, _ = total.sum(axis=1, keepdims=True) if metric["average"] == "micro" else total
    weight = metric["beta"] ** 2 if "beta" in metric.arguments else 1
    scores = ratio((1 + weight) * hits, (1 + weight) * hits + weight * misses + false_alarms)
    return float(
        ratio((scores * (hits + misses)).sum(), (hits + misses).sum())
        if metric["average"] == "weighted"
        else scores.mean()
    )


def _curve(batch: Batch, edge: float = _EPSILON) -> Array:
    """The four confusion counts at each of Keras's evenly spaced cuts."""
    cuts = np.linspace(0, 1, batch.metric["num_thresholds"], dtype=np.float32)
    cuts[0], cuts[-1] = -edge, 1 + edge
    values = batch.predicted if gives_probabilities(batch.output) else sigmoid(batch.predicted)
    passed = np.searchsorted(cuts, values.ravel(), side="left")
    true = batch.truth.ravel() > 0.5
    yes, no = (np.bincount(passed[rows], minlength=len(cuts) + 1)[::-1].cumsum()[::-1] for rows in (true, ~true))
    return np.array([yes[1:], no[1:], yes[0] - yes[1:], no[0] - no[1:]], float)


def _rates(total: Array) -> dict[str, Array]:
    hits, false_alarms, misses, rejections = total
    recall = ratio(hits, hits + misses)
    specificity = ratio(rejections, rejections + false_alarms)
    return {
        "precision": ratio(hits, hits + false_alarms),
        "recall": recall,
        "sensitivity": recall,
        "specificity": specificity,
    }


def _roc_auc(total: Array, _: Construct) -> float:
    return abs(float(np.trapezoid(_rates(total)["recall"], ratio(total[1], total[1] + total[3]))))


def _pr_auc(total: Array, _: Construct) -> float:
    """Davis and Goadrich's interpolation, which Keras uses."""
    hits, said = total[0], total[0] + total[1]
    slope = ratio(-np.diff(hits), -np.diff(said))
    growth = np.where(said[1:] > 0, ratio(said[:-1], said[1:]), 1)
    areas = slope * (-np.diff(hits) + (hits[1:] - slope * said[1:]) * np.log(growth))
    return float(ratio(areas, hits[1:] + total[2][1:]).sum())


def _best_at(best: str, reached: str) -> Metric:
    def result(total: Array, metric: Construct) -> float:
        rates = _rates(total)
        return float(rates[best].max(where=rates[reached] >= metric[reached], initial=0))

    return Metric(lambda batch: _curve(batch, edge=0), result)


METRICS: dict[str, Metric] = {
    "binary_accuracy": _mean(lambda it: (it.predicted > cut(it.output)) == (it.truth > 0.5)),
    "categorical_accuracy": _mean(lambda it: it.predicted.argmax(axis=1) == it.truth.argmax(axis=1)),
    "top_k_categorical_accuracy": _mean(_top_k),
    "auc": Metric(_curve, _roc_auc),
    "pr_auc": Metric(_curve, _pr_auc),
    "precision": Metric(_confusion, lambda total, _: float(_rates(total.sum(axis=1))["precision"])),
    "recall": Metric(_confusion, lambda total, _: float(_rates(total.sum(axis=1))["recall"])),
    "f1_score": Metric(lambda it: _confusion(it, likeliest=True), _f_score),
    "fbeta_score": Metric(lambda it: _confusion(it, likeliest=True), _f_score),
    "true_positives": _count(0),
    "false_positives": _count(1),
    "false_negatives": _count(2),
    "true_negatives": _count(3),
    "precision_at_recall": _best_at("precision", "recall"),
    "recall_at_precision": _best_at("recall", "precision"),
    "sensitivity_at_specificity": _best_at("sensitivity", "specificity"),
    "specificity_at_sensitivity": _best_at("specificity", "sensitivity"),
    "binary_crossentropy": _mean(
        lambda it: -it.truth * _log_probabilities(it.predicted) - (1 - it.truth) * _log_probabilities(1 - it.predicted)
    ),
    "categorical_crossentropy": _mean(lambda it: -(it.truth * _log_probabilities(it.predicted)).sum(axis=1)),
    "kl_divergence": _mean(_kl_divergence),
    "hinge": _mean(_margin),
    "squared_hinge": _mean(lambda it: _margin(it) ** 2),
    "categorical_hinge": _mean(_categorical_hinge),
    "mean_absolute_error": _mean(lambda it: np.abs(_error(it))),
    "mean_squared_error": _mean(lambda it: _error(it) ** 2),
    "root_mean_squared_error": _mean(lambda it: _error(it) ** 2, np.sqrt),
    "mean_absolute_percentage_error": _mean(
        lambda it: 100 * np.abs(_error(it)) / np.maximum(np.abs(it.truth), _EPSILON)
    ),
    "mean_squared_logarithmic_error": _mean(lambda it: _log_error(it) ** 2),
    "r2_score": Metric(_r2_tally, _r2),
    "log_cosh_error": _mean(lambda it: np.logaddexp(_error(it), -_error(it)) - np.log(2)),
    "poisson": _mean(lambda it: it.predicted - it.truth * np.log(it.predicted + _EPSILON)),
    "cosine_similarity": _mean(_cosine),
}
