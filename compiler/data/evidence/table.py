"""Answers the questions that the lints and `mlp init` ask about a table's rows."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
import polars as pl

from ...common.diagnostics import MlpError
from ...plan import ColumnType
from ..columns.cells import Cells, Column, Rows
from ..columns.profile import Profile
from ..matrices import Array
from . import identifiers, relations
from .texts import TextWorth, text_worth

_SAMPLE_ROWS = 6_000
_FEWEST_ROWS = 20
_FEWEST_CODES = 10
_MOST_WITNESSES = 100
_TEXT_ROWS = 1_000
_ROUGH = 0.5
_STRONG = 0.5


class TableEvidence:
    """The values decide. A name only settles what they leave open."""

    def __init__(
        self, cells: Cells, columns: Profile, targets: Sequence[Column] = (), parts: Mapping[str, Rows] | None = None
    ) -> None:
        self._cells, self._columns, self._parts = cells, columns, parts or {}
        self._targets = [(name, kind) for name, kind in targets if kind in ("number", "category")]
        self._label_sets: list[Column] = [(name, "category") for name, kind in targets if kind == "tags"]
        self._sampled: dict[Column, Array] = {}

    def is_id(self, name: str) -> bool:
        """A value for nearly every row, which is neither free text nor a measurement."""
        column = self._columns[name]
        present = column.rows - column.missing
        if present < _FEWEST_ROWS or column.distinct < 0.9 * present:
            return False
        if column.type != "number":
            return column.type == "category" and not column.joins_tags and not column.words
        if not column.whole or column.spelled or self.numbers_dates(name):
            return False
        numbers, named = self._cells.read(name, "number").values.drop_nulls().to_numpy(), identifiers.names_things(name)
        # A file that is sorted by its classes gives its ids a trend too, so only a quantity's trend counts for them.
        drives = all(kind == "number" for _, kind in self._targets) and self._trend(name) >= _STRONG
        if identifiers.were_handed_out(numbers):
            return named or not drives or (identifiers.counts_the_rows(numbers) and identifiers.names_rows(name))
        if named or identifiers.names_a_number(name):
            return not drives
        return column.distinct == present and identifiers.have_one_long_length(numbers) and self._trend(name) < _STRONG

    def counts_the_rows(self, name: str) -> bool:
        column = self._columns[name]
        if column.type != "number" or not column.distinct == column.rows >= _FEWEST_ROWS:
            return False
        return identifiers.counts_the_rows(self._cells.read(name, "number").values.to_numpy())

    def is_group(self, name: str) -> bool:
        """An id that repeats, such as a patient's. A code that very many rows share is a plain category."""
        column = self._columns[name]
        repeats = (column.rows - column.missing) / max(1, column.distinct)
        return column.distinct >= _FEWEST_ROWS and 1.05 <= repeats <= 100 and self.is_named_code(name)

    def is_named_code(self, name: str) -> bool:
        """Its name says that it names things, such as stores, and the target does not follow its size."""
        if not identifiers.names_things(name):
            return False
        column = self._columns[name]
        if column.type != "number":
            return column.type == "category"
        if not column.whole or column.spelled:
            return False
        rough = self._roughness(name)
        return self._trend(name) < _STRONG or (rough is not None and rough > _ROUGH) or self._comes_in_blocks(name)

    def is_postal_code(self, name: str) -> bool:
        return self._columns[name].type == "number" and self._columns[name].whole and identifiers.names_a_place(name)

    def numbers_dates(self, name: str) -> bool:
        """Numbers such as 20240131, or a spreadsheet's days since 1900 in a column that is named as dates are."""
        column = self._columns[name]
        if column.type != "number" or column.spelled or column.distinct < _FEWEST_CODES:
            return False
        compact = column.whole and column.low > 1900_00_00 and column.high < 2100_00_00
        serial = column.low > 10_000 and column.high < 70_000 and identifiers.names_a_date(name)
        return (compact or serial) and not self._cells.read(name, "date").strays

    def acts_as_code(self, name: str) -> bool:
        """Whole numbers on which the target depends, but with no likeness between one and the next."""
        column = self._columns[name]
        if column.type != "number" or not column.whole or not _FEWEST_CODES <= column.distinct <= column.rows / 4:
            return False
        # An amount that is mostly 0 has too few rows at its other values to tell.
        commonest = np.unique(self._values(name, "number"), return_counts=True)[1].max()
        return bool(commonest < len(self._sample) / 3) and (self._roughness(name) or 0) > _ROUGH + 0.2

    def order_matters(self, target: str) -> bool | None:
        """Whether rows with neighbouring values of a whole-number target are alike. None if nothing shows."""
        levels = self._values(target, "number")
        known = ~np.isnan(levels)
        witnesses = []
        for name in [it for it in self._columns if it != target][:_MOST_WITNESSES]:
            if self._cells.table.columns[name].dtype.is_nested() or self.is_id(name):
                continue
            if (kind := self._columns[name].type) in ("number", "category"):
                witnesses.append(self._outcomes(name, kind, known))
        rough = relations.roughness(levels[known], np.column_stack(witnesses), 0.01) if witnesses else None
        return None if rough is None else rough < _ROUGH

    def restates(self, name: str, target: str, target_type: ColumnType) -> bool:
        """Whether the column is the target itself, in other words or units."""
        if (pair := self._pair(name, target, target_type)) is None:
            return False
        x, y = pair
        if target_type == "category":
            return relations.restates(_gaps_lowest(x), y, False)
        known, both_numbers = ~np.isnan(x), self._columns[name].type == "number"
        return known.sum() >= _FEWEST_ROWS and relations.restates(x[known], y[known], both_numbers)

    def marks_a_class(self, name: str, target: str, target_type: ColumnType) -> bool:
        """Whether the column is filled in for one of two classes, and never for the other."""
        pair = self._pair(name, target, target_type) if target_type == "category" else None
        if pair is None or not (gaps := np.isnan(pair[0])).any():
            return False
        return relations.restates(gaps.astype(float), pair[1], False)

    def gives_away(self, name: str, target: str, target_type: ColumnType) -> bool:
        """Whether this column alone all but settles the target, also on rows that were held out."""
        if (pair := self._pair(name, target, target_type)) is None:
            return False
        is_number = self._columns[name].type == "number"
        return relations.settles(_gaps_lowest(pair[0]), pair[1], is_number, target_type == "number")

    def text_worth(self, names: Sequence[str], beside: Sequence[str] = ()) -> TextWorth | None:
        """What these columns' words add to the other columns, for texts that are new. None if nothing shows."""
        targets = [*self._targets, *self._label_sets]
        if not targets:
            return None
        texts = pl.DataFrame({name: self._cells.column(name).text.gather(self._sample) for name in names})
        known = np.all([~np.isnan(self._values(*target)) for target in targets], axis=0)
        rows = np.flatnonzero(known & texts.to_struct().is_first_distinct().to_numpy())
        # One common class, or one common amount, must leave room for the rare ones.
        firsts = pl.DataFrame({"target": self._values(*targets[0])[rows], "row": rows})
        rows = firsts.filter(pl.int_range(pl.len()).over("target") < 0.6 * _TEXT_ROWS)["row"].to_numpy()[:_TEXT_ROWS]
        if len(rows) < 2 * _FEWEST_ROWS:
            return None
        others = [(name, kind) for name in beside if (kind := self._columns[name].type) != "vector"]
        table = np.column_stack(
            [np.empty((len(rows), 0)), *(self._scaled(*it, rows) for it in others[:_MOST_WITNESSES])]
        )
        return text_worth(texts[rows].get_columns(), table, np.hstack([self._scaled(*it, rows) for it in targets]))

    def repeats_in(self, name: str, part: str) -> bool:
        """Whether this is a repeated id whose values stand in the training rows and in the other part."""
        other = self._parts[part]
        if not identifiers.names_things(name) or self._cells.table.columns[name].dtype.is_nested():
            return False
        if name not in other.cells.table.columns or not self.is_group(name):
            return False
        trained = self._parts["train"].typed(name, "category").drop_nulls().unique()
        return other.typed(name, "category").is_in(trained.implode()).any()

    def holds_dates(self, name: str) -> bool:
        if self._cells.table.columns[name].dtype.is_nested() or self._columns[name].type != "date":
            return False
        try:
            return self._cells.typed(name, "date").n_unique() > 1
        except MlpError:
            return False

    def is_in_order(self, name: str, rising: bool = True) -> bool:
        steps = np.diff(self._cells.typed(name, "date").drop_nulls().to_numpy())
        return bool((steps >= 0 if rising else steps <= 0).all())

    def has_times_of_day(self, name: str) -> bool:
        return (self._cells.typed(name, "date") % 86_400).drop_nulls().n_unique() > 3

    def comes_in_runs(self, name: str) -> bool:
        """Whether the training rows have each label in one stretch."""
        return _in_runs(self._parts["train"].typed(name, "category"))

    def adds_up_to_one(self, names: list[str]) -> bool:
        rows = self._parts.get("train", self._cells.all_rows())[:_SAMPLE_ROWS]
        values = [rows.typed(name, "vector" if self._columns[name].type == "vector" else "number") for name in names]
        sums = np.column_stack([it.to_numpy() for it in values]).sum(axis=1)
        return bool(np.allclose(sums[~np.isnan(sums)], 1, atol=0.02))

    def _comes_in_blocks(self, name: str) -> bool:
        return _in_runs(self._cells.read(name, "number").values)

    def _trend(self, name: str) -> float:
        return max((relations.trend(*it) for it in self._with_outcomes(name)), default=0)

    def _roughness(self, name: str) -> float | None:
        found = (relations.roughness(*it, 0.1) for it in self._with_outcomes(name))
        return max((it for it in found if it is not None), default=None)

    def _with_outcomes(self, name: str) -> list[tuple[Array, Array]]:
        """The column's numbers beside each target, in the rows that have both."""
        x, pairs = self._values(name, "number"), []
        for target, kind in self._targets:
            if (known := ~np.isnan(x) & ~np.isnan(self._values(target, kind))).sum() >= _FEWEST_ROWS:
                pairs.append((x[known], self._outcomes(target, kind, known)))
        return pairs

    def _outcomes(self, name: str, kind: ColumnType, rows: Array) -> Array:
        values = _gaps_lowest(self._values(name, kind)[rows])
        return relations.ranks(values)[:, None] if kind != "category" else relations.indicators(values)

    def _scaled(self, name: str, kind: ColumnType, rows: Array) -> Array:
        """The column's outcomes, with a mean of 0 and a total variance of 1."""
        outcomes = self._outcomes(name, kind, rows)
        return np.asarray((outcomes - outcomes.mean(axis=0)) / (np.sqrt(outcomes.var(axis=0).sum()) or 1))

    def _pair(self, name: str, target: str, target_type: ColumnType) -> tuple[Array, Array] | None:
        kind = self._columns[name].type
        if kind not in ("number", "category", "date") or target_type not in ("number", "category"):
            return None
        x, y = self._values(name, kind), self._values(target, target_type)
        known = ~np.isnan(y)
        return (x[known], y[known]) if known.sum() >= _FEWEST_ROWS else None

    @cached_property
    def _sample(self) -> pl.Series:
        rows = len(self._cells.table)
        return pl.Series(np.random.default_rng(0).choice(rows, min(rows, _SAMPLE_ROWS), replace=False))

    def _values(self, name: str, kind: ColumnType) -> Array:
        if (name, kind) not in self._sampled:
            sample = self._cells.read(name, kind).values.gather(self._sample)
            values = (sample.rank("dense") if kind == "category" else sample).cast(pl.Float64).to_numpy()
            self._sampled[name, kind] = np.where(np.isfinite(values), values, np.nan)
        return self._sampled[name, kind]


def _gaps_lowest(values: Array) -> Array:
    """Being missing can give the answer away too, so it counts as a value below all others."""
    lowest = np.nanmin(values, initial=0) - 1 - 2 * np.nanmax(np.abs(values), initial=0)
    return np.where(np.isnan(values), lowest, values)


def _in_runs(values: pl.Series) -> bool:
    return len(values) >= _FEWEST_ROWS and len(values.rle()) == values.n_unique() > 1
