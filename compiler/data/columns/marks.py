"""Decides whether a point or a comma is a column's decimal mark."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import polars as pl

from ..table import Table
from .raw import RawColumn

Mark = Literal[".", ","]

_ALONE = r"^[^\d.,]{{0,4}}(?:rs\. ?)?{number}(?:[^\d.,][^,]*)?$"
_MARKED = (
    r"(\d*{mark}(\d{{1,2}}|\d{{4,}})|(0|\d{{4,}}){mark}\d{{3}}|\d{{1,3}}({other}\d{{2,3}})*{other}\d{{3}}{mark}\d+)"
)
_GROUPED_TWICE = r"[1-9]\d{{0,2}}({other}\d{{2,3}})+{other}\d{{3}}"
_SAMPLE_CELLS = 2_000
_FEW_CELLS = 3
_LEAST_COMMA_SHARE = 0.1


class TableMarks(NamedTuple):
    """What a table as a whole says about numbers like 1,250, for the columns that do not say it themselves."""

    decimal: Mark | None = None
    doubtful: str = ""
    """Marks that could be decimal or could group thousands."""


class Decimal(NamedTuple):
    mark: Mark | None
    """None where nothing in the table shows it."""
    doubtful_row: int | None = None


def table_marks(table: Table) -> TableMarks:
    """Semicolons between fields are the habit where 1.250 means thousands, and commas where it does not."""
    heads = [
        _written(RawColumn(cells, table.stored_numbers.get(name))[:100])
        for name, cells in table.columns.items()
        if cells.dtype == pl.String
    ]
    cells = pl.concat(heads) if heads else pl.Series(dtype=pl.String)
    if table.separator in (",", None) and not cells.str.contains(",", literal=True).any():
        return TableMarks(".")
    points, commas = _evidence(cells.filter(cells.str.contains("^[^A-Za-z]*[0-9][.,][0-9]+[^0-9]*$")))
    if table.separator in (",", None):
        return TableMarks(".") if commas < _FEW_CELLS else TableMarks(None, ",") if points else TableMarks(",", ".")
    if max(points, commas) > 10 * min(points, commas):
        return TableMarks("." if points > commas else ",")
    return TableMarks(None, ".," if table.separator == ";" else ",")


def decide_decimal(column: RawColumn, of_table: Callable[[], TableMarks]) -> Decimal:
    if not column.is_text:
        return Decimal("." if column.cells.dtype.is_float() else None)
    if column.is_plain:
        # Most columns end here, before any pattern is compiled.
        fractions = [cell.partition(".")[2] for cell in column.cells.head(50).drop_nulls().to_list()]
        if any(len(fraction) not in (0, 3) for fraction in fractions):
            return Decimal(".")
    cells, marked = _written(column), _has_marks(column)
    points, commas = _evidence(cells.filter(marked))
    if points > commas:
        return Decimal(".")
    marks = of_table()
    if commas:
        # A lone 1,5 among whole numbers is a slip, unless the table has decimal commas elsewhere.
        usual = marks.decimal == "," or commas >= _LEAST_COMMA_SHARE * min(cells.count(), _SAMPLE_CELLS)
        return Decimal("," if commas > points and usual else ".")
    if marks.doubtful and marked.any() and (row := first_with_lone_mark(column, marks.doubtful)) is not None:
        return Decimal(".", row)
    if marks.decimal == "," or marked.any():
        return Decimal(marks.decimal or ".")
    return Decimal(None)


def first_with_lone_mark(column: RawColumn, marks: str) -> int | None:
    """The first cell like 1,250, whose mark could be decimal or could group thousands."""
    rows = _written(column).str.contains(_ALONE.format(number=rf"[1-9]\d{{0,2}}[{marks}]\d{{3}}")).arg_true()
    return int(rows[0]) if len(rows) else None


def _has_marks(column: RawColumn) -> pl.Series:
    points = column.cells.str.contains(".", literal=True)
    return points if column.is_plain else points | column.cells.str.contains(",", literal=True)


def _written(column: RawColumn) -> pl.Series:
    if column.stored_numbers is None:
        return column.cells
    return column.cells.clone().scatter(column.stored_numbers.is_not_null().arg_true(), None)


def _evidence(cells: pl.Series) -> tuple[int, int]:
    """How many cells need a decimal point, as 1.5 and 1,250,000 do, and how many need a decimal comma."""
    marked = cells.head(_SAMPLE_CELLS).str.head(40).str.to_lowercase()

    def count(mark: str, other: str) -> int:
        number = f"(?:{_MARKED}|{_GROUPED_TWICE})".format(mark=mark, other=other)
        return int(marked.str.contains(_ALONE.format(number=number)).sum())

    return (count("[.]", ","), count(",", "[.]")) if len(marked) else (0, 0)
