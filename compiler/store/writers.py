"""Writes tables of predictions, a batch at a time."""

from typing import BinaryIO

import polars as pl

_FORMULA = r"^\s*[=+\-@＝＋－＠]|^[\t\r]"
_NUMBER = r"^[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?$"


def as_plain_text(cells: pl.Series) -> pl.Series:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    if cells.dtype in (pl.Categorical, pl.Enum):
        cells = cells.cast(pl.String)
    if cells.dtype != pl.String:
        return cells
    cell = pl.first()
    risky = cell.str.contains(_FORMULA) & ~cell.str.contains(_NUMBER)
    return cells.alias("cell").to_frame().select(pl.when(risky).then("'" + cell).otherwise(cell)).to_series()


def write_csv(frame: pl.DataFrame, file: BinaryIO, header: bool, separator: str = ",") -> None:
    names = as_plain_text(pl.Series(frame.columns))
    safe = pl.DataFrame({name: as_plain_text(cells) for name, cells in zip(names, frame.get_columns(), strict=True)})
    safe.write_csv(file, include_header=header, separator=separator)
