"""What a run stored of its table decides how later rows are read."""

import numpy as np
import polars as pl
import pytest
from support import compiled, mlp, write

import mlpspec
from mlpspec.common.progress import Progress
from mlpspec.runs.interface import Interface
from mlpspec.runs.new_rows import NewRows

RANDOM = np.random.default_rng(0)
WIDTH, HEIGHT = RANDOM.uniform(1, 9, (2, 40)).round(2)


def trained(columns="columns", path="a.csv"):
    text = f"data {{ validation = none }} model {{ input v = {columns} -> auto output y = v -> dense(1) }}"
    result = compiled(text, path)
    return Interface.of(result.checked_plan(), result.dataset.fitted)


def notes(interface, data):
    new = NewRows(interface.model, interface.encoders, data, interface.reading, Progress())
    assert sum(map(len, new.batches()))
    return new.notes()


def test_a_bare_array_has_the_training_tables_order():
    frame = pl.DataFrame({"width": WIDTH, "y": WIDTH + HEIGHT, "height": HEIGHT})
    frame.write_csv("a.csv")
    np.testing.assert_array_equal(trained().encode(frame.drop("y").to_numpy())["v"], trained().encode(frame)["v"])


@pytest.mark.parametrize("columns", ["columns", "q1_1"])
def test_a_missing_column_never_borrows_its_lookalike(columns):
    pl.DataFrame({"q1_1": WIDTH, "q11": HEIGHT, "y": WIDTH + HEIGHT}).write_csv("a.csv")
    assert len(trained(columns).encode({"Q1 1": [1], "q11": [2]})["v"]) == 1
    with pytest.raises(mlpspec.MlpError, match="no column `q1_1`"):
        trained(columns).encode({"q11": [1]})


def test_rows_with_no_header_may_lack_the_target_but_never_shift():
    pl.DataFrame({"y": WIDTH + HEIGHT, "w": WIDTH, "h": HEIGHT}).write_csv("a.csv", include_header=False)
    result = compiled("model { input v = columns -> auto output y(target = column_1) = v -> dense(1) }", "a.csv")
    interface = Interface.of(result.checked_plan(), result.dataset.fitted)
    expected = interface.encode("a.csv")["v"][:1]
    np.testing.assert_array_equal(interface.encode(write("new.csv", f"{WIDTH[0]},{HEIGHT[0]}\n"))["v"], expected)
    with pytest.raises(mlpspec.MlpError, match="bad-header"):
        interface.encode(write("new.csv", "1,2,3,4\n"))


def test_notes_are_for_what_is_new_since_training():
    towns = [None, "Oslo", "Oslo", "Rome"] * 10
    pl.DataFrame({"town": towns, "gaps": [None, *WIDTH[1:]], "full": HEIGHT, "y": WIDTH}).write_csv("a.csv")
    assert notes(trained(), "a.csv") == []
    assert notes(trained(), {"town": [None, "Bern"], "gaps": [None, 1], "full": [None, 2]}) == [
        "column `full`: 1 missing value filled in",
        "column `town`: 1 row with a category unknown to the model (Bern)",
    ]


def test_check_and_run_say_what_was_left_out_and_joined_tags_come_back_joined():
    x = RANDOM.normal(size=(200, 3)).round(2)
    tags = ["|".join(tag for tag, it in zip(("Red", "big", "soft"), row, strict=True) if it > 0) for row in x]
    pl.DataFrame({"a": x[:, 0], "b": x[:, 1], "c": x[:, 2], "spare": 1, "tags": tags}).write_csv("a.csv")
    model = "model { input x = [a, b, c] output tags = x -> dense(sigmoid) }"
    write("a.mlp", f'data {{ source = "a.csv" }} {model} train {{ epochs = 30 optimizer = adam(0.3) }}')
    for command in (["check", "a.mlp"], ["run", "a.mlp", "--out", "run"]):
        said = mlp(*command).stderr
        assert f"note: {tags.count('')} rows left out: the target is missing" in said
        assert "note: 1 column left out, which no input of the spec reads: `spare`" in said
    run = mlpspec.load("run")
    found = run.predict({"a": [2, -2], "b": [-2, 2], "c": [2, -2]})
    assert found.select("tags", "tags_Red", "tags_big").rows() == [("Red|soft", 1, 0), ("big", 0, 1)]
    with pytest.warns(UserWarning, match="sweet"):
        scored = run.evaluate({"a": [2, -2], "b": [-2, 2], "c": [2, -2], "tags": ["soft|red", "big|sweet"]})
    assert scored.rows == 2


@pytest.mark.parametrize(("others", "same"), [(["Grvl", "Pave"], True), (["EU", "APAC"], False)])
def test_a_gap_that_pandas_made_of_na_is_that_category_unless_na_is_a_code(others, same):
    pl.DataFrame({"alley": [*others, "NA", "NA"] * 10, "y": WIDTH}).write_csv("a.csv")
    written, gap = trained().encode({"alley": ["NA", None]})["v"].tolist()
    assert (written == gap) == same
