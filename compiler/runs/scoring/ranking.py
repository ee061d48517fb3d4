"""The scores of the true yeses and of the true noes, kept so that every one of them can serve as a threshold."""

from collections.abc import Mapping

import numpy as np

from ...data.matrices import Array
from ...plan import Construct
from .curves import read_curve

_MOST_FRESH = 1 << 22
_RANK_ERROR = 2e-5
_INFINITY_BITS = np.float32(np.inf).view(np.uint32)


class Ranking:
    """It keeps its state in `tallies`, under keys that start with `name`, so that a checkpoint holds it."""

    def __init__(self, tallies: dict[str, Array], name: str) -> None:
        self._yes, self._no = _Side(tallies, f"{name}/yes"), _Side(tallies, f"{name}/no")

    def add(self, true: Array, scores: Array) -> None:
        # Indexing by a mask is slower, as it branches on every row.
        self._yes.add(scores.compress(true.ravel()))
        self._no.add(scores.compress(~true.ravel()))

    def read(self, metrics: Mapping[str, Construct]) -> dict[str, float]:
        areas = self._areas()
        if all(it.name in areas for it in metrics.values()):
            return {name: areas[it.name] for name, it in metrics.items()}
        curve = self._curve()
        return {name: read_curve(curve, it) for name, it in metrics.items()}

    def _areas(self) -> dict[str, float]:
        """`auc` and `pr_auc` from one sort, which is several times faster than drawing the curve.

        It is empty unless both sides have scores, and all of those are kept whole and are not negative.
        """
        yes, no = self._yes.whole(), self._no.whole()
        if not len(yes) or not len(no):
            return {}
        # Such floats sort as their bits do, and the unused sign leaves room for a last bit that marks a yes.
        keys = np.concatenate([yes, no], dtype=np.float32).view(np.uint32)
        if keys.max() > _INFINITY_BITS:
            return {}
        keys <<= 1
        keys[: len(yes)] |= 1
        keys.sort()
        places = (keys & 1).astype(bool).nonzero()[0]
        rows_below, yeses_below, own = places.copy(), np.arange(len(yes)), keys.take(places)
        noes_up_to = places.sum() - yeses_below.sum()
        tied = (keys.take(places - 1) | 1 == own).nonzero()[0]
        rows_below[tied], yeses_below[tied] = keys.searchsorted(own[tied] - 1), own.searchsorted(own[tied])
        noes_below = rows_below.sum() - yeses_below.sum()
        precisions = (len(yes) - yeses_below) / (len(keys) - rows_below)
        return {"auc": float((noes_below + noes_up_to) / (2 * len(yes) * len(no))), "pr_auc": float(precisions.mean())}

    def _curve(self) -> Array:
        """The four confusion counts at rising thresholds, from saying yes to every row to saying it to none.

        A threshold lies just below and just above the score of each true yes. Between those, only noes change sides.
        """
        sides = self._yes.counted(), self._no.counted()
        cuts = np.unique(sides[0][0])
        hits, false_alarms = (_counts_above(cuts, *side) for side in sides)
        return np.array([hits, false_alarms, hits[0] - hits, false_alarms[0] - false_alarms])


class _Side:
    """Scores are kept as they come. Each few million are then thinned, to some 3% of their number."""

    def __init__(self, tallies: dict[str, Array], name: str) -> None:
        self._tallies, self._fresh, self._thinned = tallies, f"{name}/fresh", f"{name}/thinned"
        self._room = np.empty(0, np.float32)

    def add(self, scores: Array) -> None:
        fresh = self._tallies.get(self._fresh, self._room[:0])
        end = len(fresh) + len(scores)
        if end > len(self._room):
            self._room = np.empty(2 * end, np.float32)
            self._room[: len(fresh)] = fresh
        self._room[len(fresh) : end] = scores
        if end > _MOST_FRESH:
            self._tallies[self._thinned] = np.hstack([self._thinned_so_far(), _thinned(self._room[:end])])
            end = 0
        self._tallies[self._fresh] = self._room[:end]

    def whole(self) -> Array:
        """Every score, or none if some have been thinned."""
        return self._room[:0] if self._thinned in self._tallies else self._tallies[self._fresh]

    def _thinned_so_far(self) -> Array:
        return self._tallies.get(self._thinned, np.empty((2, 0), np.float32))

    def counted(self) -> tuple[Array, Array]:
        """Rising scores, and how many rows each stands for."""
        fresh, (values, counts) = np.sort(self._tallies[self._fresh]), self._thinned_so_far()
        values, counts = np.concatenate([fresh, values]), np.concatenate([np.ones_like(fresh), counts])
        order = np.argsort(values, kind="stable")
        return values[order], counts[order]


def _thinned(scores: Array) -> Array:
    """Groups of neighbours, each as its middle score and its size.

    A group's size is in proportion to its rank from the top, so the count above any threshold is right to within
    `_RANK_ERROR` of itself. That also holds for a sum of such counts, however rare the class and in whatever order.
    """
    single = round(0.5 / _RANK_ERROR)
    growing = np.exp(np.arange(np.log(single), np.log(len(scores)), np.log1p(2 * _RANK_ERROR)))
    edges = np.unique(np.concatenate([np.arange(min(single, len(scores))), growing.astype(int), [len(scores)]]))
    return np.array([np.sort(scores)[::-1][(edges[:-1] + edges[1:]) // 2], np.diff(edges)], np.float32)


def _counts_above(cuts: Array, values: Array, counts: Array) -> Array:
    below = np.concatenate([[0], np.cumsum(counts, dtype=np.float64)])
    places = np.column_stack([np.searchsorted(values, cuts, "left"), np.searchsorted(values, cuts, "right")])
    return np.asarray(below[-1] - below[np.concatenate([[0], places.ravel(), [len(values)]])])
