"""Leaves out the rows of a sheet or text file that are not data."""

from collections.abc import Callable, Iterator

import numpy as np
import polars as pl

from ..table import Table, stack
from .totals import Mask, Totals

_FEWEST_ROWS = 20
_FEWEST_FOR_A_TOTAL = 3


def tidied(read: Callable[[], Iterator[Table]], can_repeat: bool = True) -> Iterator[Table]:
    """At least one table, even of no rows. A pipe cannot repeat its rows."""

    def read_again() -> Iterator[Table]:
        return (table for table, _ in _filled_batches(read()))

    totals = None
    for table, is_last in _filled_batches(read()):
        if totals is None and len(table) >= _FEWEST_FOR_A_TOTAL:
            totals = Totals(table, read_again if can_repeat else None)
        yield _without(table, totals.find(table, is_last), "the row holds totals") if totals else table


def _filled_batches(batches: Iterator[Table]) -> Iterator[tuple[Table, bool]]:
    """Each with whether it is the last. Short ones are joined, since a row is judged by those near it."""
    held = _without_filler(next(batches))
    for batch in map(_without_filler, batches):
        if min(len(held), len(batch)) < _FEWEST_ROWS:
            held = stack([held, batch])
        else:
            yield held, False
            held = batch
    yield held, True


def _without(table: Table, rows: Mask, reason: str) -> Table:
    if not rows.any():
        return table
    kept = table.take(np.flatnonzero(~rows))
    kept.skipped.add(reason, table.row_numbers[rows])
    return kept


def _without_filler(table: Table) -> Table:
    empty = _in_every_column(table, lambda _, cells: cells.str.strip_chars().fill_null("") == "")
    table = _without(table, empty, "the row is empty")
    if len(table.columns) < 2:
        return table

    def is_name(name: str, cells: pl.Series) -> pl.Series:
        return cells.eq_missing(name) | cells.is_null() if name in table.bookkeeping else cells.eq_missing(name)

    # Under a header such as 0, 1, 2, a row of the same numbers is data.
    if all(name.isdigit() and len(name) < 4 for name in table.columns):
        return table
    return _without(table, _in_every_column(table, is_name), "the row repeats the header")


def _in_every_column(table: Table, holds: Callable[[str, pl.Series], pl.Series]) -> Mask:
    rows = np.ones(len(table), bool)
    for name, cells in table.columns.items():
        if not rows.any():
            break
        rows &= holds(name, cells).to_numpy()
    return rows
