"""The little that a split needs to know of each row. Streamed data holds only this for all its rows."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from ...plan import ColumnType
from ...plan.facts import ColumnFacts, Request
from ..columns.cells import Rows
from ..matrices import Array
from ..table import LeftOut
from ..targets import with_targets
from .division import Strata

_CHANCE_FACTOR = 10
_MOST_COPIED_SHARE = 0.1
_MOST_DISAGREEING_SHARE = 0.2
_MEASURED_VALUES = 50


class Copies(NamedTuple):
    """For each row, the first row that is like it."""

    in_inputs: Array
    """These stay together. If the target counted, a held-out row would have been trained on with only wrong answers."""
    in_all: Array


@dataclass(frozen=True)
class KeyPlan:
    request: Request
    order_type: ColumnType
    possible_rows: float
    """How many different rows the columns' values could make."""
    seeks_copies: bool

    @classmethod
    def of(cls, request: Request, columns: Mapping[str, ColumnFacts], sampled: bool) -> "KeyPlan":
        data, used = request.data, [columns[name] for name, _ in request.typed_columns()]
        order_type = columns[data.order].type if data.order else "number"
        divides = bool(request.fold or data.validation.size or data.test.size)
        all_differ = not sampled and any(it.type != "vector" and it.distinct == it.rows for it in used)
        return cls(
            request,
            order_type if order_type in ("number", "date") else "category",
            math.prod(map(_possible_values, used)),
            divides and data.copies == "together" and not data.group and not all_differ,
        )

    def alike_by_nature(self, different_rows: int) -> bool:
        """True of rows of a few categories."""
        return self.possible_rows <= _CHANCE_FACTOR * different_rows

    def keys(self, rows: Rows, first_position: int, left_out: LeftOut) -> pl.DataFrame:
        """For each row that has its targets: its `position` in the source, and what the split needs of it."""
        data, rows = self.request.data, with_targets(self.request.targets, rows, left_out)
        keys = {"position": pl.Series(rows.indices + first_position)}
        labelled = [target.columns[0] for target in self.request.targets if target.type == "category"]
        if labelled:
            keys["class"] = rows.typed(labelled[0], "category")
        if data.group:
            keys["group"] = _groups(rows, data.group)
        if data.order:
            keys["order"] = rows.typed(data.order, self.order_type)
            if keys["order"].has_nulls() and not data.hashed_split:
                row = int(rows.indices[keys["order"].is_null().arg_true()[0]])
                problem = "has no value, so `order` cannot place the row"
                raise rows.cells.table.cell_error("missing-order", row, data.order, problem)
        if self.seeks_copies:
            inputs = [(name, it.type) for each in self.request.features.values() for it in each for name in it.columns]
            targets = [(name, it.type) for it in self.request.targets for name in it.columns]
            keys["inputs"] = _hashes(rows, dict.fromkeys(inputs))
            keys["content"] = _hashes(rows, targets, keys["inputs"])
        return pl.DataFrame(keys)

    def strata(self, keys: pl.DataFrame) -> Strata:
        classes = _numbered(keys["class"], keys["position"]) if "class" in keys.columns else None
        return Strata(classes, _numbered(keys["group"], keys["position"]) if "group" in keys.columns else None)

    def copies(self, keys: pl.DataFrame) -> Copies | None:
        """None if the rows have no copies, or are alike by nature."""
        if not self.seeks_copies:
            return None
        different = keys["content"].n_unique()
        if different == len(keys) or self.alike_by_nature(different):
            return None
        alike = keys.select("inputs", "content").with_row_index("row").filter(pl.col("inputs").is_duplicated())
        answers = alike.group_by("inputs").agg(pl.col("content").n_unique())["content"]
        # Copies seldom disagree. Where the same inputs often meet several targets, each row is an observation.
        if (answers > 1).sum() > _MOST_DISAGREEING_SHARE * len(answers):
            return None
        # Nor are inputs that make up much of a table copied.
        alike = alike.filter(pl.len().over("inputs") <= _MOST_COPIED_SHARE * len(keys))
        copies = Copies(np.arange(len(keys)), np.arange(len(keys)))
        for firsts, key in zip(copies, ("inputs", "content"), strict=True):
            firsts[alike["row"].to_numpy()] = alike.select(pl.col("row").min().over(key))["row"].to_numpy()
        return copies if len(alike) else None


def content_hashes(rows: Rows, request: Request) -> pl.Series:
    """Equal for rows with the same inputs and targets."""
    return _hashes(rows, request.typed_columns())


def _hashes(rows: Rows, columns: Iterable[tuple[str, ColumnType]], earlier: pl.Series | None = None) -> pl.Series:
    """Of these columns, and of those that gave the `earlier` hashes. They hold only within one process."""
    hashes = np.zeros(len(rows), np.uint64) if earlier is None else earlier.to_numpy().copy()
    for name, kind in columns:
        if kind in ("vector", "tags"):
            column = _vector_hashes(rows.typed(name, kind).to_numpy())
        else:
            cells = rows.cells.column(name).text if kind == "text" else rows.cells.typed(name, kind)
            column = rows.of(cells.hash()).to_numpy()
        hashes *= np.uint64(0x9E3779B97F4A7C15)
        hashes += column
    return pl.Series(hashes)


def _groups(rows: Rows, name: str) -> pl.Series:
    """By folded spelling: rows that may be one customer's are safer together."""
    missing, column = rows.typed(name, "category").is_null(), rows.cells.column(name)
    return rows.of(column.spread(column.distinct["key"])).set(missing, None)


def _vector_hashes(values: Array) -> Array:
    rows = np.ascontiguousarray(values).view(np.uint8)
    return np.fromiter(map(hash, map(bytes, rows)), np.int64, len(rows)).view(np.uint64)


def _possible_values(column: ColumnFacts) -> float:
    measured = column.type == "number" and not column.whole and column.distinct > _MEASURED_VALUES
    if measured or column.type in ("text", "vector"):
        return math.inf
    return float(max(1, column.distinct + (column.missing > 0)))


def _numbered(keys: pl.Series, positions: pl.Series) -> Array:
    """A number for each value, in their order. Each missing value is one of its own."""
    names = keys.drop_nulls().unique().cast(pl.String).sort()
    numbers = keys.cast(pl.Enum(names)).to_physical().cast(pl.Int64).fill_null(-1).to_numpy()
    return np.where(numbers < 0, -1 - positions.to_numpy(), numbers)
