"""Where a file's table starts, what its columns are called, and what stands between its fields."""

import bz2
import lzma
import zipfile

import openpyxl
import pytest
from support import write

from mlpspec import MlpError
from mlpspec.data.sources import delimited, read_batches, read_source, text_files
from mlpspec.plan import Reading

PEOPLE = [[str(20 + 7 * n % 40), ["clerk", "nurse", "cook"][n % 3], ["low", "high"][n % 2]] for n in range(24)]
MEASURES = [[f"{n * 37 % 100 / 10}", f"{n * 11 % 50 / 4}", str(n % 3)] for n in range(1, 25)]
NUMBERED = ["column_1", "column_2", "column_3"]


def lines(rows, separator=","):
    return "".join(separator.join(row) + "\n" for row in rows)


def read(content, name="table.csv", **settings):
    return read_source(str(write(name, content)), Reading(**settings)).rows


def rows_of(table):
    return [[cell or "" for cell in row] for row in zip(*table.columns.values(), strict=True)]


@pytest.mark.parametrize(
    "rows",
    [
        PEOPLE,
        MEASURES,
        MEASURES[:1],
        [["", "cook", "low"], *PEOPLE],
        [["?", "cook", "low"], *PEOPLE],
        [["3", "10", "25", "80", "400"], ["4", "9", "31", "70", "380"]],
        [row[1:] for row in PEOPLE],
        [[f"2024-01-{n + 1:02}", f"name{n}"] for n in range(12)],
        [[f"the film number {n} was long", row[2]] for n, row in enumerate(PEOPLE)],
    ],
)
def test_a_first_row_of_data_is_kept(rows):
    table = read(lines(rows))
    assert rows_of(table) == rows
    assert table.headerless and table.row_numbers[0] == 1 and "header_row = 1" in table.notes[0]
    assert (table.reading.header_row, table.reading.names) == (0, tuple(table.columns))


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        (["0", "1", "2"], MEASURES),
        (["0", "1", "2"], PEOPLE),
        (["2019", "2020", "2021"], MEASURES),
        (["2020", "2010", "2000"], MEASURES[:2]),
        (["400.5", "410.25", "431"], MEASURES),
        (["2024-01", "2024-02", "2024-03"], MEASURES),
        (["2019", "job", "pay"], PEOPLE),
        (["age", "nurse", "pay"], PEOPLE),
    ],
)
def test_names_that_look_like_values_stay_names(header, rows):
    table = read(lines([header, *rows]))
    assert (list(table.columns), rows_of(table)) == (header, rows)


def test_a_header_that_comes_again_after_a_gap_loses_no_row():
    assert rows_of(read("a;b\n1;x\n;\na;b\n2;y\n")) == [["1", "x"], ["2", "y"]]


def test_the_settings_decide_the_header():
    words = [["a", "b", "c"], ["d", "e", "f"]]
    assert list(read(lines(words), header_row=0).columns) == NUMBERED
    assert rows_of(read(lines(words), names=("x", "y", "z"))) == words
    renamed = read(lines(words), header_row=1, names=("x", "y", "z"))
    assert (list(renamed.columns), rows_of(renamed)) == (["x", "y", "z"], words[1:])
    for names in (("x", "y"), ("w", "x", "y", "z")):
        with pytest.raises(MlpError, match=f"3 fields, and there are names for {len(names)}"):
            read(lines(words), names=names)


def test_a_workbook_with_no_header():
    book = openpyxl.Workbook()
    for age, *rest in PEOPLE:
        book.active.append([int(age), *rest])
    book.save("table.xlsx")
    assert rows_of(read_source("table.xlsx", Reading()).rows) == PEOPLE


def test_new_rows_for_a_table_with_no_header_are_never_shifted():
    reading = read(lines(PEOPLE)).reading

    def new(content):
        (table,) = read_batches(str(write("new.csv", content)), reading, NUMBERED[1:], may_lack=NUMBERED[:1])
        return [table.columns[name].to_list() for name in NUMBERED[1:]]

    for content in ("31,cook,low\n", ",cook,low\n", "cook,low\n", "column_3,column_2\nlow,cook\n"):
        assert new(content) == [["cook"], ["low"]]
    for content in ("cook\n", "7,31,cook,low\n"):
        with pytest.raises(MlpError, match="there are names for 3"):
            new(content)


TOWNS = [["width", "town", "cost"], ["11.5", "San  José, CR", "175"], ["7", "Oslo", "26"], ["-14.25", "Rome", "9"]]
ALIGNED = '  width  town  cost\n  11.5  "San  José, CR"   175\n     7   Oslo \t 26  \n-14.25 Rome 9\n'


@pytest.mark.parametrize("settings", [{}, {"separator": " "}])
@pytest.mark.parametrize("title", ["", "Costs\n\n"])
def test_a_run_of_spaces_is_one_separator(title, settings):
    table = read(title + ALIGNED, "table.txt", **settings)
    assert [list(table.columns), *rows_of(table)] == TOWNS


def test_aligned_numbers_with_no_header_across_blocks(monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS", 150)
    assert rows_of(read(lines([[cell.rjust(7) for cell in row] for row in MEASURES], ""))) == MEASURES


def test_a_comma_in_every_quoted_cell_is_no_separator():
    rows = [[age, f"[{age}, 99)", pay] for age, _, pay in PEOPLE]
    assert rows_of(read("".join(f'{age} "{band}" {pay}\n' for age, band, pay in rows))) == rows


def test_a_last_column_that_starts_empty_is_kept():
    rows = [*([age, job, ""] for age, job, _ in PEOPLE * 13), PEOPLE[0]]
    assert rows_of(read(lines(rows))) == rows


@pytest.mark.parametrize(("remarks", "names"), [("# a b c\n", list("abc")), ("# made by hand last night\n", NUMBERED)])
def test_remarks_above_aligned_numbers(remarks, names):
    table = read(remarks + lines(MEASURES, " "))
    assert (list(table.columns), rows_of(table)) == (names, MEASURES)


def test_single_spaces_may_enclose_an_empty_cell():
    assert rows_of(read("a b c\n1  3\n4 5 6\n", separator=" ")) == [["1", "", "3"], ["4", "5", "6"]]


@pytest.mark.parametrize(
    "cells",
    [
        ["text", *(f"I have {n} cats" for n in range(12))],
        ["review text", "a fine film", "dull", "not my kind of thing"],
        ["full name", "Ann Lee", "Bo Kim", "Cy Roy"],
        ["vector", *(" ".join(row) for row in MEASURES)],
        ["my vector", *(" ".join(row) for row in MEASURES)],
    ],
)
def test_one_column_with_spaces_stays_one_column(cells):
    table = read("\n".join(cells))
    assert {name: it.to_list() for name, it in table.columns.items()} == {cells[0]: cells[1:]}


@pytest.mark.parametrize(
    "content",
    [
        '"x","kind"\n"1",1.5,"a"\n"2",2.5,"b"\n"5",4,"a"\n',
        '"x" "kind"\n"1" 1.5 "a"\n"2" 2.5 "b"\n"5" 4 "a"\n',
        "x\tkind\nFiat\t1.5\ta\nSaab\t2.5\tb\nKia\t4\ta\n",
        ",x,kind\n0,1.5,a\n1,2.5,b\n2,4,a\n",
    ],
)
def test_row_names_are_bookkeeping(content):
    table = read(content)
    assert (list(table.columns), table.bookkeeping) == (["column_1", "x", "kind"], {"column_1"})
    assert table.columns["x"].to_list() == ["1.5", "2.5", "4"]


def test_a_title_is_no_short_header():
    assert list(read('"Towns"\nname,land\nOslo,NO\nRome,IT\n').columns) == ["name", "land"]
    table = read("Sales, 2024\nname,x,y\nAnn,1,2\nBo,5,4\nCy,2,9\n")
    assert list(table.columns) == ["name", "x", "y"] and "`Sales 2024`" in table.notes[0]


def test_packed_files_and_unknown_suffixes(monkeypatch):
    content = lines([["age", "job", "pay"], *PEOPLE]).encode()
    with zipfile.ZipFile("table.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name in ("data/table.csv", "__MACOSX/data/._table.csv", "data/.DS_Store"):
            archive.writestr(name, content)
    assert rows_of(read_source("table.zip", Reading()).rows) == PEOPLE
    for name, packed in (("a.test", content), ("a.csv.bz2", bz2.compress(content)), ("a.xz", lzma.compress(content))):
        assert rows_of(read(packed, name)) == PEOPLE
    for name, words in (("a.png", "not text"), ("a.zip", "damaged"), ("a.bz2", "damaged"), ("a.xz", "damaged")):
        with pytest.raises(MlpError, match=words):
            read(b"\x89PNG\0\0\0\rIHDR and so on", name)
    monkeypatch.setattr(text_files, "_ALWAYS_UNPACKED_BYTES", 10)
    monkeypatch.setattr(text_files, "_MOST_PACKING", 1)
    with pytest.raises(MlpError, match="would unpack to"):
        read_source("table.zip", Reading())
    with zipfile.ZipFile("table.zip", "a") as archive:
        archive.writestr("other.csv", content)
    with pytest.raises(MlpError, match="holds 2 files"):
        read_source("table.zip", Reading())


@pytest.mark.parametrize("separator", ["\t", ","])
@pytest.mark.parametrize(("opens", "closes"), [(0, 20), (3, 4), (5, None)])
@pytest.mark.parametrize("block", [200, 1 << 20])
def test_stray_quote_marks_fuse_no_rows(separator, opens, closes, block, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS", block)
    rows = [[str(n), f"review {n}", row[2]] for n, row in enumerate(PEOPLE)]
    rows[opens][1] = '"so it starts'
    if closes:
        rows[closes][1] = 'so it ends"'
    table = read(lines([["id", "review", "label"], *rows], separator))
    assert rows_of(table) == rows and f"first in row {opens + 2}" in table.notes[0]


@pytest.mark.parametrize("cell", ["Dear Ann\nwell, no", "1 Main St\nOslo, NO\nEarth, Sol", "one\n\ntwo"])
@pytest.mark.parametrize("others", [0, 24])
def test_a_quoted_cell_of_several_lines_stays_one_cell(cell, others):
    rows = [[row[0], "plain"] for row in PEOPLE[:others]]
    assert rows_of(read(lines([["age", "note"], *rows, ["30", f'"{cell}"']]))) == [*rows, ["30", cell]]
