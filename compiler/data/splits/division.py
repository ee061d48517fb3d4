"""Sets rows aside for validation, for test, or as a fold."""

from dataclasses import dataclass
from math import ceil
from typing import NamedTuple

import numpy as np

from ...plan import Split
from ...plan.facts import FOLDED_SHARE_IN_ORDER
from ..matrices import Array
from ..table import Indices


@dataclass(frozen=True)
class Strata:
    """For every row of the table: a number for its class, and one for the group that it must stay with."""

    classes: Array | None
    groups: Array | None


class _Units(NamedTuple):
    """What is dealt out whole: groups, or single rows."""

    first_rows: Indices
    """Each unit's first position among the rows."""
    of_row: Indices


def set_aside(rows: Indices, split: Split, strata: Strata, seed: list[int]) -> tuple[Indices, Indices]:
    """The rows that remain and those set aside, each in the order given. Groups go whole, up to the nearest total."""
    count = min(len(rows), split.rows_of(len(rows)))
    if count == 0:
        return rows, rows[:0]
    step = -1 if split.kind == "last" else 1
    units = _units(rows[::step], strata)
    if split.kind == "random":
        ranking = _shuffled_evenly(rows[units.first_rows], strata, np.random.default_rng(seed))
    else:
        ranking = np.argsort(units.first_rows, kind="stable")
    if strata.groups is not None:
        count = 1 + int(np.argmin(np.abs(np.cumsum(np.bincount(units.of_row)[ranking]) - count)))
    taken = np.zeros(len(ranking), bool)
    taken[ranking[:count]] = True
    if split.kind == "random" and strata.groups is not None and strata.classes is not None:
        _give_back_lost_classes(taken, units, strata.classes[rows])
    chosen = taken[units.of_row][::step]
    return rows[~chosen], rows[chosen]


def fold_of(rows: Indices, fold: tuple[int, int], strata: Strata, seed: int, in_order: bool) -> tuple[Indices, Indices]:
    """The rows to train on and those of the fold. In order, a fold trains only on the rows before it."""
    index, count = fold
    if in_order:
        units = _units(rows, strata)
        places = units.first_rows * (count + 1) // len(rows) - 1
        return rows[places[units.of_row] < index], rows[places[units.of_row] == index]
    places = dealt_folds(rows, count, strata, seed)
    return rows[places != index], rows[places == index]


def dealt_folds(rows: Indices, count: int, strata: Strata, seed: int) -> Array:
    """Each row's fold, by chance."""
    units = _units(rows, strata)
    ranking = _shuffled_evenly(rows[units.first_rows], strata, np.random.default_rng([seed, 4]))
    places = np.empty(len(ranking), np.int64)
    if strata.groups is None and strata.classes is not None:
        # Dealt in turn, class by class, each fold gets its share of each class to within one row.
        places[ranking[np.argsort(strata.classes[rows][ranking], kind="stable")]] = np.arange(len(rows)) % count
    else:
        places[ranking] = _rows_before(units, ranking) * count // len(rows)
    return places[units.of_row]


def latest_folds(rows: Indices, count: int, strata: Strata) -> Array:
    """Each row's fold, the earliest first, and below 0 for a row before them all. A group goes by its last row."""
    units = _units(rows[::-1], strata)
    ranking = np.argsort(units.first_rows, kind="stable")
    places = np.empty(len(ranking), np.int64)
    places[ranking] = count - 1 - _rows_before(units, ranking) * count // ceil(FOLDED_SHARE_IN_ORDER * len(rows))
    return places[units.of_row][::-1]


def _rows_before(units: _Units, ranking: Indices) -> Array:
    sizes = np.bincount(units.of_row)[ranking]
    return np.asarray(np.cumsum(sizes) - sizes)


def _give_back_lost_classes(taken: Array, units: _Units, classes: Array) -> None:
    """A group is ranked by its first row's class, so it can take all of a rare class with it."""
    for lost in np.flatnonzero(np.bincount(classes[~taken[units.of_row]], minlength=classes.max() + 1) == 0):
        holding = units.of_row[classes == lost]
        if len(holding) and taken[holding].all() and taken.sum() > 1:
            taken[holding[0]] = False


def _units(rows: Indices, strata: Strata) -> _Units:
    positions = np.arange(len(rows))
    if strata.groups is None:
        return _Units(positions, positions)
    groups = strata.groups[rows] - strata.groups.min()
    of_row = (np.cumsum(np.bincount(groups) > 0) - 1)[groups]
    first_rows = np.full(of_row.max() + 1, len(rows))
    np.minimum.at(first_rows, of_row, positions)
    return _Units(first_rows, of_row)


def _shuffled_evenly(rows: Indices, strata: Strata, random: np.random.Generator) -> Indices:
    """Positions in `rows`, in a random order whose every beginning has each class's share.

    The last row of each class comes at the very end, so that training always keeps one.
    """
    order = random.permutation(len(rows))
    if strata.classes is None:
        return order
    _, classes, sizes = np.unique(strata.classes[rows][order], return_inverse=True, return_counts=True)
    ranks = np.empty(len(rows))
    ranks[np.argsort(classes, kind="stable")] = np.arange(len(rows)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    places = np.where(ranks == sizes[classes] - 1, 1, (ranks + 0.5) / sizes[classes])
    return order[np.argsort(places, kind="stable")]
