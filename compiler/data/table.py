"""A table of named columns, and where each of its rows came from."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..common.diagnostics import MlpError, failure
from ..common.machine import memory_bytes
from ..common.wording import byte_size, listing, plural, shorten
from ..plan import Reading
from ..plan.names import ColumnFinder

Indices = NDArray[np.int64]

EXACT_WHOLE_NUMBERS = 2**53
"""A float holds every whole number up to here."""
_ROWS_NAMED = 5
_PANDAS_INDEX = re.compile(r"__index_level_\d+__|Unnamed: 0(\.\d+)?")


@dataclass
class LeftOut:
    """How many rows were left out for each reason, and the numbers of the first few."""

    counts: dict[str, int] = field(default_factory=dict)
    first_rows: dict[str, list[int]] = field(default_factory=dict)

    def add(self, reason: str, row_numbers: Sequence[int] | Indices) -> None:
        if len(row_numbers):
            self._count(reason, len(row_numbers), row_numbers)

    def update(self, other: "LeftOut", where: str = "") -> None:
        for reason, count in other.counts.items():
            self._count(reason + where, count, other.first_rows[reason])

    def copy(self) -> "LeftOut":
        return LeftOut(dict(self.counts), dict(self.first_rows))

    def describe_rows(self, reason: str) -> str:
        """Such as `row 3`, or `rows 3, 8, 9, 14, 20, …`."""
        rows, count = self.first_rows[reason], self.counts[reason]
        numbers = ", ".join(map(str, rows)) + (", …" if count > len(rows) else "")
        return f"row {numbers}" if count == 1 else f"rows {numbers}"

    def notes(self) -> list[str]:
        return [
            f"{plural(count, 'row')} left out: {reason} ({self.describe_rows(reason)})"
            for reason, count in self.counts.items()
        ]

    def _count(self, reason: str, count: int, row_numbers: Iterable[int]) -> None:
        self.counts[reason] = self.counts.get(reason, 0) + count
        rows = [*self.first_rows.get(reason, []), *map(int, islice(row_numbers, _ROWS_NAMED))]
        self.first_rows[reason] = rows[:_ROWS_NAMED]


@dataclass(eq=False)
class Table:
    columns: dict[str, pl.Series]
    files: list[str]
    row_numbers: Indices
    """As the user counts them in the file."""
    reading: Reading = field(default_factory=Reading)
    file_numbers: Indices | None = None
    skipped: LeftOut = field(default_factory=LeftOut)
    """Rows that the reader left out."""
    share_read: float = 1
    """How far into its source this batch reaches."""
    renamed: dict[str, str] = field(default_factory=dict)
    """The file's own spelling of each column that was found under another."""
    separator: str | None = None
    """Between the fields, if the rows came from delimited text."""
    stored_numbers: dict[str, pl.Series] = field(default_factory=dict)
    """For a column of text, the cells that the file stored as numbers, with null for the rest.

    No decimal mark applies to them. A column with no such cell has no entry.
    """
    notes: list[str] = field(default_factory=list)
    """What the reader guessed about the layout. Every batch of a file repeats them."""
    headerless: bool = False
    """Whether the file was read as having no header, by a setting or by the look of its first row.

    If so, `reading` has `header_row` 0 and all the `names`, which is how the files that follow must be read.
    """
    bookkeeping: set[str] = field(default_factory=set)
    """Columns that the file's writer added, such as a row index. They are no data, but can be found by name."""

    def __post_init__(self) -> None:
        self.columns = dict(_flattened(self.columns.items()))

    @classmethod
    def of(cls, columns: Mapping[str, pl.Series], file: object, reading: Reading, first_row: int = 1) -> "Table":
        rows = len(next(iter(columns.values()), []))
        indexes = set(filter(_PANDAS_INDEX.fullmatch, columns))
        return cls(dict(columns), [str(file)], np.arange(first_row, first_row + rows), reading, bookkeeping=indexes)

    def __len__(self) -> int:
        return len(self.row_numbers)

    @property
    def size(self) -> float:
        """In memory. Each text cell has a 16-byte view besides its letters."""
        return sum(it.estimated_size() + 16 * len(it) * (it.dtype == pl.String) for it in self.columns.values())

    def take(self, rows: Indices) -> "Table":
        files = None if self.file_numbers is None else self.file_numbers[rows]
        chosen = selection(rows)
        columns = {name: cells[chosen] for name, cells in self.columns.items()}
        return replace(
            self,
            columns=columns,
            row_numbers=self.row_numbers[rows],
            file_numbers=files,
            skipped=self.skipped.copy(),
            stored_numbers={name: cells[chosen] for name, cells in self.stored_numbers.items()},
        )

    def with_columns(self, wanted: Sequence[str]) -> tuple["Table", list[str]]:
        """The table with the wanted columns under those very names too, and the names that it lacks."""
        found = ColumnFinder(self.columns).find_each(wanted)
        renamed = {name: theirs for name, theirs in found.items() if theirs not in (None, name) and theirs}
        columns = self.columns | {name: self.columns[theirs] for name, theirs in renamed.items()}
        missing = [name for name, theirs in found.items() if theirs is None]
        stored = self.stored_numbers
        stored = stored | {name: stored[theirs] for name, theirs in renamed.items() if theirs in stored}
        return replace(self, columns=columns, renamed=self.renamed | renamed, stored_numbers=stored), missing

    def needing(self, wanted: Sequence[str]) -> "Table":
        matched, missing = self.with_columns(wanted)
        if missing:
            names = listing(f"`{shorten(name)}`" for name in missing)
            hint = f"its columns are {listing(map(shorten, self.columns), 20)}"
            raise failure("unknown-column", self.files[0], f"the data has no column {names}", hint, *self.notes)
        return matched

    def place(self, row: int) -> tuple[str, int]:
        return self.files[0 if self.file_numbers is None else self.file_numbers[row]], int(self.row_numbers[row])

    def describe_place(self, row: int) -> str:
        file, number = self.place(row)
        return f"row {number:,} of {file.replace(chr(92), '/').rpartition('/')[2]}"

    def cell_error(self, code: str, row: int, column: str, problem: str, *hints: str) -> MlpError:
        file, number = self.place(row)
        cell = self.columns[column][row]
        value = "" if cell is None or isinstance(cell, pl.Series) else f"`{shorten(str(cell))}` "
        return failure(code, file, f"row {number}, column `{shorten(column)}`: {value}{problem}", *hints, line=number)


@dataclass(frozen=True)
class SourceTables:
    rows: Table
    test: Table | None = None
    validation: Table | None = None


def _flattened(columns: Iterable[tuple[str, pl.Series]]) -> Iterator[tuple[str, pl.Series]]:
    """Polars reads `*` and `^…$` as patterns, so users' names never stay on a series."""
    for name, cells in columns:
        if isinstance(cells.dtype, pl.Struct):
            inner = cells.alias("cell").struct.unnest().to_dict()
            yield from _flattened((f"{name}.{field}", it) for field, it in inner.items())
        else:
            yield name, cells if cells.name == "cell" else cells.alias("cell")


def refuse_if_too_large(size: float, file: object) -> None:
    if size > 5e8 and size > memory_bytes():
        message = f"this data takes about {byte_size(size)} in memory, and this machine has {byte_size(memory_bytes())}"
        raise failure("out-of-memory", file, message)


def selection(rows: Indices) -> slice | pl.Series:
    """A run of rows in order is a view, so the images of a first or last split are not copied."""
    if len(rows) and rows[-1] - rows[0] == len(rows) - 1 and bool((np.diff(rows) == 1).all()):
        return slice(int(rows[0]), int(rows[-1]) + 1)
    return pl.Series(rows, dtype=pl.get_index_type())


def stack(tables: Sequence[Table]) -> Table:
    """Batches or files, one below another. A column that only some have is empty in the rest."""
    if len(tables) == 1:
        return tables[0]
    names = dict.fromkeys(name for table in tables for name in table.columns)
    files = {name: number for number, name in enumerate(dict.fromkeys(table.files[0] for table in tables))}
    columns = {name: _stacked(name, tables) for name in names}
    stored = {name: _stacked_numbers(name, tables) for name, cells in columns.items() if cells.dtype == pl.String}
    skipped = LeftOut()
    for table in tables:
        skipped.update(table.skipped)
    return Table(
        columns,
        list(files),
        np.concatenate([table.row_numbers for table in tables]),
        tables[0].reading,
        np.repeat([files[it.files[0]] for it in tables], [len(it) for it in tables]) if len(files) > 1 else None,
        skipped,
        share_read=tables[-1].share_read,
        separator=tables[0].separator,
        stored_numbers={name: numbers for name, numbers in stored.items() if numbers is not None},
        notes=list(dict.fromkeys(note for table in tables for note in table.notes)),
        headerless=tables[0].headerless,
        bookkeeping={name for table in tables for name in table.bookkeeping},
    )


def _stacked_numbers(name: str, tables: Sequence[Table]) -> pl.Series | None:
    """A batch that held only numbers becomes text below one that held words."""

    def numbers(table: Table) -> pl.Series | None:
        cells = table.columns.get(name)
        is_numeric = cells is not None and cells.dtype.is_numeric()
        return cells if is_numeric else table.stored_numbers.get(name)

    parts = [numbers(table) for table in tables]
    if all(part is None for part in parts):
        return None
    return pl.concat(
        pl.Series(dtype=pl.Float64).clear(len(table)) if part is None else part.cast(pl.Float64)
        for part, table in zip(parts, tables, strict=True)
    )


def _stacked(name: str, tables: Sequence[Table]) -> pl.Series:
    parts = [it.columns[name] if name in it.columns else pl.Series("cell", [None] * len(it)) for it in tables]
    if len({part.dtype for part in parts}) > 1:
        parts = _alike(parts)
    try:
        return pl.concat([part.to_frame() for part in parts], how="vertical_relaxed").to_series()
    except pl.exceptions.PolarsError as error:
        message = f"column `{shorten(name)}` changes its type partway through the data"
        raise failure("column-type", tables[-1].files[0], message) from error


def _alike(parts: list[pl.Series]) -> list[pl.Series]:
    """An empty part has no say in the type, and long whole numbers become text rather than lose digits."""
    filled = [part for part in parts if part.count()] or parts
    long = any(it.dtype.is_integer() and (it.cast(pl.Float64).abs() >= EXACT_WHOLE_NUMBERS).any() for it in filled)
    as_text = long and any(part.dtype.is_float() for part in filled)
    parts = [part if part.count() else filled[0].clear(len(part)) for part in parts]
    return [part.cast(pl.String) if as_text and part.dtype.is_numeric() else part for part in parts]
