"""A table's cells as typed values, each column by its reading and at most once."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import NamedTuple, TypeVar

import numpy as np
import polars as pl
from msgspec.structs import replace

from ...common.diagnostics import failure
from ...common.wording import shorten
from ...plan import ColumnType
from ..table import Indices, Table, selection
from .categories import CategoryReading
from .dates import DateReading, Order
from .deciding import AnyReading, Decisions
from .lists import holds_vectors
from .marks import Mark, table_marks
from .numbers import NumberReading
from .problems import doubt_error, stray_error
from .raw import RawColumn, Read

Column = tuple[str, ColumnType]
"""A column's name, and the type that it is read as."""
Readings = dict[str, list[AnyReading]]
"""For each column, in the training table's order, a reading for each type that the model reads it as."""
Kind = TypeVar("Kind", bound=AnyReading)


class Convention(NamedTuple):
    """How one file writes its numbers and dates, where that is not as in training."""

    decimal: Mark | None = None
    order: Order | None = None


class Cells:
    def __init__(self, table: Table, readings: Readings | None = None, convention: Convention | None = None) -> None:
        """With no `readings` this is a training table, which decides its own."""
        self.table = table
        self._stored = readings or {}
        self._convention = convention or Convention()
        self._table_marks = cache(partial(table_marks, table))
        self._columns: dict[str, RawColumn] = {}
        self._decisions: dict[str, Decisions] = {}
        self._decided: dict[Column, AnyReading] = {}
        self._read: dict[Column, Read] = {}

    def all_rows(self) -> "Rows":
        return Rows(self, np.arange(len(self.table)))

    def column(self, name: str) -> RawColumn:
        if name not in self._columns:
            table = self.table
            column = RawColumn.of(table.columns[name], table.stored_numbers.get(name), table.reading.missing)
            if column.cells.dtype.is_nested() and not holds_vectors(column.cells):
                message = f"column `{shorten(name)}` holds nested values that are not vectors of numbers"
                raise failure("column-type", table.files[0], message, "leave it out, or flatten it into columns")
            self._columns[name] = column
        return self._columns[name]

    def decisions(self, name: str) -> Decisions:
        if name not in self._decisions:
            self._decisions[name] = Decisions(self.column(name), self.table.reading, self._table_marks)
        return self._decisions[name]

    def reading(self, name: str, kind: ColumnType) -> AnyReading:
        for stored in self._stored.get(name, ()):
            if stored.kind == kind:
                return stored
        if (name, kind) not in self._decided:
            self._decided[name, kind] = self.decisions(name).reading(kind)
        return self._decided[name, kind]

    def readings(self, wanted: Iterable[Column]) -> Readings:
        found: Readings = {name: [] for name in self.table.columns}
        for name, kind in dict.fromkeys(wanted):
            found[name].append(self.reading(name, kind))
        return {name: readings for name, readings in found.items() if readings}

    def read(self, name: str, kind: ColumnType) -> Read:
        """Unlike `typed`, it lets stray cells pass."""
        if (name, kind) not in self._read:
            column = self.column(name)
            nested = column.cells.dtype.is_nested()
            if nested != (kind == "vector") and (nested or not column.is_text):
                holds = "vectors, not single values" if nested else "single values, not vectors"
                raise failure("column-type", self.table.files[0], f"column `{shorten(name)}` holds {holds}")
            self._read[name, kind] = self._as_written_here(self.reading(name, kind)).read(column)
        return self._read[name, kind]

    def typed(self, name: str, kind: ColumnType) -> pl.Series:
        read = self.read(name, kind)
        if (name, kind) in self._decided and (row := self.decisions(name).doubtful_row(kind)) is not None:
            raise doubt_error(self.table, name, kind, row)
        if read.strays and kind != "category":
            raise stray_error(self.table, name, self.reading(name, kind), read.strays)
        return read.values

    def label_keys(self, name: str, labels: Sequence[str]) -> list[str]:
        """What `typed` gives for these spellings of the training table."""
        return self.reading(name, "category").read(RawColumn(pl.Series(labels, dtype=pl.String))).values.to_list()

    def forget_tokens(self) -> None:
        """They take nearly as much memory as their text."""
        self._read = {key: read for key, read in self._read.items() if key[1] != "text"}

    def _as_written_here(self, reading: Kind) -> Kind:
        """A setting overrules what was stored, so that `--set data.decimal=,` works at prediction too."""
        settings, convention = self.table.reading, self._convention
        if isinstance(reading, NumberReading) and (decimal := settings.decimal or convention.decimal):
            return replace(reading, decimal=decimal)
        if isinstance(reading, DateReading):
            return replace(
                reading,
                order=convention.order or reading.order,
                format=settings.date_format,
                century_start=settings.century_start or reading.century_start,
            )
        if isinstance(reading, CategoryReading) and reading.values:
            return replace(reading, values=self._as_written_here(reading.values))
        return reading


@dataclass(frozen=True)
class Rows:
    """Some rows of a table, such as the training part."""

    cells: Cells
    indices: Indices

    def __len__(self) -> int:
        return len(self.indices)

    def __getitem__(self, rows: slice | Indices) -> "Rows":
        return Rows(self.cells, self.indices[rows])

    def typed(self, name: str, kind: ColumnType) -> pl.Series:
        return self.of(self.cells.typed(name, kind))

    def words(self, name: str, kind: ColumnType) -> pl.Series | None:
        """The recurring word that stands among the numbers or dates in each row. None if the table has none."""
        words = self.cells.read(name, kind).words
        return None if words is None else self.of(words)

    def text(self, name: str) -> pl.Series:
        return self.of(self.cells.column(name).text)

    def raw(self, name: str) -> pl.Series:
        return self.of(self.cells.table.columns[name])

    @property
    def row_numbers(self) -> Indices:
        return self.cells.table.row_numbers[self.indices]

    def of(self, cells: pl.Series) -> pl.Series:
        """These rows of a series that has all the table's."""
        return cells if self._selection is None else cells[self._selection]

    @cached_property
    def _selection(self) -> slice | pl.Series | None:
        chosen = selection(self.indices)
        return None if isinstance(chosen, slice) and len(self) == len(self.cells.table) else chosen
