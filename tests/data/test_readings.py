"""Each kind of cell against values worked out by hand, in training and again in a later file."""

import csv
import datetime as dt
from datetime import date
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from support import codes, compiled, parquet, write

import mlpspec
from mlpspec import MlpError
from mlpspec.data.columns.cells import Cells
from mlpspec.data.columns.replay import Replay
from mlpspec.data.sources import delimited, read_batches, read_source
from mlpspec.data.table import Table
from mlpspec.plan import Reading

MODEL = "model { input v = x -> auto output y = v -> dense(1) }"


def cells(values, **settings):
    return Cells(Table.of({"x": pl.Series(values)}, "a.csv", Reading(**settings)))


def read(values, kind, **settings):
    found = cells(values, **settings)
    assert found.decisions("x").type == kind
    return found.typed("x", kind).to_list()


def table(name, **columns):
    with write(name, "").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([list(columns), *zip(*columns.values(), strict=True)])
    return name


def moment(*parts):
    return dt.datetime(*parts, tzinfo=dt.UTC).timestamp()


def replayed(training, later, *typed, suffix="csv"):
    readings = Cells(read_source(str(write("train.csv", training)), Reading()).rows).readings(typed)
    replay = Replay(readings)
    found = replay.cells(read_source(str(write(f"new.{suffix}", later)), Reading()).rows)
    return [found.typed(*it).to_list() for it in typed], replay.notes


@pytest.mark.parametrize(
    ("written", "numbers"),
    [
        (["45,20,000", "1,05,000.5", "950", "₹ 2,00,00,000"], [4_520_000, 105_000.5, 950, 2e7]),
        (["88.5 bhp", "102bhp", "74 BHP", "60"], [88.5, 102, 74, 60]),
        (["1.2 kg", "800 g", "3 kg", "2.5 KG"], [1.2, 0.8, 3, 2.5]),
        (["12,5 m²", "40 m2", "1.200,5 m²"], [12.5, 40, 1200.5]),
        (["950", "12k", "1.5M", "3k"], [950, 12_000, 1.5e6, 3_000]),
        (["$1.2M", "$3M", "$950,000", "$4M"], [1.2e6, 3e6, 950_000, 4e6]),
        (["5 m", "7 m", "6", "9 m"], [5, 7, 6, 9]),
        (["Rs. 5,000", "Rs 700", "INR 80"], [5_000, 700, 80]),
        (["5'11\"", "6' 0\"", "5 ft 2 in"], [71, 72, 62]),
        (["-3.5 °C", "20°C", "7 °C"], [-3.5, 20, 7]),
        (["12%", "(5%)", "0.5 %"], [0.12, -0.05, 0.005]),
        (["20%", "35", "50%", "12"], [0.2, 0.35, 0.5, 0.12]),
        (["20%", "0.35", "50%"], [0.2, 0.35, 0.5]),
        (["1 hour", "2 hours", "30 minutes", "3 hours"], [1, 2, 0.5, 3]),
        (["1 room", "2 rooms", "3 rooms", "4 rooms"], [1, 2, 3, 4]),
        (["60p", "£2.40", "75p", "£1"], [0.6, 2.4, 0.75, 1]),
        ([" $ (425.00)", " $ 1,378.46 ", "2.50-", "–3", "~37", "12.-"], [-425, 1378.46, -2.5, -3, 37, 12]),
        (["13h09", "7h30", "22h00"], [47_340, 27_000, 79_200]),
        ([f"3:{it}" for it in range(10, 30)], list(range(190, 210))),
        (["1 year 6 months", "2 years", "3 years, 3 months"], [47_336_400, 63_115_200, 102_562_200]),
        (["13:45", "00:05:30", "1:15 PM", "12:00 a.m.", "9am"], [49_500, 330, 47_700, 0, 32_400]),
        (
            ["1 days 03:20:00", "0 days 00:00:00.12", "-1 days +23:00:00", "2 days, 0:00:01"],
            [98_400, 0.12, -3_600, 172_801],
        ),
        (["2h 50m", "19h", "45m", "1 hour, 5 minutes"], [10_200, 68_400, 2_700, 3_900]),
        (["PT1H30M", "PT45S", "P1DT2H"], [5_400, 45, 93_600]),
        (["45:30", "1:05:10", "59:59", "28:00"], [2_730, 3_910, 3_599, 1_680]),
        (["120:30", "37:15", "8:00"], [433_800, 134_100, 28_800]),
        ([dt.timedelta(milliseconds=120), dt.timedelta(milliseconds=950)], [0.12, 0.95]),
        ([dt.time(13, 45), dt.time(0, 0, 1)], [49_500, 1]),
    ],
)
def test_a_quantity_is_a_number(written, numbers):
    assert read(written, "number") == pytest.approx(numbers)


@pytest.mark.parametrize(
    "written",
    [
        [f"{row}{seat}" for row in range(1, 9) for seat in "ABCDEF"],
        ["1st", "2nd", "3rd"] * 5,
        ["36 months", "60 months"] * 5,
        ["1", "2", "3+"] * 5,
        ["2011-12", "2012-13", "2013-14"] * 5,
        ["1;2", "2;3"] * 5,
        [f"192.168.{it}.{it + 9}" for it in range(100, 130)],
        [*(f"{250 + it}.{it % 7}" for it in range(60)), "V22", "V27", "E909"],
        [f"{it}/20/2011" for it in range(1, 13)] * 9 + [f"{it}/20/2011 - {it}/28/2011" for it in range(1, 13)],
        [*(f"{250 + it}.{it % 7}" for it in range(60)), *(f"V{it % 10}" for it in range(20))],
    ],
)
def test_codes_and_grades_stay_categories(written):
    assert cells(written).decisions("x").type == "category"


def test_recurring_words_stand_beside_the_number_and_a_lone_one_is_an_error():
    x = [*map(str, range(100, 130)), *["unknown", "Not measured", "Unknown", "not measured", "NA"] * 2]
    result = compiled(f"data {{ validation = none }} {MODEL}", table("a.csv", x=x, y=range(40)))
    encoded = result.dataset.fitted.encode_inputs(result.plan.model, result.dataset.parts["train"])[0].dense()
    assert encoded[29:35, 1:].tolist() == [[0, 0, 0], [1, 0, 1], [1, 1, 0], [1, 0, 1], [1, 1, 0], [1, 0, 0]]
    (found,) = compiled(MODEL, table("a.csv", x=[*x, "abuot 3"], y=range(41))).diagnostics
    assert "row 42, column `x`: `abuot 3` is not a number" in found.message


def test_a_unit_or_currency_that_does_not_convert_is_never_taken_for_the_usual_one():
    mileage = [*(f"{it} kmpl" for it in range(10, 30)), "26 km/kg", "31 km/kg"]
    assert cells(mileage).read("x", "number").words.to_list() == [None] * 20 + ["km/kg"] * 2
    for training, later in (("$5\n$7\n$9", "€7"), ("5 kg\n7 kg\n9 kg", "7 km"), ("5\n7\n9", "7 kg")):
        with pytest.raises(MlpError, match="is not a number"):
            replayed(f"x\n{training}\n", f"x\n{later}\n", ("x", "number"))
    assert replayed("x\n5 kg\n7 kg\n9 kg\n", "x\n500 g\n3\n", ("x", "number"))[0] == [[0.5, 3]]


def test_a_target_that_is_a_word_is_left_out_by_name():
    result = compiled(MODEL, table("a.csv", x=range(32), y=[*range(30), "on request", "on request"]))
    assert result.notes == ["2 rows left out: the target has `on request`, unlike its other numbers (rows 32, 33)"]


@pytest.mark.parametrize(
    "written",
    [
        "Tue, 05 Jan 2021 10:00:00 GMT",
        "Tue, 5 Jan 2021 10:00:00 -0800 (PST)",
        "Tue Jan  5 10:00:00 2021",
        "Tue Jan 05 10:00:00 +0000 2021",
        "05/Jan/2021:10:00:00 +0100",
        "Tuesday, January 5th, 2021 at 10:00 AM",
        "2021-01-05T10:00:00.123+09:00",
    ],
)
def test_dates_as_mail_and_logs_write_them(written):
    assert read([written] * 3, "date") == [moment(2021, 1, 5, 10)] * 3


@pytest.mark.parametrize(
    ("date_format", "written", "expected"),
    [
        ("%Y%m%d%H", "2024013113", moment(2024, 1, 31, 13)),
        ("%Y%m%d%H", 2024013113, moment(2024, 1, 31, 13)),
        ("%d/%m/%Y %H:%M %z", "01/02/2024 10:00 +0900", moment(2024, 2, 1, 10)),
        ("%d/%m/%Y %H:%M:%S.%f", "01/02/2024 10:00:07.25", moment(2024, 2, 1, 10, 0, 7)),
        ("%Y/%j", "2024/060", moment(2024, 2, 29)),
        ("%b-%y", "Mar-21", moment(2021, 3, 1)),
        ("%-d %B %Y %I%p", "5 May 2020 3PM", moment(2020, 5, 5, 15)),
        ("%s", "86400", 86_400),
    ],
)
def test_a_date_format_means_what_it_does_in_python(date_format, written, expected):
    assert read([written] * 3, "date", date_format=date_format) == [expected] * 3


@pytest.mark.parametrize(
    ("date_format", "wrong"),
    [("%d/%m/%Y", "01/02/24"), (None, "2024-02-01 99:99:99"), (None, "2024-02-30"), ("%d/%m/%Y", "13/13/2024")],
)
def test_a_date_that_cannot_be_is_an_error_at_its_row(date_format, wrong):
    with pytest.raises(MlpError, match=f"row 10, column `x`: `{wrong}` is not a date"):
        read(["25/01/2024"] * 9 + [wrong], "date", date_format=date_format)


@pytest.mark.parametrize("date_format", ["%Y-%M-%d", "%d/%m", "%Y %Q", "%Y%"])
def test_a_date_format_that_cannot_work_is_an_error_at_its_line(date_format):
    assert codes(f'data {{ date_format = "{date_format}" }} {MODEL}', table("a.csv", x=[1], y=[1])) == ["bad-date"]


@pytest.mark.parametrize("span", [(-82, -22), (-102, -25), (-20, 8), (-7, 19)])
def test_two_digit_years_get_one_century_that_holds_them_all(span):
    years = [date.today().year + it for it in range(*span)]
    assert read([f"01-Jun-{year % 100:02}" for year in years], "date") == [moment(year, 6, 1) for year in years]
    assert read(["01-Jun-50"] * 3, "date", century_start=2000) == [moment(2050, 6, 1)] * 3


@pytest.mark.parametrize("spelling", ["{} {} {}", "[{}, {}, {}]", "[ {}  {}\n {}]", "({}; {}; {})", "{},{},{}"])
def test_a_list_of_numbers_in_a_cell_is_a_vector(spelling):
    vectors = [[it, -0.5, it * 1.5e-7] for it in range(20)]
    written = [spelling.format(*it) for it in vectors]
    assert read(written, "vector") == vectors
    assert np.isnan(read([*written, None], "vector")[-1]).all()
    with pytest.raises(MlpError, match=r"row 21, .* has 2 values, and the column's rows have 3"):
        read([*written, "1 2"], "vector")


@pytest.mark.parametrize("separator", [",", " "])
def test_colours_are_not_grouped_digits(separator):
    colours = [[100 + it, 255 - it, 200] for it in range(20)]
    assert read([separator.join(map(str, it)) for it in colours], "vector") == colours


@pytest.mark.parametrize(
    ("written", "expected"), [("Jan-22", (2022, 1, 1)), ("1981Q3", (1981, 7, 1)), ("Q4 2020", (2020, 10, 1))]
)
def test_a_month_or_a_quarter_is_its_first_day(written, expected):
    assert read([written] * 3, "date") == [moment(*expected)] * 3


@pytest.mark.parametrize("spelling", ["%d.%m.%y", "%y-%m-%d"])
def test_the_field_that_runs_through_all_days_is_not_the_year(spelling):
    days = [date(2019, 1, 1) + dt.timedelta(it * 7) for it in range(200)]
    assert read([f"{it:{spelling}}" for it in days], "date") == [moment(it.year, it.month, it.day) for it in days]
    with pytest.raises(MlpError, match=f'"{spelling}"'):
        read([f"{it:{spelling}}" for it in days[:3]], "date")


def test_a_later_file_may_count_milliseconds_as_pandas_writes_json():
    later = replayed("day\n2024-05-13\n", '{"day": 1715558400000}\n', ("day", "date"), suffix="jsonl")
    assert later == ([[moment(2024, 5, 13)]], [])


def test_specs_that_read_quantities_as_words_still_compile():
    path = table("a.csv", x=[f"{it} kg" for it in range(30)], v=[f"1 2 {it}" for it in range(30)], y=[1, 5] * 15)
    assert codes("model { input w = [x, v] -> tf_idf output y = w -> dense(1) }", path) == []


GERMAN = "km;liter\n51.494;7,1\n56.125;1,3\n68.013;4,9\n"
BOTH = (("km", "number"), ("liter", "number"))


@pytest.mark.parametrize(
    ("later", "suffix"),
    [
        ("km;liter\n50.000;2\n", "csv"),
        ("km;liter;version\n50.000;2;1.2\n", "csv"),
        ("km\tliter\n50.000\t2\n", "tsv"),
        ('km,liter\n50.000,"2,0"\n', "csv"),
        ('{"km": "50.000", "liter": 2.0}\n', "jsonl"),
        ('{"km": 50000, "liter": "2"}\n', "jsonl"),
    ],
)
def test_the_decimal_mark_of_training_is_replayed(later, suffix):
    assert replayed(GERMAN, later, *BOTH, suffix=suffix) == ([[50_000], [2]], [])


def test_another_convention_is_taken_only_if_it_reads_every_column():
    values, (note,) = replayed(GERMAN, "km,liter\n50.125,2.5\n", *BOTH)
    assert values == [[50.125], [2.5]]
    assert "decimal point, as `2.5` in column `liter` needs" in note
    with pytest.raises(MlpError, match=r"`2\.5` is not a number"):
        replayed(GERMAN, "km;liter\n50,5;2.5\n", *BOTH)
    with pytest.raises(MlpError, match="ambiguous-number"):
        replayed("km;liter\n51494;7\n", "km;liter\n50.000;2\n", *BOTH)


@pytest.mark.parametrize(("early", "works"), [("2", True), ("2.500", False)])
def test_a_late_batch_changes_the_convention_only_if_the_early_ones_mean_the_same(early, works, monkeypatch):
    readings = Cells(read_source(str(write("train.csv", GERMAN)), Reading()).rows).readings(BOTH)
    monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS", 400)
    path, done = write("new.csv", "km,liter\n" + f"7,{early}\n" * 400 + "7,2.5\n"), []
    replay = Replay(readings, lambda: done)
    for batch in read_batches(str(path), Reading()):
        strays = replay.cells(batch).read("liter", "number").strays
        done.append(batch)
    assert len(done) > 2
    assert (not strays) == works


def test_the_order_of_day_and_month_is_replayed():
    day_first, typed = "n,day\n1,13/05/2024\n", ("day", "date")
    assert replayed(day_first, "n,day\n1,03/04/1970\n", typed) == ([[moment(1970, 4, 3)]], [])
    values, (note,) = replayed(day_first, "n,day\n1,03/04/1970\n2,3/14/1970\n", typed)
    assert (values, "month first" in note) == ([[moment(1970, 3, 4), moment(1970, 3, 14)]], True)
    with pytest.raises(MlpError, match="ambiguous-date"):
        replayed("n,day\n1,2024-05-13\n", "n,day\n1,03/04/1970\n", typed)


@pytest.mark.parametrize("later", ["None", "None\n1", "None\n1\n3+"])
def test_whether_a_marker_is_a_category_is_replayed(later):
    assert replayed("k\n" + "None\n1\n2\n3+\n" * 5, f"k\n{later}\n", ("k", "category"))[0][0][0] == "none"
    assert replayed("k\n" + "NA\n1\n2\n" * 5, "k\nNA\n", ("k", "category"))[0] == [[None]]


def test_markers_among_codes_are_two_categories():
    assert read(["007", "07", "NA", "None"], "category") == ["007", "07", "na", "none"]


def test_categories_of_numbers_and_dates_go_by_value():
    typed = (("n", "category"), ("day", "category"))
    training = "n,day\n2.5,2024-05-13\n1000,2024-05-14\n"
    assert replayed(training, 'n,day\n2.50,13 May 2024\n"1,000",14.05.2024\n', *typed) == replayed(
        training, training, *typed
    )
    assert len(set(cells([str(10**18 + it) for it in range(3)]).typed("x", "category"))) == 3


def test_common_spellings_stay_apart_and_a_rare_one_joins_with_a_note():
    x = ["AA"] * 60 + ["Aa"] * 20 + ["aa"] * 2 + ["Oslo"] * 17 + ["OSLO"]
    path = table("a.csv", x=x, y=np.arange(100) + 0.5)
    result = compiled(f"data {{ validation = none }} {MODEL}", path)
    assert result.dataset.fitted.inputs["v"][0].lookup.categories == ["AA", "Aa", "aa", "oslo"]
    assert result.notes == ["column `x`: 1 cell read in a commoner spelling: `OSLO` as `Oslo`"]
    for setting, width in (("merge", 2), ("keep", 5)):
        assert (
            compiled(f"data {{ validation = none spellings = {setting} }} {MODEL}", path).plan.model.inputs[0].width
            == width
        )


@pytest.mark.parametrize(
    ("setting", "labels"), [("", None), ("spellings = keep", ["A", "a", "B", "b"]), ("spellings = merge", ["a", "b"])]
)
def test_common_spellings_in_a_target_need_the_setting(setting, labels):
    path = table("a.csv", x=np.arange(40) / 40, y=list("aAbBaAbBab" * 4))
    result = compiled(
        f"data {{ validation = none {setting} }} model {{ input x output y = x -> dense(softmax) }}", path
    )
    assert (result.plan and result.plan.model.outputs[0].classes) == labels
    assert [it.code for it in result.diagnostics] == ([] if labels else ["ambiguous-label"])


@pytest.mark.parametrize("labels", [["1", "10", "100", "1,000", "10,000"], ["1", "2", "none"], ["0.5", "1.50", "2"]])
def test_labels_keep_their_spelling_and_go_in_order_of_size(labels):
    path = table("a.csv", x=np.arange(len(labels) * 8) / 40, y=labels[::-1] * 8)
    assert compiled("model { input x output y = x -> dense(softmax) }", path).plan.model.outputs[0].classes == labels


def test_a_column_never_stands_in_for_its_lookalike():
    path = table("a.csv", q11=np.arange(9) / 9, y=range(9))
    assert codes("model { input x = [q1_1, q11] output y = x -> dense(1) }", path) == ["unknown-column"]


def test_the_summary_shows_each_reading():
    path = write("a.csv", "x;day;y\n" + "".join(f"{it},5 kg;{it + 1:02}/06/85;{it}\n" for it in range(20)))
    summary = mlpspec.compile(MODEL.replace("x ->", "[x, day] ->"), path).summary()
    assert "number (unit `kg`, decimal comma)" in summary
    assert "date (day first, years from" in summary


STORED = {
    "decimal": [Decimal(it) / 4 for it in range(8)],
    "flag": [it % 2 == 0 for it in range(8)],
    "moment": [dt.datetime(2020, 1, 1, it, tzinfo=dt.UTC) for it in range(8)],
    "duration": [dt.timedelta(seconds=it / 4) for it in range(8)],
    "bytes": [bytes([it % 3]) for it in range(8)],
    "vector": [[it / 2, 1.5] for it in range(8)],
    "tags": [["a", "b"][: 1 + it % 2] for it in range(8)],
}


@pytest.mark.parametrize("kind", STORED)
def test_a_stored_type_in_any_role_compiles_or_gets_a_diagnostic(kind):
    path = parquet(c=[*STORED[kind], None], x=np.arange(9) / 9, y=np.arange(9) % 4 / 4)
    assert compiled(MODEL.replace("x ->", "c ->"), path).plan
    as_target = codes("data { validation = none } model { input x output c = x -> dense(softmax) }", path)
    assert as_target == (["target-out-of-range"] if kind == "vector" else [])
    assert codes(f"data {{ group = c }} {MODEL}", path) == (["column-type"] if kind == "vector" else [])
