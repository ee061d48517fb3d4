"""How one column's values bear on another's. Each is an array of floats with no NaN."""

import numpy as np

from ..matrices import Array

_FEWEST_LEVELS = 4
_FEWEST_AT_A_LEVEL = 3
_MANY_VALUES = 10
_MOST_CLASSES = 20


def ranks(values: Array) -> Array:
    """Equal values share the middle of their places."""
    ordered = np.sort(values)
    return np.asarray((np.searchsorted(ordered, values) + np.searchsorted(ordered, values, side="right")) / 2)


def indicators(classes: Array) -> Array:
    """A 0/1 column for each of the commonest classes."""
    names, sizes = np.unique(classes, return_counts=True)
    return np.asarray(classes[:, None] == names[np.argsort(-sizes)[:_MOST_CLASSES]], float)


def trend(x: Array, outcomes: Array) -> float:
    """The strongest correlation, from 0 to 1, of the ranks of x with a column of the outcomes."""
    x, outcomes = ranks(x) - ranks(x).mean(), outcomes - outcomes.mean(axis=0)
    sizes = np.linalg.norm(x) * np.linalg.norm(outcomes, axis=0)
    return float(np.max(np.abs(x @ outcomes) / np.where(sizes > 0, sizes, 1), initial=0))


def roughness(levels: Array, outcomes: Array, least_share: float) -> float | None:
    """How much the outcomes' means jump from one level to the next, against how much they vary in all.

    It is near 0 where the levels are sizes, and near 1 where they are only names (von Neumann's ratio, less the
    noise). It is None unless the levels explain that share of some outcome's variance, and more than chance would.
    """
    _, places, sizes = np.unique(levels, return_inverse=True, return_counts=True)
    common = sizes >= _FEWEST_AT_A_LEVEL
    if common.sum() < _FEWEST_LEVELS:
        return None
    jumps = spreads = 0.0
    for outcome in outcomes.T:
        means = np.bincount(places, outcome) / sizes
        within = ((outcome - means[places]) ** 2).sum() / max(1, len(levels) - len(sizes))
        noise, spread = within * np.mean(1 / sizes[common]), means[common].var(ddof=1)
        # An F test, well past its usual bounds, since many columns are tried.
        between = (sizes[common] * (means[common] - outcome.mean()) ** 2).sum() / (common.sum() - 1)
        beyond_chance = between > within * max(3, 1 + 6 * np.sqrt(2 / (common.sum() - 1)))
        explained = (between - within) * (common.sum() - 1) / sizes[common].sum()
        if beyond_chance and spread > noise and explained > least_share * outcome.var():
            jumps += max(0, np.mean(np.diff(means[common]) ** 2) / 2 - noise) / outcome.var()
            spreads += (spread - noise) / outcome.var()
    return jumps / spreads if spreads else None


def restates(x: Array, y: Array, both_numbers: bool) -> bool:
    """Whether x is y under other names, or, with no exception, on another scale."""
    order = np.lexsort((y, x))
    new_x, rises = np.diff(x[order]) != 0, np.diff(y[order])
    values = 1 + new_x.sum(), len(np.unique(y))
    if values[0] == values[1] <= len(x) / 4 and not rises[~new_x].any():
        return True
    if not both_numbers or min(values) < _MANY_VALUES:
        return False
    return bool((rises >= 0).all() or (np.diff(y[np.lexsort((-y, x))]) <= 0).all())


def settles(x: Array, y: Array, x_is_number: bool, y_is_number: bool) -> bool:
    """Whether x alone, learned on half of the rows, all but settles y on the other half."""
    if y_is_number:
        # Ranks, so that a few huge values neither hide a copy nor fake one.
        y = np.searchsorted(np.sort(y), y).astype(float)
    half = len(y) // 2
    guessed, held_out = _guess(x[:half], y[:half], x[half:], x_is_number, y_is_number), y[half:]
    if not y_is_number:
        trivial = 1 - np.unique(held_out, return_counts=True)[1].max() / len(held_out)
        wrong = (guessed != held_out).mean()
        return bool(trivial * len(held_out) >= 3 and wrong <= (0.02 + 1 / len(held_out)) * trivial)
    inside = (x[half:] >= x[:half].min()) & (x[half:] <= x[:half].max())
    errors, spread = np.abs(guessed - held_out)[inside], np.abs(held_out - np.median(held_out))[inside]
    return bool(spread.sum() > 0 and errors.sum() <= 0.02 * spread.sum())


def _guess(x: Array, y: Array, new_x: Array, x_is_number: bool, y_is_number: bool) -> Array:
    """Each value's usual target. A new number takes its neighbours', and a new category the usual one overall."""
    order = np.lexsort((y, x))
    levels, starts, sizes = np.unique(x[order], return_index=True, return_counts=True)
    usual = y[order][starts + sizes // 2]
    if x_is_number and y_is_number:
        return np.asarray(np.interp(new_x, levels, usual))
    nearest = np.searchsorted((levels[1:] + levels[:-1]) / 2, new_x)
    return np.asarray(np.where(x_is_number | (levels[nearest] == new_x), usual[nearest], np.median(y)))
