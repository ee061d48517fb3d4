"""Sets rows aside for validation and test."""

from dataclasses import dataclass

import numpy as np

from ..plan import Split
from .matrices import Array
from .table import Indices


@dataclass(frozen=True)
class Strata:
    """For every row of the table: a number for its class, and one for its group."""

    classes: Array | None
    groups: Array | None


def set_aside(rows: Indices, split: Split, strata: Strata, seed: list[int]) -> tuple[Indices, Indices]:
    """The rows that remain and those set aside, each in the order given."""
    count = min(len(rows), split.rows_of(len(rows)))
    if count == 0:
        return rows, rows[:0]
    if split.kind == "random":
        ranking = shuffled_evenly(rows, strata, np.random.default_rng(seed))
    else:
        ranking = np.arange(len(rows))[:: 1 if split.kind == "first" else -1]
    chosen = np.zeros(len(rows), bool)
    chosen[ranking[:count]] = True
    if strata.groups is not None:
        chosen = _whole_groups(strata.groups[rows], ranking, count)
    return rows[~chosen], rows[chosen]


def fold_of(rows: Indices, fold: tuple[int, int], strata: Strata, seed: int, in_order: bool) -> tuple[Indices, Indices]:
    """The rows to train on and those of the fold. In order, a fold trains only on the rows before it."""
    index, count = fold
    ranking = np.arange(len(rows)) if in_order else shuffled_evenly(rows, strata, np.random.default_rng([seed, 4]))
    places = np.empty(len(rows), np.int64)
    places[ranking] = np.arange(len(rows)) * (count + in_order) // len(rows) - in_order
    if strata.groups is not None:
        _, first_met, members = np.unique(strata.groups[rows][ranking], return_index=True, return_inverse=True)
        places[ranking] = places[ranking][first_met][members]
    elif strata.classes is not None and not in_order:
        # Dealt in turn, class by class, each fold gets its share of each class to within one row.
        places[ranking[np.argsort(strata.classes[rows][ranking], kind="stable")]] = np.arange(len(rows)) % count
    return rows[places < index if in_order else places != index], rows[places == index]


def shuffled_evenly(rows: Indices, strata: Strata, random: np.random.Generator) -> Indices:
    """Positions in `rows`, in a random order whose every beginning has each class's share.

    The last row of each class comes at the very end, so that training always keeps one.
    """
    if strata.groups is not None:
        _, first_rows, members = np.unique(strata.groups[rows], return_index=True, return_inverse=True)
        group_order = shuffled_evenly(rows[first_rows], Strata(strata.classes, None), random)
        return np.argsort(np.argsort(group_order)[members], kind="stable")
    order = random.permutation(len(rows))
    if strata.classes is None:
        return order
    _, classes, sizes = np.unique(strata.classes[rows][order], return_inverse=True, return_counts=True)
    ranks = np.empty(len(rows))
    ranks[np.argsort(classes, kind="stable")] = np.arange(len(rows)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    places = np.where(ranks == sizes[classes] - 1, 1, (ranks + 0.5) / sizes[classes])
    return order[np.argsort(places, kind="stable")]


def _whole_groups(groups: Array, ranking: Indices, count: int) -> Array:
    """Groups are taken whole, as the ranking meets them, up to the total nearest to `count`."""
    names, first_met, sizes = np.unique(groups[ranking], return_index=True, return_counts=True)
    in_turn = np.argsort(first_met)
    taken = 1 + np.argmin(np.abs(np.cumsum(sizes[in_turn]) - count))
    return np.isin(groups, names[in_turn[:taken]])
