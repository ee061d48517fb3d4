"""Reads a table's columns as numbers, categories, text, dates or vectors, each at most once."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from msgspec import Struct

from ..diagnostics import MlpError, failure
from ..plan import ColumnType
from ..plan.names import label_key
from ..wording import plural, shorten
from .dates import parse_dates
from .numbers import decimal_evidence, first_with_lone_mark, is_marker, parse_numbers
from .table import Indices, Table, selection
from .tokens import tokenize

_LEAST_COMMA_SHARE = 0.1


class Spellings(Struct):
    """How each column wrote its dates and numbers. Training's settle what a later file leaves open."""

    day_first: dict[str, bool] = {}
    decimal: dict[str, str] = {}

    def copy(self) -> "Spellings":
        return Spellings(dict(self.day_first), dict(self.decimal))


class Cells:
    def __init__(self, table: Table, spellings: Spellings | None = None) -> None:
        self.table = table
        self.spellings = spellings or Spellings()
        self._decimals: dict[str, tuple[str, int | None]] = {}
        self._typed: dict[tuple[str, ColumnType], pl.Series] = {}
        self._parsed: dict[str, tuple[pl.Series, pl.Series]] = {}
        self._raw: dict[str, pl.Series] = {}

    def all_rows(self) -> "Rows":
        return Rows(self, np.arange(len(self.table)))

    def raw(self, name: str) -> pl.Series:
        """The cells, with null for the spellings that the `missing` setting lists."""
        if name not in self._raw:
            cells = self.table.columns[name]
            if cells.dtype.is_nested():
                cells = self._as_vectors(name, cells)
            elif cells.dtype == pl.Binary:
                cells = cells.bin.encode("hex")
            elif not (cells.dtype.is_numeric() or cells.dtype.is_temporal()) or cells.dtype == pl.Time:
                cells = cells.cast(pl.String, strict=False)
            elif cells.dtype == pl.Duration:
                cells = cells.dt.total_seconds()
            if self.table.reading.missing and not cells.dtype.is_nested():
                keys = _label_keys(cells)
                cells = cells.clone().scatter(
                    keys.is_in([*map(label_key, self.table.reading.missing)]).arg_true(), None
                )
            self._raw[name] = cells
        return self._raw[name]

    def typed(self, name: str, kind: ColumnType) -> pl.Series:
        if (name, kind) not in self._typed:
            if self.raw(name).dtype.is_nested() != (kind == "vector"):
                holds = "single values, not vectors" if kind == "vector" else "vectors, not single values"
                raise failure("column-type", self.table.files[0], f"column `{shorten(name)}` holds {holds}")
            read = {"number": self._numbers, "category": self._categories, "date": self._dates, "text": self._tokens}
            self._typed[name, kind] = read.get(kind, self.raw)(name)
        return self._typed[name, kind]

    def forget_tokens(self) -> None:
        """They take nearly as much memory as their text."""
        self._typed = {key: cells for key, cells in self._typed.items() if key[1] != "text"}

    def holds_vectors(self, name: str) -> bool:
        try:
            return self.raw(name).dtype.is_nested()
        except MlpError:
            return False

    def _as_vectors(self, name: str, cells: pl.Series) -> pl.Series:
        if isinstance(cells.dtype, pl.List) and cells.dtype.inner.is_numeric():
            lengths = cells.list.len()
            width = int(lengths.drop_nulls().first() or 0)  # type: ignore[arg-type]
            if len(uneven := (lengths != width).arg_true()):
                problem = f"has {plural(lengths[uneven[0]], 'value')}, and the first row has {width:,}"
                raise self.table.cell_error("column-type", uneven[0], name, problem)
            cells = cells.list.to_array(width) if width else cells
        if isinstance(cells.dtype, pl.Array) and cells.dtype.inner.is_nested():
            cells = cells.reshape((len(cells), -1))
        if not isinstance(cells.dtype, pl.Array) or not cells.dtype.inner.is_numeric():
            message = f"column `{shorten(name)}` holds nested values that are not vectors of numbers"
            raise failure("column-type", self.table.files[0], message, "leave it out, or flatten it into columns")
        return cells

    def decimal(self, name: str) -> tuple[str, int | None]:
        """The column's decimal mark, and a row that shows it to be in doubt, if it is."""
        if name not in self._decimals:
            self._decimals[name] = self._find_decimal(name, self.raw(name))
        return self._decimals[name]

    def _find_decimal(self, name: str, cells: pl.Series) -> tuple[str, int | None]:
        marks, known = self.table.marks, self.spellings.decimal
        if self.table.reading.decimal or cells.dtype != pl.String:
            return self.table.reading.decimal or ".", None
        if marks.decimal != "," and "." not in marks.doubtful and not cells.str.contains(",", literal=True).any():
            return ".", None
        points, commas = decimal_evidence(cells)
        # A lone 1,5 among whole numbers is a slip, unless the file has decimal commas elsewhere.
        usual = marks.decimal == "," or commas >= _LEAST_COMMA_SHARE * min(cells.count(), 2_000)
        if points or commas:
            known[name] = "," if commas > points and usual else "."
            return known[name], None
        doubtful = marks.doubtful + "," * (known.get(name) == ",")
        if doubtful and (row := first_with_lone_mark(cells, doubtful)) is not None:
            return (known[name], None) if name in known else (".", row)
        return marks.decimal or ".", None

    def parsed_numbers(self, name: str) -> tuple[pl.Series, pl.Series]:
        if name not in self._parsed:
            self._parsed[name] = parse_numbers(self.raw(name), self.decimal(name)[0])
        return self._parsed[name]

    def _numbers(self, name: str) -> pl.Series:
        if self.raw(name).dtype.is_temporal():
            raise self.table.cell_error("bad-number", 0, name, "is a date, not a number")
        if (row := self.decimal(name)[1]) is not None:
            hint = 'say which mark is decimal: decimal = "," or "." in data { }, or --set data.decimal=,'
            problem = "could have a decimal mark or a thousands mark"
            raise self.table.cell_error("ambiguous-number", row, name, problem, hint)
        values, stray = self.parsed_numbers(name)
        if stray.any():
            rows = stray.arg_true()
            cell = str(self.raw(name)[rows[0]])
            hints = [f"{plural(len(rows), 'cell')} of this column are not numbers"] if len(rows) > 1 else []
            hints += [f'correct the cell, or count it as missing: missing = ["{shorten(cell)}"] in data {{ }}']
            if rows[0] == 0 and len(rows) == 1 < len(values):
                hints.append("if this row holds units or notes, remove it")
            raise self.table.cell_error("bad-number", rows[0], name, "is not a number", *hints)
        return values

    def _categories(self, name: str) -> pl.Series:
        """Among words, `NA` and `None` are labels like any other. Among numbers, they are missing."""
        keys = _label_keys(self.raw(name))
        distinct = keys.drop_nulls().unique()
        markers = distinct.filter(is_marker(distinct))
        if 0 < len(markers) < len(distinct) and not parse_numbers(distinct, self.decimal(name)[0])[1].any():
            keys = keys.scatter(keys.is_in(markers.implode()).arg_true(), None)
        return keys

    def _dates(self, name: str) -> pl.Series:
        cells = self.raw(name)
        if cells.dtype == pl.String and not self.table.reading.date_format and not self.parsed_numbers(name)[1].any():
            cells = self._numbers(name)
        dates = parse_dates(cells, self.table.reading.date_format, self.spellings.day_first.get(name))
        hint = 'say how dates are written: date_format = "%d/%m/%Y" or "%m/%d/%Y" in data { }'
        if dates.ambiguous_row is not None:
            problem = "could be read in more than one order of day, month and year"
            raise self.table.cell_error("ambiguous-date", dates.ambiguous_row, name, problem, hint)
        if len(stray := (dates.seconds.is_null() & ~is_marker(cells.cast(pl.String))).arg_true()):
            raise self.table.cell_error("bad-date", stray[0], name, "is not a date", hint)
        if dates.day_first is not None:
            self.spellings.day_first[name] = dates.day_first
        return dates.seconds

    def _tokens(self, name: str) -> pl.Series:
        return tokenize(self.raw(name).cast(pl.String))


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
        return self.cells.typed(name, kind)[self._selection]

    def raw(self, name: str) -> pl.Series:
        return self.cells.table.columns[name][self._selection]

    @cached_property
    def _selection(self) -> slice | pl.Series:
        return selection(self.indices)


def _label_keys(cells: pl.Series) -> pl.Series:
    cells = (cells.fill_nan(None) if cells.dtype.is_float() else cells).cast(pl.String)
    distinct = cells.drop_nulls().unique()
    keys = pl.Series([label_key(cell) or None for cell in distinct], dtype=pl.String)
    return cells.replace_strict(distinct, keys, default=None, return_dtype=pl.String)
