"""A table of named columns, and where each of its rows came from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..diagnostics import MlpError, failure
from ..plan import Reading
from ..wording import shorten

Indices = NDArray[np.int64]


@dataclass(eq=False)
class Table:
    columns: dict[str, pl.Series]
    files: list[str]
    row_numbers: Indices
    """As the user counts them in the file."""
    reading: Reading = field(default_factory=Reading)
    file_numbers: Indices | None = None
    skipped: dict[str, int] = field(default_factory=dict)
    """Rows that the reader left out, by reason."""

    def __post_init__(self) -> None:
        # Polars reads `*` and `^…$` as patterns, so users' names never reach it.
        self.columns = {name: cells.alias("cell") for name, cells in self.columns.items()}

    @classmethod
    def of(cls, columns: Mapping[str, pl.Series], file: object, reading: Reading, first_row: int = 1) -> "Table":
        rows = len(next(iter(columns.values()), []))
        return cls(dict(columns), [str(file)], np.arange(first_row, first_row + rows), reading)

    def __len__(self) -> int:
        return len(self.row_numbers)

    def take(self, rows: Indices) -> "Table":
        files = None if self.file_numbers is None else self.file_numbers[rows]
        columns = {name: take(cells, rows) for name, cells in self.columns.items()}
        return Table(columns, self.files, self.row_numbers[rows], self.reading, files, dict(self.skipped))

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


def take(cells: pl.Series, rows: Indices) -> pl.Series:
    """A run of rows in order is a view, so the images of a first or last split are not copied."""
    if len(rows) and rows[-1] - rows[0] == len(rows) - 1 and bool((np.diff(rows) == 1).all()):
        return cells.slice(int(rows[0]), len(rows))
    return cells.gather(rows)


def stack(tables: Sequence[Table]) -> Table:
    """Tables with the same columns, one below another."""
    first = tables[0]
    if len(tables) == 1:
        return first
    columns = {
        name: pl.concat([table.columns[name].to_frame() for table in tables], how="vertical_relaxed").to_series()
        for name in first.columns
    }
    files = list(dict.fromkeys(table.files[0] for table in tables))
    numbers = np.concatenate([np.full(len(table), files.index(table.files[0])) for table in tables])
    skipped: dict[str, int] = {}
    for table in tables:
        for reason, count in table.skipped.items():
            skipped[reason] = skipped.get(reason, 0) + count
    rows = np.concatenate([table.row_numbers for table in tables])
    return Table(columns, files, rows, first.reading, numbers if len(files) > 1 else None, skipped)
