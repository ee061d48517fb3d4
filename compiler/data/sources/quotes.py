"""Tells a quoted cell of several lines from rows that two stray quote marks enclose."""

import csv
import re
from collections.abc import Sequence
from functools import cached_property

import polars as pl

from .headers import Fields, filled_cells, has_few_values, is_missing, is_quantity


class Quoting:
    """How a file uses quote marks, judged by its first lines of data."""

    def __init__(self, lines: Sequence[str], separator: str, fields: int) -> None:
        self._lines, self._separator, self._fields = lines, separator, fields

    @cached_property
    def is_never_needed(self) -> bool:
        """Every line is a whole row as it stands."""
        return self._fields > 1 and all(
            it.count(self._separator) == self._fields - 1 for it in self._lines if it.strip()
        )

    def as_text(self, line: str) -> list[str]:
        """The line's fields, where a quote mark means nothing unless two enclose a whole field."""
        cells = line.rstrip("\n").split(self._separator)
        return [cell.strip()[1:-1] if re.fullmatch(r'\s*"[^"]*"\s*', cell) else cell for cell in cells]

    def fuses_any(self, frame: pl.DataFrame) -> bool:
        line_ends, separators = (pl.all().str.count_matches(it, literal=True) for it in ("\n", self._separator))
        suspects = frame.filter(pl.any_horizontal((line_ends > 0) & (separators == line_ends * (self._fields - 1))))
        return any(self.fuses([cell or "" for cell in record]) for record in suspects.iter_rows())

    def fuses(self, record: Fields) -> bool:
        """Each line of the record has the header's number of fields, and chance does not explain it."""
        rows = [line.split(self._separator) for line in self._separator.join(record).split("\n") if line]
        if self._fields < 2 or len(rows) < 2 or any(len(row) != self._fields for row in rows):
            return False
        fits = [self._fit(at, cell, filled_cells(rows, at)) for at, cell in enumerate(record) if "\n" not in cell]
        return False not in fits and sum([True in fits, self.is_never_needed, len(rows) > 2]) >= 2

    def _fit(self, position: int, own: str, cells: list[str]) -> bool | None:
        """Whether the cells are like the others of their column, if that can be told."""
        quantities, values = self._columns[position]
        if not cells:
            return None
        if quantities and (is_quantity(own.strip()) or is_missing(own)):
            return sum(is_quantity(cell.strip()) for cell in cells) >= 0.8 * len(cells)
        return sum(cell in values for cell in cells) >= 0.8 * len(cells) if values else None

    @cached_property
    def _columns(self) -> list[tuple[bool, set[str]]]:
        """For each, whether it may be one of quantities, and its values if it has few."""
        records = csv.reader(self._lines, delimiter=self._separator)
        rows = [row for row in records if len(row) == self._fields and "\n" not in "".join(row)]
        return [
            (
                sum(is_quantity(cell.strip()) for cell in cells) >= len(cells) / 2,
                set(cells) if has_few_values(cells) else set(),
            )
            for cells in (filled_cells(rows, position) for position in range(self._fields))
        ]
