import json

import numpy as np
import polars as pl
import pytest
from support import REAL_DATA, SPECS, compiled, mlp, needs_real_data, write

import mlpspec


def init(data, *options):
    result = mlp("init", data, *options)
    assert (result.exit_code, result.stderr) == (0, "")
    compilation = compiled(result.stdout)
    assert compilation.diagnostics == []
    return result.stdout, compilation.plan


def read_columns(plan):
    return {name for declared in plan.model.inputs for feature in declared.features for name in feature.columns}


@pytest.fixture
def orders():
    random, rows = np.random.default_rng(0), 600
    left = random.choice(["stayed", "left"], rows)
    table = {
        "Order ID": random.permutation(rows) + 5000,
        "token": [f"k{number:x}z" for number in random.permutation(rows)],
        "customer_id": random.integers(0, 150, rows),
        "when": np.datetime64("2024-01-01") + np.arange(rows) // 2,
        "weight": random.normal(70, 9, rows),
        "cents": random.integers(0, 10**7, rows),
        "town": [f"town {number}" for number in random.integers(0, 60, rows)],
        "comment": [" ".join(random.choice(list("abcdefghij"), 6)) for _ in range(rows)],
        "country": ["SE"] * rows,
        "status": np.where(left == "left", 7.5, 2.5),
        "secret": random.normal(size=rows),
        "left": left,
    }
    pl.DataFrame(table).write_csv("orders.csv")
    return "orders.csv"


def test_each_column_gets_its_role_and_the_spec_says_why(orders):
    text, plan = init(orders, "--target", "Left", "--exclude", "secret")
    assert read_columns(plan) == {"when", "weight", "cents", "town", "comment"}
    assert (plan.data.group, plan.data.order, plan.data.validation.kind) == ("customer_id", "when", "last")
    for said in ("an id: Order ID, token", "gives the target away: status", "every row: country", "not yet known"):
        assert said in text
    assert "embedding" in text
    assert "tf_idf" in text


def test_several_targets(orders):
    _, plan = init(orders, "--target", "left", "--target", "weight")
    assert [output.task for output in plan.model.outputs] == ["yes_no", "numbers"]


def test_out_makes_the_path_relative_and_never_overwrites(orders):
    write("specs/keep.mlp", "mine")
    assert mlp("init", orders, "--target", "left", "--out", "specs/keep.mlp").exit_code == 1
    assert mlp("init", orders, "--target", "left", "--out", "specs/new.mlp").exit_code == 0
    assert mlpspec.compile("specs/new.mlp").warnings == []


def test_a_marker_among_the_labels_is_missing():
    _, plan = init(SPECS / "data/penguins.csv", "--target", "sex")
    assert plan.model.outputs[0].classes == ["male", "female"]


def test_reading_settings_go_into_the_spec():
    write("a.csv", (SPECS / "data/penguins.csv").read_text().encode("utf-16"))
    assert init("a.csv", "--target", "species", "--set", "data.encoding=utf-16")[1].data.reading.encoding == "utf-16"


@pytest.mark.parametrize(
    ("target", "words"),
    [("lfet", "no column `lfet`"), ("country", "nothing to predict"), ("token", "neither classes nor")],
)
def test_a_target_that_cannot_be_predicted(orders, target, words):
    result = mlp("init", orders, "--target", target)
    assert (result.exit_code, result.stdout) == (1, "")
    assert words in result.stderr


@needs_real_data
@pytest.mark.parametrize(
    ("table", "target", "metric", "at_least"),
    [
        ("penguins.csv", "species", "accuracy", 0.9),
        ("penguins-raw.csv", "Species", "accuracy", 0.9),
        ("imdb_reviews.parquet", "label", "accuracy", 0.87),
        ("flights.parquet", "arr_delay", "r2_score", 0.85),
    ],
)
def test_init_then_run_on_real_tables(table, target, metric, at_least):
    text, _ = init(REAL_DATA / table, "--target", target)
    assert mlpspec.compile(text).run().metrics["validation"][metric] >= at_least


@needs_real_data
@pytest.mark.parametrize(("table", "target", "error"), [("credit_data", "Status", 0.213), ("diamonds", "price", 541)])
def test_the_defaults_are_no_worse_than_realmlp(table, target, error):
    text, _ = init(REAL_DATA / f"{table}.train.csv", "--target", target)
    run = mlpspec.compile(text).run()
    metrics = json.loads(mlp("evaluate", run.path, REAL_DATA / f"{table}.test.csv", "--json").stdout)["metrics"]
    assert (metrics["rmse"] if "rmse" in metrics else 1 - metrics["accuracy"]) <= error
