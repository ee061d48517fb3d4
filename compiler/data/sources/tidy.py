"""Leaves out the rows of a sheet or text file that are not data."""

import re
from collections.abc import Iterator

import numpy as np
import polars as pl

from ..numbers import parse_numbers
from ..table import Table, stack

_FEWEST_ROWS = 20
_TOTAL = re.compile(
    r"(grand ?|sub)?(totals?|sum|summe|gesamt|totale|totaal|suma|итого|всего|[합총] ?계|合 ?[計计]|总计)\W*",
    re.IGNORECASE,
)
_SUMMARY = re.compile(rf"{_TOTAL.pattern}|(average|avg|mean|median|count|min|max|평 ?균|平均)\W*", re.IGNORECASE)
_SUBTOTAL = ["Subtotal", "subtotal", "SUBTOTAL", "Sub-total", "Sub Total", "Zwischensumme", "소계", "小計", "小计"]
_MOST_SUMMARY_ROWS = 4
_HOLDS_TOTALS = "the row holds totals"


def tidied(batches: Iterator[Table]) -> Iterator[Table]:
    """At least one table, even of no rows. Each is held back until it is known whether it is the last."""
    held = _without_filler(next(batches))
    for batch in map(_without_filler, batches):
        if len(batch) < _FEWEST_ROWS:
            # A totals row is told by the rows above it.
            held = stack([held, batch])
        else:
            yield held
            held = batch
    yield _without_totals(held)


def _without(table: Table, rows: pl.Series, reason: str) -> Table:
    if not rows.any():
        return table
    kept = table.take((~rows).arg_true().to_numpy().astype(np.int64))
    kept.skipped.add(reason, table.row_numbers[rows.to_numpy()])
    return kept


def _without_filler(table: Table) -> Table:
    empty = pl.repeat(True, len(table), eager=True)
    for cells in table.columns.values():
        if empty.any():
            empty &= cells.str.strip_chars().fill_null("") == ""
    table = _without(table, empty, "the row is empty")
    repeated = pl.repeat(len(table.columns) > 1, len(table), eager=True)
    for name, cells in table.columns.items():
        if repeated.any():
            repeated &= cells.eq_missing(name)
    table = _without(table, repeated, "the row repeats the header")
    subtotals = next(iter(table.columns.values())).is_in(_SUBTOTAL).fill_null(False)
    return _without(table, subtotals, _HOLDS_TOTALS) if len(table.columns) > 1 else table


def _without_totals(table: Table) -> Table:
    """A totals row may have more summaries below it, such as an average."""
    for end in range(len(table), max(2, len(table) - _MOST_SUMMARY_ROWS), -1):
        if _ends_in_totals([cells.head(end) for cells in table.columns.values()], table):
            return _without(table, pl.Series(np.arange(len(table)) >= end - 1), _HOLDS_TOTALS)
        if not any(_SUMMARY.fullmatch((cells[end - 1] or "").strip()) for cells in table.columns.values()):
            break
    return table


def _ends_in_totals(columns: list[pl.Series], table: Table) -> bool:
    """The last row says so and is unlike the others, or it has no words and every number in it is a sum."""
    decimal = table.reading.decimal or table.marks.decimal
    last = pl.Series([cells[-1] for cells in columns], dtype=pl.String).str.strip_chars()
    values, words = parse_numbers(last, decimal)
    labels = [(columns[at], last[at]) for at in words.arg_true()]
    if labels and not any(_TOTAL.fullmatch(text) and (cells.head(-1) != cells[-1]).all() for cells, text in labels):
        return False
    numbers = (
        (parse_numbers(columns[at].head(-1), decimal)[0].drop_nulls().to_numpy(), values[at])
        for at in values.is_not_null().arg_true()
    )
    if labels:
        gaps = any(not text and not cells.head(-1).has_nulls() for cells, text in zip(columns, last, strict=True))
        return gaps or any(len(above) and not above.min() <= value <= above.max() for above, value in numbers)
    sums = 0
    for above, value in numbers:
        if len(above) < 5 or not np.isclose(above.sum(), value, rtol=1e-6):
            return False
        sums += value != 0 and not above.min() <= value <= above.max()
    return sums > 0
