"""Divides a source's rows into training, validation and test parts, or into a fold."""

from dataclasses import replace

import numpy as np
import polars as pl

from ...common.diagnostics import failure
from ...common.wording import plural, shorten
from ...plan import Split
from ..matrices import Array
from ..table import Indices
from .division import Strata, fold_of, set_aside
from .keys import KeyPlan

_NOTABLE_SHARE = 0.05


def divide(keys: pl.DataFrame, plan: KeyPlan, file: str, notes: list[str]) -> dict[str, Indices]:
    """Each part's positions in the source, sorted by `order` if there is one."""
    request, data = plan.request, plan.request.data
    if not len(keys):
        raise failure("no-rows", file, "no row has a value for every target")
    remaining = (
        np.argsort(keys["order"].rank("dense").to_numpy(), kind="stable") if data.order else np.arange(len(keys))
    )
    strata = by_chance = plan.strata(keys)
    if (copies := plan.copies(keys)) is not None:
        by_chance = replace(strata, groups=copies)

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
    remaining, validation = take("validation", data.validation if request.validates else Split("none"), remaining)
    positions = keys["position"].to_numpy()
    parts = {"train": remaining, "validation": validation, "test": test}
    if copies is not None:
        notes += _notes_on_copies(copies, parts)
    return {part: positions[rows] for part, rows in parts.items() if len(rows)}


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
