"""Divides a source's rows into training, validation and test parts, or into a fold."""

from dataclasses import replace

import numpy as np
import polars as pl

from ...diagnostics import failure
from ...plan import Split
from ...wording import plural, shorten
from ..table import Indices
from .division import Strata, fold_of, set_aside
from .keys import KeyPlan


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
        count = int(np.count_nonzero(copies != np.arange(len(keys))))
        notes.append(f"{plural(count, 'row repeats', 'rows repeat')} an earlier row. Each stays in that row's part")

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
    return {part: positions[rows] for part, rows in parts.items() if len(rows)}
