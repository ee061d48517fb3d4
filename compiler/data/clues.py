"""Signs in the data that a column is an id, a group, or the answer in disguise."""

import re
from collections.abc import Mapping
from functools import cached_property

import numpy as np
import polars as pl

from ..diagnostics import MlpError
from ..plan import ColumnType
from ..plan.facts import ColumnFacts
from .cells import Cells, Rows
from .matrices import Array
from .profile import Profile

_ID_NAME = re.compile(
    r"(^| )(id|uuid|guid|key|index|idx|row ?names?|unnamed 0|column 1|serial|rowid)$|^id |(번호|아이디|编号|番号)$"
)
_NUMBERED_NAME = re.compile(r"\w (no|nr|num|number)$")
_SUBJECT_NAME = re.compile(
    r"^(customer|client|patient|subject|user|account|person|participant|household|member|student|session)"
    r"( ?id| name| code)?$"
)
_SAMPLE_ROWS = 6_000
_FEWEST_ROWS = 20


def _words(name: str) -> str:
    return " ".join(re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name).lower().split())


class Clues:
    def __init__(self, cells: Cells, columns: Profile, parts: Mapping[str, Rows] | None = None) -> None:
        self._parts = parts or {}
        self._cells = cells
        self._columns = columns
        self._sampled: dict[tuple[str, ColumnType], Array] = {}

    @cached_property
    def _sample(self) -> Array:
        rows = len(self._cells.table)
        return np.random.default_rng(0).choice(rows, min(rows, _SAMPLE_ROWS), replace=False)

    def _names_things(self, column: ColumnFacts) -> bool:
        words = _words(column.name)
        if not (column.type == "category" or (column.type == "number" and column.whole)):
            return False
        return bool(_ID_NAME.search(words) or _SUBJECT_NAME.search(words))

    def is_id(self, name: str) -> bool:
        """A value for nearly every row, which is neither free text nor a measurement."""
        column = self._columns[name]
        present = column.rows - column.missing
        if present < _FEWEST_ROWS or column.type not in ("number", "category"):
            return False
        unique = column.distinct >= 0.9 * present
        if column.type == "category":
            return unique
        if self._names_things(column):
            return unique
        if not column.whole or column.distinct < present / 4:
            return False
        counts_up = column.high - column.low + 1 <= 1.05 * column.distinct
        if _NUMBERED_NAME.search(_words(name)):
            return unique or counts_up
        return column.distinct == present and counts_up and not _words(name).endswith(("year", "day", "time", "age"))

    def is_group(self, name: str) -> bool:
        """An id that repeats, such as a patient's. A code that very many rows share is a plain category."""
        column = self._columns[name]
        present = column.rows - column.missing
        repeats = present / max(1, column.distinct)
        return self._names_things(column) and column.distinct >= _FEWEST_ROWS and 1.05 <= repeats <= 100

    def is_code(self, name: str) -> bool:
        """Whole numbers that name things, such as a store or a postal code, and have no size."""
        column = self._columns[name]
        return (
            column.type == "number"
            and column.whole
            and (self._names_things(column) or bool(re.search(r"(zip|postal|post) ?(code)?$", _words(name))))
        )

    def repeats_in(self, name: str, part: str) -> bool:
        """Whether this is a repeated id whose values stand in the training rows and in the other part."""
        words, other = _words(name), self._parts[part]
        named = _ID_NAME.search(words) or _SUBJECT_NAME.search(words)
        if not named or self._cells.table.columns[name].dtype.is_nested() or not self.is_group(name):
            return False
        if name not in other.cells.table.columns:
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

    def comes_in_runs(self, name: str) -> bool:
        """Whether the training rows have each label in one stretch."""
        labels = self._parts["train"].typed(name, "category")
        return len(labels) >= _FEWEST_ROWS and len(labels.rle()) == labels.n_unique() > 1

    def adds_up_to_one(self, names: list[str]) -> bool:
        rows = self._parts["train"][:_SAMPLE_ROWS]
        values = [rows.typed(name, "vector" if self._columns[name].type == "vector" else "number") for name in names]
        return bool(np.allclose(np.column_stack([it.to_numpy() for it in values]).sum(axis=1), 1, atol=0.02))

    def has_times_of_day(self, name: str) -> bool:
        return (self._cells.typed(name, "date") % 86_400).drop_nulls().n_unique() > 3

    def gives_away(self, name: str, target: str, target_type: ColumnType) -> bool:
        """Whether this column alone, learned on half of the rows, all but settles the target on the other half."""
        kind = self._columns[name].type
        if kind not in ("number", "category") or target_type not in ("number", "category"):
            return False
        x, y = self._values(name, kind), self._values(target, target_type)
        known = ~np.isnan(y)
        if known.sum() < _FEWEST_ROWS:
            return False
        x, y = x[known], y[known]
        # Being missing can give the answer away too, so it counts as a value below all others.
        x = np.where(np.isnan(x), np.nanmin(x, initial=0) - 1 - 2 * np.nanmax(np.abs(x), initial=0), x)
        if target_type == "number":
            # Ranks, so that a few huge values neither hide a copy nor fake one.
            y = np.searchsorted(np.sort(y), y).astype(float)
        half = len(y) // 2
        guessed = _guess(x[:half], y[:half], x[half:], kind == "number", target_type == "number")
        held_out = y[half:]
        if target_type == "category":
            trivial = 1 - np.unique(held_out, return_counts=True)[1].max() / len(held_out)
            return bool(
                trivial * len(held_out) >= 3 and (guessed != held_out).mean() <= (0.02 + 1 / len(held_out)) * trivial
            )
        inside = (x[half:] >= x[:half].min()) & (x[half:] <= x[:half].max())
        errors, spread = np.abs(guessed - held_out)[inside], np.abs(held_out - np.median(held_out))[inside]
        return bool(spread.sum() > 0 and errors.sum() <= 0.02 * spread.sum())

    def _values(self, name: str, kind: ColumnType) -> Array:
        if (name, kind) not in self._sampled:
            cells = self._cells.parsed_numbers(name)[0] if kind == "number" else self._cells.typed(name, kind)
            sample = cells.gather(self._sample)
            values = (sample if kind == "number" else sample.rank("dense")).cast(pl.Float64).to_numpy()
            self._sampled[name, kind] = np.where(np.isfinite(values), values, np.nan)
        return self._sampled[name, kind]


def _guess(x: Array, y: Array, new_x: Array, x_is_number: bool, y_is_number: bool) -> Array:
    """Each value's usual target. A new number takes its neighbours', and a new category the usual one overall."""
    order = np.lexsort((y, x))
    levels, starts, sizes = np.unique(x[order], return_index=True, return_counts=True)
    usual = y[order][starts + sizes // 2]
    if x_is_number and y_is_number:
        return np.asarray(np.interp(new_x, levels, usual))
    nearest = np.searchsorted((levels[1:] + levels[:-1]) / 2, new_x)
    return np.asarray(np.where(x_is_number | (levels[nearest] == new_x), usual[nearest], np.median(y)))
