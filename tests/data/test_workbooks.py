"""A sheet gives the cells that its reader sees, and names those that have no value."""

import datetime

import openpyxl
import pytest
from openpyxl.utils.datetime import CALENDAR_MAC_1904, CALENDAR_WINDOWS_1900
from support import compiled

from mlpspec.data.sources import read_source
from mlpspec.plan import Reading


def workbook(rows):
    """The table starts in column B, so that places are not positions."""
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append([None, *row])
    return book


def read(book):
    book.save("table.xlsx")
    return read_source("table.xlsx", Reading()).rows


def test_merged_cells_repeat_but_a_merged_title_is_no_header():
    book = workbook([["Sales"], ["region", "x", "y"], ["north", 1.5, 7], [None, 2.5], [None, 9, 4], ["south", 6]])
    for cells in ("B1:D1", "B3:B5", "D3:D4", "C6:D6"):
        book.active.merge_cells(cells)
    table = read(book)
    assert table.columns["region"].to_list() == ["north", "north", "north", "south"]
    assert table.columns["y"].to_list() == ["7", "7", "4", "6"]
    assert table.stored_numbers["y"].to_list() == [7, 7, 4, 6]


def test_formulas_with_no_value_and_errors_are_named():
    book = workbook([["x", "y", "z"], [1, "=B2*2", 5], [7, 3, "#SPILL!"], [4, 9, "#DIV/0!"], [2, 8, 1], [3, 5, 2]])
    book.active["D3"].data_type = "e"
    book.create_sheet("Other")
    table = read(book)
    assert table.columns["z"].to_list() == ["5", "#SPILL!", None, "1", "2"]
    sheet, formulas, errors = table.notes
    assert "`Sheet` is read, out of Sheet, Other" in sheet
    assert "column `y`: 1 formula with no stored value, read as missing (C2)" in formulas
    assert "D3 is #SPILL!, D4 is #DIV/0!" in errors
    assert compiled("model { input x = x -> auto output y = x -> dense(1) }", "table.xlsx").plan


@pytest.mark.parametrize("epoch", [CALENDAR_WINDOWS_1900, CALENDAR_MAC_1904])
def test_times_of_day_and_durations_are_clock_text(epoch):
    hours = datetime.timedelta(hours=1)
    book = workbook(
        [
            ["at", "took", "day"],
            [datetime.time(13, 45), 27.5 * hours, datetime.datetime(1905, 1, 1, 3, 30)],
            [datetime.time(0, 0, 1, 120_000), -2 * hours, datetime.date(2024, 1, 2)],
        ]
    )
    book.epoch = epoch
    assert {name: cells.to_list() for name, cells in read(book).columns.items()} == {
        "at": ["13:45:00", "00:00:01.120"],
        "took": ["27:30:00", "-02:00:00"],
        "day": ["1905-01-01 03:30:00", "2024-01-02 00:00:00"],
    }
