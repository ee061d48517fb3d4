import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import REAL_DATA, SPECS, compiled, mlp, needs_real_data, real_sample, write

import mlpspec


def init(data, *options):
    result = mlp("init", data, *options)
    assert result.exit_code == 0, result.stderr
    assert all(line.startswith("note: ") for line in result.stderr.splitlines())
    compilation = compiled(result.stdout)
    assert compilation.diagnostics == []
    return result.stdout + result.stderr, compilation.plan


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
    assert (plan.data.group, plan.data.order, plan.data.validation.kind) == ("customer_id", "when", "folds")
    for said in ("an id: Order ID, token", "a copy of the target: status", "every row: country", "not yet known"):
        assert said in text
    assert "note: left out, an id: `Order ID`, `token`. --include COLUMN keeps one" in text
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


def table_of(**columns):
    pl.DataFrame(columns).write_csv("a.csv")
    return "a.csv"


RANDOM = np.random.default_rng(1)
NOISE, SIGNAL = RANDOM.normal(size=(2, 600)).round(3)


def test_include_keeps_what_would_be_left_out(orders):
    _, plan = init(orders, "--target", "left", "--include", "status", "--include", "order_id")
    assert {"status", "Order ID"} <= read_columns(plan)


def test_ids_are_told_by_their_values():
    sizes = np.exp(SIGNAL + 12).astype(int)
    columns = {
        "Order": np.arange(1, 601),
        "PID": 526_000_000 + 10 * np.sort(RANDOM.choice(3_000, 600, replace=False)),
        "p": RANDOM.integers(10**8, 10**9, 600),
        "population": sizes,
        "air_quality_index": (100 + 40 * NOISE).astype(int),
        "id": (500 + 100 * NOISE + 100 * SIGNAL).astype(int),
    }
    _, plan = init(table_of(**columns, y=SIGNAL + NOISE + RANDOM.normal(0, 0.3, 600)), "--target", "y")
    assert (read_columns(plan), plan.data.group) == ({"population", "air_quality_index", "id"}, None)


def test_a_counter_stays_only_if_a_quantity_follows_it():
    rising = np.arange(1, 601)
    assert "dose" in read_columns(init(table_of(dose=rising, x=SIGNAL, y=rising + 30 * NOISE), "--target", "y")[1])
    for y in (NOISE, rising > 300):
        assert read_columns(init(table_of(dose=rising, x=SIGNAL, y=y), "--target", "y")[1]) == {"x"}


def test_numbers_can_be_taken_as_joined_labels():
    path = table_of(x=NOISE, y=["1,3", "2", "3,4", "1"] * 150)
    assert init(path, "--target", "y", "--task", "labels")[1].model.outputs[0].tags == ["1", "2", "3", "4"]


def test_dates_that_are_written_as_numbers():
    days = RANDOM.integers(0, 900, 600)
    compact = [int(str(np.datetime64("2020-01-01") + it).replace("-", "")) for it in days]
    text, _ = init(table_of(c=compact, sale_date=44_000 + days, wage=44_000 + days, y=NOISE), "--target", "y")
    assert "[c, sale_date] -> date_parts" in text


def test_a_strong_predictor_stays_and_a_copy_goes():
    kind = RANDOM.integers(0, 2, 600)
    columns = {"petal": 4 * kind + NOISE / 3, "spelled": np.array(["s", "l"])[kind], "noise": SIGNAL}
    text, plan = init(
        table_of(**columns, left_on=[it or None for it in (kind * (9 + NOISE)).tolist()], y=kind), "--target", "y"
    )
    assert read_columns(plan) == {"petal", "noise"}
    assert "settle the target: `petal`" in text
    y = np.exp(SIGNAL)
    _, plan = init(table_of(log=SIGNAL, cents=(100 * y).round(), close=y + NOISE / 100, y=y), "--target", "y")
    assert read_columns(plan) == {"close"}


@pytest.mark.parametrize("names", [("user_id", "item_id"), ("u", "i")])
def test_ids_that_repeat_often_are_embedded(names):
    users, items = RANDOM.integers(0, 40, (2, 600))
    text, plan = init(
        table_of(**dict(zip(names, (users, items), strict=True)), y=NOISE[users] + SIGNAL[items]), "--target", "y"
    )
    assert f"[{', '.join(names)}] -> ordinal" in text
    assert plan.data.group is None


def test_an_id_that_fixes_the_target_is_a_group():
    patients = np.arange(600) // 20
    _, plan = init(table_of(patient_id=patients, x=NOISE, y=SIGNAL[patients] > 0), "--target", "y")
    assert (read_columns(plan), plan.data.group) == ({"x"}, "patient_id")


def test_with_no_column_left_the_error_names_the_way_out():
    path = table_of(k=[f"k{it}z" for it in range(600)], y=NOISE)
    assert "--include COLUMN" in mlp("init", path, "--target", "y").stderr
    assert read_columns(init(path, "--target", "y", "--include", "k")[1]) == {"k"}


LEVELS = np.arange(600) % 15
TAGS = ["|".join(tag for bit, tag in enumerate("abcd") if (1 + it) >> bit & 1) for it in LEVELS]


@pytest.mark.parametrize(
    ("x", "y", "option", "task", "width"),
    [
        (SIGNAL[LEVELS] + NOISE / 9, LEVELS, None, "classes", 15),
        (SIGNAL[LEVELS] + NOISE / 9, LEVELS, "number", "numbers", 1),
        (SIGNAL[LEVELS % 5] + NOISE / 9, np.array([1, 2, 4, 12, 17])[LEVELS % 5], None, "classes", 5),
        (SIGNAL + NOISE, (25 + 5 * SIGNAL).astype(int), None, "numbers", 1),
        (SIGNAL, RANDOM.poisson(np.exp(SIGNAL / 2)), None, "numbers", 1),
        (SIGNAL + NOISE, np.clip(SIGNAL * 2, -3, 3).astype(int) + 9, "classes", "classes", 7),
        (NOISE, TAGS, None, "yes_no", 4),
        (NOISE, TAGS, "classes", "classes", 15),
        (NOISE, [f"{town}, {land}" for town in "abc" for land in "xy"] * 100, None, "classes", 6),
    ],
)
def test_the_task_is_guessed_from_values_and_can_be_overruled(x, y, option, task, width):
    text, plan = init(table_of(x=x, class_size=y), "--target", "class_size", *(["--task", option] if option else []))
    assert (plan.model.outputs[0].task, plan.model.outputs[0].width) == (task, width)
    assert ("--task" in text) == (option is None and width != 6)


@pytest.mark.parametrize(("y", "task"), [(np.eye(3)[LEVELS % 3], "classes"), (np.eye(15)[LEVELS][:, :3], "yes_no")])
def test_rows_of_zeros_and_ones_are_labels(y, task):
    np.savez("a.npz", x=NOISE, y=y)
    assert init("a.npz", "--target", "y")[1].model.outputs[0].task == task


def test_na_is_a_class_beside_codes_and_init_asks_where_it_could_be_either():
    assert init(table_of(x=NOISE, y=["NA", "EU", "APAC"] * 200), "--target", "y")[1].model.outputs[0].width == 3
    path = table_of(x=NOISE, y=["NA", "Europe", "Asia"] * 200)
    assert "ambiguous-label" in mlp("init", path, "--target", "y").stderr
    for answer, labels in (("[]", 3), ('["NA"]', 2)):
        assert len(init(path, "--target", "y", "--set", f"data.missing={answer}")[1].model.outputs[0].classes) == labels


@settings(max_examples=25)
@given(
    st.integers(2, 45),
    st.sampled_from(["y", "hidden", "width", "numbers", "rate", "measures", "layer", "waves", "a b"]),
    st.sampled_from(
        [lambda it: it % 2, lambda it: it**2 / 7, lambda it: "rare" if it == 1 else ["a", "b", None][it % 3]]
    ),
)
def test_it_never_fails_on_its_own_spec(rows, target, value):
    columns = {"drop": NOISE[:rows], "decay": SIGNAL[:rows], "codes": NOISE[-rows:], "user": np.arange(rows) // 2}
    days = np.datetime64("2024-01-01") + np.arange(rows)
    init(table_of(**columns, day=days, **{target: [value(it) for it in range(rows)]}), "--target", target)


def test_a_table_is_bagged_for_fewer_epochs_the_wider_it_is():
    def train_plan(width):
        numbers = np.random.default_rng(0).normal(size=(width + 1, 3_000))
        plan = init(table_of(**{f"x{at}": it for at, it in enumerate(numbers)}), "--target", "x0")[1]
        assert plan.data.bagged
        return plan.train

    narrow, wide = train_plan(3), train_plan(20)
    assert narrow.members == wide.members == 8
    assert narrow.epochs > 2 * wide.epochs


def test_a_very_long_table_sets_one_part_aside():
    x, y = np.random.default_rng(0).normal(size=(2, 100_000))
    assert init(table_of(x=x, y=y), "--target", "y")[1].data.rows == {"train": 95_000, "validation": 5_000}


def test_a_file_with_no_header():
    write("a.csv", "".join(f"{a},{b},{int(a > 0)}\n" for a, b in zip(NOISE, SIGNAL, strict=True)))
    text, plan = init("a.csv", "--target", "column_3")
    assert ("header_row = none" in text, plan.data.rows["train"]) == (True, 600)
    assert "no header" in mlp("init", "a.csv", "--target", "y").stderr


def test_a_frame_from_python(orders):
    frame = pl.read_csv(orders)
    with pytest.warns(UserWarning) as notes:
        text = mlpspec.init(frame, "left", exclude="secret")
    assert "left out, as you asked: `secret`" in [str(it.message) for it in notes]
    assert read_columns(mlpspec.compile(text, frame).plan) == {"when", "weight", "cents", "town", "comment"}


@needs_real_data
@pytest.mark.parametrize(
    ("table", "rows", "target", "metric", "at_least"),
    [
        ("penguins.csv", None, "species", "accuracy", 0.9),
        ("penguins-raw.csv", None, "Species", "accuracy", 0.9),
        ("imdb_reviews.parquet", 2000, "label", "accuracy", 0.75),
        ("flights.parquet", 5000, "arr_delay", "r2_score", 0.7),
    ],
)
def test_init_then_run_on_real_tables(table, rows, target, metric, at_least):
    """benchmarks/thresholds.py has the thresholds for the whole of the large tables."""
    text = mlp("init", real_sample(table, rows) if rows else REAL_DATA / table, "--target", target).stdout
    assert compiled(text).diagnostics == []
    run = mlpspec.compile(text, set={"train.epochs": 10 if rows else 30}).run()
    assert run.metrics["validation"][metric] >= at_least


@needs_real_data
@pytest.mark.parametrize(("table", "target", "error"), [("credit_data", "Status", 0.25), ("diamonds", "price", 1000)])
def test_the_defaults_learn_from_a_sample_what_holds_for_the_test_file(table, target, error):
    """Guessing errs by 0.28 and by 4,000. benchmarks/thresholds.py holds the whole tables to RealMLP's errors."""
    text = mlp("init", real_sample(f"{table}.train.csv", 2000), "--target", target).stdout
    assert compiled(text).diagnostics == []
    run = mlpspec.compile(text, set={"train.epochs": 10}).run()
    metrics = json.loads(mlp("evaluate", run.path, REAL_DATA / f"{table}.test.csv", "--json").stdout)["metrics"]
    assert (metrics["rmse"] if "rmse" in metrics else 1 - metrics["accuracy"]) <= error
