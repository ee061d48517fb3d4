"""Metrics that are read from a curve: the four confusion counts at each of some rising thresholds."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from ...data.matrices import Array
from ...plan import Construct
from .readout import ratio

_KERAS_MARGIN = 1e-7


def even_curve(metric: Construct, true: Array, probabilities: Array) -> Array:
    """At Keras's evenly spaced thresholds."""
    cuts = np.linspace(0, 1, metric.integer("num_thresholds"), dtype=np.float32)
    if metric.name in ("auc", "pr_auc"):
        cuts[0], cuts[-1] = -_KERAS_MARGIN, 1 + _KERAS_MARGIN
    passed = np.searchsorted(cuts, probabilities, side="left")
    yes, no = (np.bincount(passed[rows], minlength=len(cuts) + 1)[::-1].cumsum()[::-1] for rows in (true, ~true))
    return np.array([yes[1:], no[1:], yes[0] - yes[1:], no[0] - no[1:]], float)


def read_curve(curve: Array, metric: Construct) -> float:
    """With only yeses or only noes there is nothing to rank, and the figure is undefined."""
    hits, false_alarms, misses, rejections = curve[:, 0]
    return CURVE_METRICS[metric.name](curve, metric) if hits + misses and false_alarms + rejections else math.nan


def rate(counts: Array, name: str) -> Array:
    hits, false_alarms, misses, rejections = counts
    if name == "specificity":
        return ratio(rejections, rejections + false_alarms)
    return ratio(hits, hits + (false_alarms if name == "precision" else misses))


def _roc_auc(curve: Array, _: Construct) -> float:
    return float(np.trapezoid(rate(curve, "recall"), rate(curve, "specificity")))


def _pr_auc(curve: Array, metric: Construct) -> float:
    """The average precision. Between even thresholds, it is Davis and Goadrich's interpolation, as in Keras."""
    if metric["num_thresholds"] is None:
        return float((-np.diff(rate(curve, "recall")) * rate(curve, "precision")[:-1]).sum())
    hits, said = curve[0], curve[0] + curve[1]
    slope = ratio(-np.diff(hits), -np.diff(said))
    growth = np.where(said[1:] > 0, ratio(said[:-1], said[1:]), 1)
    areas = slope * (-np.diff(hits) + (hits[1:] - slope * said[1:]) * np.log(growth))
    return float(ratio(areas, hits[1:] + curve[2][1:]).sum())


def _best_at(best: str, reached: str, curve: Array, metric: Construct) -> float:
    return float(rate(curve, best).max(where=rate(curve, reached) >= metric.number(reached), initial=0))


CURVE_METRICS: dict[str, Callable[[Array, Construct], float]] = {
    "auc": _roc_auc,
    "pr_auc": _pr_auc,
    "precision_at_recall": partial(_best_at, "precision", "recall"),
    "recall_at_precision": partial(_best_at, "recall", "precision"),
    "sensitivity_at_specificity": partial(_best_at, "sensitivity", "specificity"),
    "specificity_at_sensitivity": partial(_best_at, "specificity", "sensitivity"),
}
