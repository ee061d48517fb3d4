"""A row is left out as totals only if its numbers are the totals of the rows above it."""

import numpy as np
import pytest
from support import write

from mlpspec.data.sources import delimited, read_source
from mlpspec.plan import Reading

SALES = np.random.default_rng(0).uniform(1, 90, (90, 2))


def rows_left_out(rows, header="shop,x,y"):
    lines = [it if isinstance(it, str) else ",".join(map(str, it)) for it in rows]
    table = read_source(str(write("table.csv", "\n".join([header, *lines]))), Reading()).rows
    assert len(table) + sum(table.skipped.counts.values()) == len(rows)
    return [lines[number - 2] for number in range(2, len(rows) + 2) if number not in table.row_numbers]


def line(label, numbers):
    return ",".join([label, *(f"{it:.2f}" for it in numbers)])


def shops(numbers):
    return [line("abc"[at % 3], it) for at, it in enumerate(numbers)]


@pytest.mark.parametrize(
    "rows",
    [
        ["Shell,3.1,1", "Esso,4.2,5", "Total,4.5,9"],
        ["Shell,3.1,1", "Esso,4.2,5", "Total,400,"],
        ["Shell,3.1,1", "Esso,4.2,5", "Total,4.2,5"],
        ["Shell,3.1,1", "Total,3.1,1", "Esso,4.2,5"],
        ["a,1,10", "b,2,20", "c,3,30"],
        ["a,0,0", "b,0,0", "c,0,0", "Total,0,0"],
        [f"s{at},{it},{it}" for at, it in enumerate([1, 1, 2, 4, 8, 16, 32])],
        [*shops(SALES), line("a", SALES.sum(axis=0))],
        ["a,1,4", "b,2,4", "Subtotal,3,8", "a,5,4", "Subtotal,2,8", "b,7,4", "Subtotal,1,8"],
    ],
)
def test_real_rows_are_kept(rows):
    assert rows_left_out(rows) == []


def test_two_rows_have_a_total():
    assert rows_left_out(["Shell,3.1,1", "Esso,4.2,5", "Total,7.3,6"]) == ["Total,7.3,6"]


@pytest.mark.parametrize("block", [500, 1 << 20])
@pytest.mark.parametrize("label", ["Total", "Yhteensä", ""])
def test_rounded_totals_and_the_summaries_beside_them(label, block, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS", block)
    ending = [line("Mean", SALES.mean(axis=0)), line(label, SALES.sum(axis=0)), line("Top", SALES.max(axis=0))]
    assert rows_left_out([*shops(SALES), *ending]) == ending


@pytest.mark.parametrize("block", [500, 1 << 20])
@pytest.mark.parametrize(("label", "first"), [("Subtotal", 1), ("Shop {} total", 1), ("Välisumma", 4), ("", 4)])
def test_subtotals_in_any_language_and_across_batches(label, first, block, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS", block)
    groups = np.split(SALES, [first, 9, 10, 70])
    totals = [line(label.format(at), it.sum(axis=0)) for at, it in enumerate(groups)]
    rows = [row for group, total in zip(groups, totals, strict=True) for row in (*shops(group), total)]
    grand = line("All", SALES.sum(axis=0))
    assert rows_left_out([*rows, grand]) == [*totals, grand]


def test_a_shop_called_total_beside_real_totals():
    rows = [line("Total" if at % 3 else "Esso", it) for at, it in enumerate(SALES)]
    assert rows_left_out([*rows, total := line("Total", SALES.sum(axis=0))]) == [total]


def test_totals_with_decimal_commas():
    rows = ["a;1.200,5", "b;980", "c;3,25", "Summe;2.183,75"]
    assert rows_left_out(rows, "shop;x") == rows[-1:]
