import csv
import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support import SPECS, mlp, python, write

import mlpspec
from mlpspec.data.sources import delimited
from mlpspec.runs import new_rows

pytestmark = pytest.mark.filterwarnings("ignore:column .* filled in", "ignore:.* left out")
CSV = SPECS / "data/penguins.csv"
TABLE = pl.read_csv(CSV, null_values=dict.fromkeys(pl.read_csv(CSV).columns[2:6], "NA"))
SPECIES = ["Adelie", "Chinstrap", "Gentoo"]


def test_predict_needs_no_tensorflow_and_gives_one_row_for_each(penguins):
    code = """
import sys
from mlpspec.tools.cli import app
app(["predict", *sys.argv[1:], "--out", "out.csv"], standalone_mode=False)
app(["evaluate", *sys.argv[1:]], standalone_mode=False)
print("loaded:", "tensorflow" in sys.modules)
"""
    assert python(code, penguins.path, CSV).endswith("loaded: False\n")
    found = pl.read_csv("out.csv")
    assert found.columns == ["body_mass_g", "species", *(f"species_probability_{name}" for name in SPECIES)]
    assert (found["species"] == TABLE["species"]).mean() > 0.95
    assert (found["body_mass_g"] - TABLE["body_mass_g"]).abs().mean() < 350


def test_the_stored_test_predictions_are_what_predict_gives(penguins):
    stored = penguins.stored_predictions("test")
    again = penguins.predict(CSV)[stored["row"].cast(int) - 2]
    np.testing.assert_allclose(again["body_mass_g"], stored["body_mass_g"].cast(float), rtol=1e-5)


def test_columns_are_matched_by_name_and_nothing_is_fitted_again(penguins):
    other = TABLE[100:103].drop("species", "body_mass_g").with_columns(extra=1)
    other.select(reversed(other.columns)).rename(lambda name: name.upper().replace("_", " ")).write_csv(
        "other.csv", separator=";"
    )
    assert penguins.predict("other.csv").equals(penguins.predict(TABLE[100:103]))
    np.testing.assert_allclose(
        penguins.predict("other.csv")["body_mass_g"], penguins.predict(CSV)["body_mass_g"][100:103], rtol=1e-6
    )


def test_new_categories_and_gaps_are_counted(penguins):
    TABLE[:3].with_columns(
        island=pl.Series(["Mars", "Mars", "Dream"]), bill_depth_mm=pl.Series([None, 17, 1800])
    ).write_csv("new.csv")
    result = mlp("predict", penguins.path, "new.csv")
    assert "column `island`: 2 rows with a category unknown to the model (Mars)" in result.stderr
    assert "column `bill_depth_mm`: 1 value far outside the training range" in result.stderr
    assert "column `bill_depth_mm`: 1 missing value filled in" in result.stderr
    assert pl.read_csv(result.stdout.encode()).null_count().sum_horizontal()[0] == 0


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("a.csv", pl.read_csv),
        ("a.csv.gz", pl.read_csv),
        ("a.parquet", pl.read_parquet),
        ("a.jsonl", pl.read_ndjson),
        ("a.json", pl.read_json),
    ],
)
def test_each_format_in_many_batches(penguins, name, read, monkeypatch):
    whole = penguins.predict(CSV)
    monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS", 4_000)
    monkeypatch.setattr(new_rows, "_BATCH_VALUES", 500)
    assert mlp("predict", penguins.path, CSV, "--out", name, "--keep", "species", "--keep", "Year").exit_code == 0
    found = read(name)
    assert found["species_actual"].to_list() == TABLE["species"].to_list()
    assert found["Year"].cast(int).to_list() == TABLE["year"].to_list()
    np.testing.assert_allclose(found["body_mass_g"], whole["body_mass_g"], rtol=1e-5)
    assert [path.name for path in Path().iterdir()] == [name]


def test_a_failure_leaves_the_old_output_and_the_data_whole(penguins):
    write("out.csv", "old")
    write("bad.csv", CSV.read_text() + "Adelie,Dream,wide,1,2,3,male,2009\n")
    result = mlp("predict", penguins.path, "bad.csv", "--out", "out.csv")
    assert (result.exit_code, Path("out.csv").read_text()) == (1, "old")
    assert "row 346, column `bill_length_mm`: `wide`" in result.stderr
    assert "would be lost" in mlp("predict", penguins.path, "bad.csv", "--out", "bad.csv").stderr
    TABLE.drop("island").write_csv("short.csv")
    assert "no column `island`" in mlp("predict", penguins.path, "short.csv").stderr


def test_reading_settings_can_be_changed(penguins):
    write("wide.csv", CSV.read_text().encode("utf-16"))
    assert "data.encoding" in mlp("predict", penguins.path, "wide.csv").stderr
    assert (
        mlp("predict", penguins.path, "wide.csv", "--set", "data.encoding=utf-16").stdout
        == mlp("predict", penguins.path, CSV).stdout
    )


def test_formulas_stay_text_and_column_names_are_only_names():
    odd = ["^.*$", "*", 'a"; DROP TABLE x; --', "=name"]
    columns = {name: np.arange(20.0) % (3 + index) for index, name in enumerate(odd[:3])}
    pl.DataFrame(columns | {"=name": ["@SUM(A1)", "-5"] * 10, "y": ["=1+1", "+cmd|x"] * 10}).write_csv("a.csv")
    run = mlpspec.compile("model { input x = columns -> auto output y = x -> dense(2, softmax) }", "a.csv").run()
    result = mlp("predict", run.path, "a.csv", "--out", "out.csv", *(f"--keep={name}" for name in odd))
    assert result.exit_code == 0
    assert "column `=name`: an apostrophe was put before 11 cells" in result.stderr
    header, first, second, *_ = csv.reader(Path("out.csv").read_text().splitlines())
    assert header[:5] == [*odd[:3], "'=name", "y"]
    assert (first[3], second[:4]) == ("'@SUM(A1)", ["1.0", "1.0", "1.0", "-5"])
    assert first[4] in ("'=1+1", "'+cmd|x")
    assert set(run.predict("a.csv")["y"]) <= {"=1+1", "+cmd|x"}


def test_evaluate_agrees_with_a_count_by_hand(penguins):
    known = TABLE.filter(pl.col("body_mass_g").is_not_null())
    known.with_columns(species=known["species"].scatter([0, 1], "Gentoo")).write_csv("labelled.csv")
    truth, predicted = pl.read_csv("labelled.csv"), penguins.predict("labelled.csv")
    found = json.loads(mlp("evaluate", penguins.path, "labelled.csv", "--json", "--mistakes", "wrong.csv").stdout)
    pairs = list(zip(truth["species"], predicted["species"], strict=True))
    assert found["confusion"][0]["counts"] == [[pairs.count((true, said)) for said in SPECIES] for true in SPECIES]
    assert (
        found["confusion"][0]["classes"][2]["recall"]
        == pairs.count(("Gentoo", "Gentoo")) / (truth["species"] == "Gentoo").sum()
    )
    assert found["metrics"]["body_mass_g/mae"] == pytest.approx(
        (truth["body_mass_g"] - predicted["body_mass_g"]).abs().mean()
    )
    assert found["baseline"]["species/accuracy"] == (truth["species"] == "Adelie").mean()
    assert abs(found["baseline"]["body_mass_g/r2_score"]) < 0.01
    assert pl.read_csv("wrong.csv")["row"].to_list() == [row for row, (a, b) in enumerate(pairs, 2) if a != b]
    assert "Confusion" in repr(penguins.evaluate(known))


def test_tables_and_arrays_from_python():

    frame = pd.DataFrame(
        {"a": [0.1, None, 0.3, 0.9] * 5, "b": pd.array([1, 2, None, 4] * 5), "y": ["u", "v", None, "v"] * 5}
    )
    run = mlpspec.compile("model { input x = [a, b] -> auto output y = x -> dense(1, sigmoid) }", frame).run()
    assert run.plan.data.rows == {"train": 13, "validation": 2}
    expected = run.predict(frame)
    for same in (pa.Table.from_pandas(frame), pl.from_pandas(frame), frame[["a", "b"]].astype(float).to_numpy()):
        assert run.predict(same).equals(expected)


def test_the_predictor_gives_answers_and_notes_as_data(penguins):
    with warnings.catch_warnings(action="error"):
        found = penguins.predictor.predict(TABLE[:3].with_columns(island=pl.lit("Mars")), "year")
    assert found.notes == ["column `island`: 3 rows with a category unknown to the model (Mars)"]
    np.testing.assert_array_equal(found.outputs["species"], found.table.select("^species_probability_.*$"))
    assert found.table["species"].to_list() == [SPECIES[it] for it in found.outputs["species"].argmax(axis=1)]
