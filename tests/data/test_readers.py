"""A table as people save it gives the clean file's values, or a message that names the cause."""

import csv
import datetime
import gzip
import io
import json
from pathlib import Path

import numpy as np
import openpyxl
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import compiled, parquet, write

from mlpspec.data.sources import delimited, read_source
from mlpspec.plan import Reading

HEADER = ["city", "body mass", "day", "price"]
ROWS = [
    [city, 1000.5 + 37 * number, datetime.date(2024, 1 + number % 12, 1 + 3 * number % 28), number**2 % 17 + 0.25]
    for number, city in enumerate(["Oslo", "São Paulo, SP", "서울"] * 4)
]
MODEL = "model { input x = [city, body_mass, day] -> auto output price = x -> dense(1) }"


def text(rows=None, header=HEADER, before="", after="", cell=str, **dialect):
    buffer = io.StringIO()
    csv.writer(buffer, **{"lineterminator": "\n"} | dialect).writerows(
        [header, *([cell(it) for it in row] for row in rows or ROWS)]
    )
    return before + buffer.getvalue() + after


def typed(kind, change):
    return lambda value: change(value) if isinstance(value, kind) else value


def dates(spelling):
    return text(cell=typed(datetime.date, lambda day: day.strftime(spelling)))


def encoded(path, settings=""):
    result = compiled(f"data {{ validation = none {settings} }} {MODEL}", path)
    examples = (
        result.dataset.fitted.encode(result.checked_plan(), result.dataset.parts["train"])
        if result.plan
        else result.checked_plan()
    )
    return np.column_stack([examples.inputs[0].dense(), examples.targets[0].dense()])


def assert_clean(path, settings=""):
    np.testing.assert_allclose(encoded(path, settings), encoded(write("clean.csv", text())), atol=1e-6)


def message(path, settings=""):
    (found,) = compiled(f"data {{ {settings} }} {MODEL}", path).diagnostics
    return " ".join([found.message, *found.hints])


def german(number):
    return f"{number:,}".translate(str.maketrans(",.", ".,"))


SAME = {
    "semicolons": text(delimiter=";"),
    "tabs": text(delimiter="\t"),
    "bars": text(delimiter="|"),
    "all quoted": text(quoting=csv.QUOTE_ALL),
    "decimal commas": text(delimiter=";", cell=typed(float, german)),
    "quoted decimal commas": text(cell=typed(float, german)),
    "thousands and a currency": text(cell=typed(float, "${:,}".format)),
    "exponents": text(cell=typed(float, "{:e}".format)),
    "crlf": text(lineterminator="\r\n"),
    "cr": text(lineterminator="\r"),
    "no final newline": text().rstrip(),
    "byte-order mark": "\ufeff" + text(),
    "separator line": text(delimiter=";", before="sep=;\n"),
    "title": text(before="Sales, 2024\n\n"),
    "padded title": text(before="Sales,,,\n,,,\nExported,today,,\n"),
    "group names above": text(before="place,,sale,\n"),
    "empty rows": text(after="\n,,,\n  \n").replace("\nOslo", "\n\nOslo"),
    "totals": text(after=f"Total,{sum(row[1] for row in ROWS)},,{sum(row[3] for row in ROWS)}\n"),
    "unlabelled totals": text(after=f",{sum(row[1] for row in ROWS)},,{sum(row[3] for row in ROWS)}\n"),
    "subtotals and an average": text(ROWS[:5], after="Subtotal,5372.5,,31.25\n")
    + text(ROWS[5:], after="합 계,14448,,101\nAverage,1204,,8.42\n"),
    "a mark for each column": text([[row[0], german(row[1]), *row[2:]] for row in ROWS], delimiter=";"),
    "korean times": dates("%Y. %m. %d. 오전 12:00:00"),
    "header twice": text(ROWS[:5]) + text(ROWS[5:]),
    "header case and spacing": text(header=[" CITY", "Body  Mass ", "Day", "Price"]),
    "spaces after separators": text(delimiter="\t", quoting=csv.QUOTE_ALL).replace("\t", ", "),
    "a separator at each end": text(lineterminator=",\n"),
    "a nameless index": text([[number, *row] for number, row in enumerate(ROWS)], ["", *HEADER]),
    "reversed columns": text([row[::-1] for row in ROWS], HEADER[::-1]),
    "category case and spaces": text().replace("Oslo", " OSLO ", 1).replace("São", "Sa\u0303o", 1),
    "day first": dates("%d/%m/%Y"),
    "month first": dates("%m/%d/%y"),
    "dotted dates": dates("%d.%m.%Y"),
    "month names": dates("%d %b %Y"),
    "long month names": dates("%B %d, %Y"),
    "korean dates": dates("%Y년 %m월 %d일"),
    "midnight": dates("%Y-%m-%dT00:00:00Z"),
}


@pytest.mark.parametrize("variant", SAME)
def test_ordinary_variants_give_the_clean_result(variant):
    assert_clean(write("table.CSV", SAME[variant]))


@pytest.mark.parametrize("variant", ["totals", "empty rows", "decimal commas", "all quoted"])
def test_block_boundaries_change_nothing(variant, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS", 150)
    assert_clean(write("table.csv", SAME[variant]))


def test_a_wide_file_is_read_several_blocks_at_once(monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS", 10_000)
    values = np.random.default_rng(0).integers(100, 999, (100, 1_000))
    pl.DataFrame(values).write_csv("wide.csv")
    batches = list(delimited.read_delimited(Path("wide.csv"), Reading()))
    assert 4 <= len(batches) <= 9
    read = read_source("wide.csv", Reading()).rows
    np.testing.assert_array_equal(np.column_stack([it.cast(pl.Int64) for it in read.columns.values()]), values)
    assert read.row_numbers.tolist() == list(range(2, 102))


def test_other_formats():
    records = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
    pl.DataFrame(records).write_parquet("table.parquet")
    write("table.csv.gz", gzip.compress(text().encode()))
    write("table.json", json.dumps(records, default=str))
    write("wrapped.json", json.dumps({"count": 12, "rows": records}, default=str))
    write("table.jsonl", "\n".join(json.dumps(record, default=str) for record in records))
    write("parts [a]/1.csv", text(ROWS[:5]))
    write("parts [a]/2.csv", text([row[::-1] for row in ROWS[5:]], [name.upper() for name in HEADER[::-1]]))
    for path in ("table.parquet", "table.csv.gz", "table.json", "wrapped.json", "table.jsonl", "parts [a]/*.csv"):
        assert_clean(path)


def test_a_workbook_with_a_title_and_several_sheets():
    book = openpyxl.Workbook()
    book.active.append(["note"])
    sheet = book.create_sheet("Sales")
    for row in [["Sales"], [], [*HEADER, "tiny"], *([*row, 1.25e-12] for row in ROWS), ["Total", 14448, None, 101]]:
        sheet.append(row)
    book.save("table.xlsx")
    assert_clean("table.xlsx", 'sheet = "sales"')
    assert_clean("table.xlsx", "sheet = 2")
    assert float(read_source("table.xlsx", Reading(sheet=2)).rows.columns["tiny"][0]) == 1.25e-12
    assert "Sheet, Sales" in message("table.xlsx", 'sheet = "other"')


def test_an_encoding_is_named_and_never_guessed():
    path = write("table.csv", text().replace("ã", "a").encode("cp949"))
    assert "encoding =" in message(path)
    assert_clean(path, 'encoding = "cp949"')
    assert_clean(write("wide.csv", text().encode("utf-16")), 'encoding = "utf-16"')
    assert read_source(str(write("a.csv", "name,n\nplain,1\n阔皋,2\n")), Reading()).rows.columns["name"][1] == "阔皋"


def test_ambiguous_dates_and_numbers_stop_until_a_setting_decides():
    early = [[*row[:2], row[2].replace(day=2).strftime("%d/%m/%Y"), row[3]] for row in ROWS]
    assert "row 2, column `day`: `02/01/2024`" in message(write("early.csv", text(early)))
    iso = write("iso.csv", text([[*row[:2], row[2].replace(day=2), row[3]] for row in ROWS]))
    np.testing.assert_array_equal(encoded("early.csv", 'date_format = "%d/%m/%Y"'), encoded(iso))
    marks = write(
        "marks.csv",
        text([[row[0], f"1.{100 + number}", row[2], number] for number, row in enumerate(ROWS)], delimiter=";"),
    )
    assert "decimal =" in message(marks)
    assert compiled(f'data {{ decimal = "," }} {MODEL}', marks).draft.columns["body mass"].low == 1100


@pytest.mark.parametrize("cell", ["approx 3", '"1,5"', "inf"])
def test_a_stray_cell_is_named_with_its_row_and_column(cell):
    path = write("table.csv", text(before="Title\n").replace("1111.5", cell))
    assert f"row 6, column `body mass`: `{cell.strip(chr(34))}` is not a number" in message(path)


@pytest.mark.parametrize("cell", ["n/a", "#DIV/0!", "NA", "", "NaN", "?"])
def test_a_usual_marker_is_missing(cell):
    column = compiled(MODEL, write("table.csv", text().replace("1111.5", cell))).draft.columns["body mass"]
    assert (column.type, column.missing) == ("number", 1)


def test_one_columns_commas_never_make_thousands_of_anothers_points():
    rows = [[f"{number % 3 + 1},{number % 4}", f"3.{100 + number}", row[2], number] for number, row in enumerate(ROWS)]
    assert "`3.100` could have a decimal mark" in message(write("table.csv", text(rows)))


def test_two_digit_years_that_could_come_first():
    assert "date_format" in message(write("table.csv", dates("%y/%m/%d")))
    assert_clean("table.csv", 'date_format = "%y/%m/%d"')


def test_nested_and_binary_parquet_columns():
    path = parquet(o=[{"a": 1.5, "b": "u"}, {"a": 2.5, "b": "v"}], raw=[b"\xc8", b"\xff"], price=[1, 2])
    plan = compiled(MODEL.replace("[city, body_mass, day]", "columns"), path).checked_plan()
    assert [it.columns for it in plan.model.inputs[0].features] == [["o.a"], ["o.b"], ["raw"]]


def test_the_missing_setting_adds_markers():
    path = write("table.csv", text().replace("1111.5", "-999.0").replace("Oslo", "unknown"))
    columns = compiled(f'data {{ missing = [-999, "Unknown"] }} {MODEL}', path).draft.columns
    assert (columns["body mass"].missing, columns["city"].missing) == (1, 4)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "empty"),
        (",".join(HEADER), "no rows"),
        (text()[:-20], "row 13 has 2 fields"),
        (text().replace("Oslo", "Oslo, NO", 2), "row 2 has 5 fields"),
        (text().replace("서울", '"서울', 1), "row 4 has a quote mark"),
        (text(header=["city", "day", "day", "price"]), "2 columns are called `day`"),
        ("1,2,3\n4,5,6\n7,8,9\n", "header_row = none"),
    ],
)
def test_a_broken_table_names_its_cause(content, words):
    assert words in message(write("table.csv", content))


cells = st.text(st.sampled_from("ab 1,;\"\n\t'é"), max_size=6).map(lambda cell: f"x{cell}x")


@given(st.lists(st.lists(cells, min_size=3, max_size=3), min_size=1, max_size=30), st.sampled_from(",;\t"))
def test_whatever_the_csv_module_writes_is_read_back(rows, separator):
    path = write("table.csv", text(rows, ["p", "q", "r"], delimiter=separator))
    table = read_source(str(path), Reading(separator=separator)).rows
    assert [list(row) for row in zip(*table.columns.values(), strict=True)] == rows


def test_a_file_that_never_quotes_may_have_quote_marks_anywhere():
    path = write("table.tsv", 'text\tlabel\n"great" film\t1\na 5" disk\t0\n"unclosed\t1\nlast\t0\n')
    assert read_source(str(path), Reading()).rows.columns["text"].to_list() == [
        '"great" film',
        'a 5" disk',
        '"unclosed',
        "last",
    ]


def test_cells_stored_as_numbers_are_told_from_text_that_looks_the_same():
    book = openpyxl.Workbook()
    for row in [["Body Mass", "n"], [50.125, 1], ["50.125", 5], [True, 2]]:
        book.active.append(row)
    book.save("table.xlsx")
    write("table.json", json.dumps([{"Body Mass": it} for it in (50.125, "50.125", True)]))
    for number, cell in enumerate((50.125, "50.125", True)):
        write(f"parts/{number}.jsonl", json.dumps({"Body Mass": cell}))
    for path in ("table.xlsx", "table.json", "parts/*.jsonl"):
        table = read_source(path, Reading()).rows.needing(["body_mass"]).take(np.array([2, 1, 0]))
        assert table.columns["body_mass"].to_list() == ["true", "50.125", "50.125"]
        assert table.stored_numbers["body_mass"].to_list() == [None, None, 50.125]


def test_rows_that_are_left_out_are_named():
    table = read_source(str(write("table.csv", "a;b\n1;x\na;b\n;\n2;y\n" + ";\n" * 6)), Reading()).rows
    assert table.separator == ";"
    assert table.skipped.notes() == [
        "7 rows left out: the row is empty (rows 4, 6, 7, 8, 9, …)",
        "1 row left out: the row repeats the header (row 3)",
    ]


def test_aligned_columns_may_hold_phrases():
    path = write(
        "a.txt", "   region  qty  price\nFar North   45   8.96\n     East   14  12.57\n     West    7   3.10\n"
    )
    columns = read_source(str(path), Reading()).rows.columns
    assert (columns["region"].to_list(), columns["price"][1]) == (["Far North", "East", "West"], "12.57")


@pytest.mark.parametrize(("total", "rows"), [("35,8.5", 5), ("36,9.5", 6)])
def test_totals_may_stand_first(total, rows):
    path = write("a.csv", f"town,n,x\nTotal,{total}\na,3,0.5\nb,9,2\nc,4,1\nd,12,3.5\ne,7,1.5\n")
    assert len(read_source(str(path), Reading()).rows) == rows
