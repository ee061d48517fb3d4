"""Divides a source's rows into training, validation and test parts, or into a fold."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from ...common.diagnostics import failure
from ...common.wording import plural, shorten
from ...plan import DataPlan, Split
from ..matrices import Array
from ..table import Indices
from .division import Strata, dealt_folds, fold_of, latest_folds, set_aside
from .keys import KeyPlan

_NOTABLE_SHARE = 0.05


class Division(NamedTuple):
    parts: dict[str, Indices]
    """Each part's positions in the source, sorted by `order` if there is one."""
    folds: dict[str, Array]
    """Under bagging, the fold of each training row and of each validation row."""


def divide(keys: pl.DataFrame, plan: KeyPlan, file: str, notes: list[str]) -> Division:
    request, data = plan.request, plan.request.data
    if not len(keys):
        raise failure("no-rows", file, "no row has a value for every target")
    remaining = (
        np.argsort(keys["order"].rank("dense").to_numpy(), kind="stable") if data.order else np.arange(len(keys))
    )
    strata = by_chance = plan.strata(keys)
    if (copies := plan.copies(keys)) is not None:
        by_chance = replace(strata, groups=copies.in_inputs)

    def take(part: str, split: Split, rows: Indices) -> tuple[Indices, Indices]:
        dealt: Strata = by_chance if split.kind == "random" else strata
        kept, aside = set_aside(rows, split, dealt, [request.seed, part == "validation"])
        if not len(kept):
            groups = f", in whole groups of `{shorten(data.group)}`" if data.group else ""
            message = f"`{part}` takes all {plural(len(rows), 'row')}{groups}, and leaves none for training"
            raise failure("no-rows", file, message)
        return kept, aside

    remaining, test = take("test", data.test, remaining)
    if request.fold:
        in_order = bool(data.order)
        remaining, test = fold_of(remaining, request.fold, strata if in_order else by_chance, request.seed, in_order)
        if not len(remaining) or not len(test):
            raise failure("no-rows", file, f"there are too few rows or groups for {request.fold[1]} folds")
    wanted = data.validation if request.validates and not data.bagged else Split("none")
    remaining, validation = take("validation", wanted, remaining)
    parts, folds = {"train": remaining, "validation": validation, "test": test}, {}
    if copies is not None:
        notes += _notes_on_copies(copies.in_all, parts)
    if data.bagged:
        places = _member_folds(remaining, data, by_chance, request.seed, file)
        # In order, no member trains on the last fold.
        kept = {"train": places < data.validation.size - bool(data.order), "validation": places >= 0}
        parts |= {part: remaining[rows] for part, rows in kept.items()}
        folds = {part: places[rows] for part, rows in kept.items()}
    positions = keys["position"].to_numpy()
    return Division({part: positions[rows] for part, rows in parts.items() if len(rows)}, folds)


def trains_on(folds: Array, member: int, data: DataPlan) -> Array:
    """Which of the rows with these folds a member trains on. It validates on the fold with its own number."""
    return np.asarray(folds < member if data.order else folds != member)


def _member_folds(rows: Indices, data: DataPlan, strata: Strata, seed: int, file: str) -> Array:
    count = int(data.validation.size)
    places = latest_folds(rows, count, strata) if data.order else dealt_folds(rows, count, strata, seed)
    if not np.isin(np.arange(count), places).all() or not trains_on(places, 0, data).any():
        units = f"groups of `{shorten(data.group)}`, or too uneven ones," if data.group else "different rows"
        message = f"there are too few {units} to give each of {count} members a fold"
        raise failure("cannot-bag", file, message, "lower `members`, or write validation = 10%")
    return places


def _notes_on_copies(copies: Array, parts: dict[str, Indices]) -> list[str]:
    """A split by position is the user's own choice of rows, so it cannot keep them together."""
    trained = np.zeros(len(copies), bool)
    trained[copies[parts["train"]]] = True
    leaked = {part: int(trained[copies[parts[part]]].sum()) for part in ("validation", "test")}
    if any(leaked.values()):
        return [describe_leak(part, count) for part, count in leaked.items() if count]
    count = int(np.count_nonzero(copies != np.arange(len(copies))))
    said = f"{count:,} rows repeat an earlier row. No held-out row repeats a training row"
    return [said] if count > max(1, _NOTABLE_SHARE * len(copies)) else []


def describe_leak(part: str, count: int) -> str:
    rows = plural(count, f"{part} row is a copy of a training row", f"{part} rows are copies of training rows")
    return f"{rows}, which flatters the scores. A random split such as `{part} = 10%` keeps copies together"
