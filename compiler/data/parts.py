"""Divides a source's rows into training, validation and test parts, or into a fold."""

from collections import Counter

import numpy as np
import polars as pl

from ..diagnostics import failure
from ..plan import Split
from ..plan.facts import Request
from ..wording import plural, shorten
from .cells import Cells, Rows
from .matrices import Array
from .source import DataSource
from .sources import read_source
from .splits import Strata, fold_of, set_aside
from .table import Table
from .targets import has_targets

_PREDICT_HINT = "to get predictions for rows with no labels, train without this file, then use `mlp predict`"


def split_source(source: DataSource, request: Request, left_out: Counter[str]) -> dict[str, Rows]:
    data, cells = request.data, source.cells
    remaining = _labelled(cells.all_rows(), request, left_out)
    if not len(remaining):
        raise failure("no-rows", cells.table.files[0], "no row has a value for every target")
    if data.order:
        remaining = remaining[_sorted_by(data.order, remaining, source)]
    strata = _strata(cells, request)

    def take(part: str, split: Split, rows: Rows) -> tuple[Rows, Rows]:
        kept, aside = set_aside(rows.indices, split, strata, [request.seed, part == "validation"])
        if not len(kept):
            groups = f", in whole groups of `{shorten(data.group)}`" if data.group else ""
            message = f"`{part}` takes all {plural(len(rows), 'row')}{groups}, and leaves none for training"
            raise failure("no-rows", cells.table.files[0], message)
        return Rows(cells, kept), Rows(cells, aside)

    remaining, test = take("test", data.test, remaining)
    if request.fold:
        remaining, test = (
            Rows(cells, it) for it in fold_of(remaining.indices, request.fold, strata, request.seed, bool(data.order))
        )
        if not len(remaining) or not len(test):
            raise failure(
                "no-rows", cells.table.files[0], f"there are too few rows or groups for {request.fold[1]} folds"
            )
    # Early stopping chooses an epoch, so in a fold it gets rows of its own, and never those that score the fold.
    validates = not request.fold or request.stops_early
    remaining, validation = take("validation", data.validation if validates else Split("none"), remaining)
    parts = {"train": remaining, "validation": validation, "test": test}
    others = parts_in_other_files(source, request, left_out)
    parts |= {part: rows for part, rows in others.items() if not request.fold or (part == "validation" and validates)}
    return {part: rows for part, rows in parts.items() if len(rows)}


def parts_in_other_files(source: DataSource, request: Request, left_out: Counter[str]) -> dict[str, Rows]:
    parts, data = {}, request.data
    for part, split in (("validation", data.validation), ("test", data.test)):
        table = (
            read_source(split.path, data.reading).rows
            if split.path
            else source.test
            if split.kind == "source"
            else None
        )
        if table is not None:
            left_out.update(table.skipped.counts)
            cells = Cells(_matched(table, request, part), source.cells.spellings.copy())
            parts[part] = _labelled(cells.all_rows(), request, left_out)
            if not len(parts[part]):
                raise failure("test-without-target", table.files[0], f"no {part} row has a target", _PREDICT_HINT)
    return parts


def _labelled(rows: Rows, request: Request, left_out: Counter[str]) -> Rows:
    present = has_targets(request.targets, rows)
    left_out["the target is missing"] += int((~present).sum())
    return rows[np.flatnonzero(present)]


def _strata(cells: Cells, request: Request) -> Strata:
    labelled = [target.columns[0] for target in request.targets if target.type == "category"]
    classes = _numbered(cells.typed(labelled[0], "category")) if labelled else None
    return Strata(classes, _numbered(cells.typed(request.data.group, "category")) if request.data.group else None)


def _matched(table: Table, request: Request, part: str) -> Table:
    matched, missing = table.with_columns(request.columns())
    if targets := [name for target in request.targets for name in target.columns if name in missing]:
        message = f"the {part} file has no column `{shorten(targets[0])}`, so its rows cannot be scored"
        raise failure("test-without-target", table.files[0], message, _PREDICT_HINT)
    return matched.needing([name for name in missing if name != request.sample_weight])


def _numbered(keys: pl.Series) -> Array:
    """A number for each value. Each missing value is one of its own."""
    numbers = keys.rank("dense").cast(pl.Int64).fill_null(-1).to_numpy()
    return np.where(numbers < 0, -1 - np.arange(len(keys)), numbers)


def _sorted_by(column: str, rows: Rows, source: DataSource) -> Array:
    kind = source.columns[column].type
    values = rows.typed(column, "category" if kind == "text" else kind)
    if values.has_nulls():
        row = int(rows.indices[values.is_null().arg_true()[0]])
        raise rows.cells.table.cell_error("missing-order", row, column, "has no value, so `order` cannot place the row")
    return np.argsort(values.rank("dense").to_numpy(), kind="stable")
