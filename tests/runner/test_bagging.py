import ast
import json
import re
from collections import defaultdict

import keras
import numpy as np
import polars as pl
import pytest
from forked import python_with_keras
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from sklearn.metrics import mean_absolute_error
from support import codes, compiled, mlp, parquet, write

import mlpspec
from mlpspec.backends.native.engine import NativeEngine
from mlpspec.data.splits.assignment import trains_on
from mlpspec.training import execute

ROWS = 240
MODEL = "model { input x output y(scale_target = false) = x -> dense(16, relu) -> dropout(0.2) -> dense(1) }"


def spec(data="", train="epochs = 4", model=MODEL):
    return f"data {{ validation = folds {data} }} {model} train {{ members = 4 optimizer = adam(0.03) {train} }}"


@pytest.fixture
def table():
    random = np.random.default_rng(0)
    x = random.normal(size=(ROWS, 6))
    columns = {"x": x, "y": x[:, 0] + random.normal(size=ROWS), "day": random.permutation(ROWS)}
    return pl.DataFrame(columns | {"shop": random.integers(0, 40, ROWS)})


def out_of_fold(run):
    return pl.read_csv(run.path / "validation_predictions.csv")


def member_weights(run, member):
    model = keras.saving.load_model(run.path / "model.keras")
    return [weight for layer in model.layers if f"member{member}__" in layer.name for weight in layer.get_weights()]


@pytest.mark.parametrize("data", ["", "group = shop", "order = day", "group = shop order = day"])
def test_no_row_is_predicted_by_a_member_that_trained_on_it_or_its_group(table, monkeypatch, data):
    trained, predicted = defaultdict(set), defaultdict(set)
    for method, seen in (("pack_for_training", trained), ("pack_for_scoring", predicted)):

        def watched(engine, examples, rows, pack=getattr(NativeEngine, method), seen=seen):  # noqa: B008
            seen[engine].update(examples.row_numbers[rows] - 1)
            return pack(engine, examples, rows)

        monkeypatch.setattr(NativeEngine, method, watched)
    run = mlpspec.compile(spec(data), table).run(quiet=True)
    shops, days = table["shop"].to_numpy(), table["day"].to_numpy()
    assert len(trained) == 4
    for member, rows in trained.items():
        rows, fold = list(rows), list(predicted[member])
        assert fold and not set(rows) & set(fold)
        if "group" in data:
            assert not set(shops[rows]) & set(shops[fold])
        if data == "order = day":
            assert sorted(days[rows]) == list(range(days[fold].min()))
    folded = sorted(row for member in trained for row in predicted[member])
    assert folded == sorted(out_of_fold(run)["row"] - 1)
    if "order" not in data:
        assert folded == sorted(set.union(*trained.values())) == list(range(ROWS))
    elif "group" not in data:
        assert sorted(days[folded]) == list(range(ROWS * 3 // 4, ROWS))


def test_the_targets_of_a_fold_have_no_effect_on_its_predictions(table):
    folds = compiled(spec(), parquet(**table.to_dict())).dataset.folds["train"]
    changed = table.with_columns(y=np.where(folds == 2, 9.0, table["y"]))
    before, after = (
        out_of_fold(mlpspec.compile(spec(), it).run(quiet=True))["y"].to_numpy() for it in (table, changed)
    )
    np.testing.assert_array_equal(before == after, folds == 2)


def test_what_the_members_learn_by_heart_does_not_reach_the_validation_scores():
    """Each shop has a label by chance, and only its number tells it."""
    shops = np.arange(400) // 4
    table = pl.DataFrame({"shop": shops, "y": np.random.default_rng(0).permutation(100)[shops] % 2})
    model = "model { input shop = shop -> one_hot output y = shop -> dense(1, sigmoid) }"
    metrics = mlpspec.compile(spec("group = shop", "epochs = 20", model), table).run(quiet=True).metrics
    assert metrics["train"]["accuracy"] > 0.95
    assert metrics["validation"]["accuracy"] < 0.65


def test_each_member_keeps_its_own_best_epoch_and_the_model_is_their_average(table):
    run = mlpspec.compile(spec(train="epochs = 30 patience = 3"), table).run(quiet=True)
    kept = run.manifest.best_epochs
    assert len(set(kept)) > 1 and len(run.history) == max(kept) + 3
    for member in (kept.index(min(kept)), kept.index(max(kept))):
        shorter = mlpspec.compile(spec(train=f"epochs = {kept[member]}"), table).run(quiet=True)
        for ours, theirs in zip(member_weights(run, member + 1), member_weights(shorter, member + 1), strict=True):
            np.testing.assert_array_equal(ours, theirs)
    x, answers = table["x"].to_numpy(), []
    for member in range(1, 5):
        kernel, bias, last_kernel, last_bias = member_weights(run, member)
        answers.append((np.maximum(x @ kernel + bias, 0) @ last_kernel + last_bias)[:, 0])
    np.testing.assert_allclose(run.predict(table)["y"], np.mean(answers, axis=0), atol=1e-5)
    folds = compiled(spec(), parquet(**table.to_dict())).dataset.folds["train"]
    own = np.choose(folds, answers)
    np.testing.assert_allclose(out_of_fold(run)["y"], own, atol=1e-5)
    assert run.metrics["validation"]["mae"] == pytest.approx(mean_absolute_error(table["y"], own), rel=1e-5)
    assert f"own best epoch, from {min(kept)} to {max(kept)}" in (run.path / "report.html").read_text()


@pytest.mark.parametrize(("engine", "data"), [("native", ""), ("tensorflow", "order = day")])
def test_each_member_trains_as_fit_does_in_the_exported_program(table, engine, data):
    text = spec(data, "epochs = 6 patience = 1 shuffle = false").replace("members = 4", "members = 2")
    run = mlpspec.compile(text, parquet(**table.to_dict())).run(quiet=True, engine=engine)
    mlpspec.export(run, "python", "train.py")
    printed = python_with_keras("import runpy; runpy.run_path('train.py')")
    scores = {part: ast.literal_eval(it) for part, it in re.findall(r"^(fold \d|train) (\{.*\})$", printed, re.M)}
    assert scores["train"]["loss"] == pytest.approx(run.metrics["train"]["loss"], rel=1e-4)
    folds = np.mean([scores[f"fold {number}"]["loss"] for number in (1, 2)])
    assert folds == pytest.approx(run.metrics["validation"]["loss"], rel=1e-4)


def test_a_run_that_is_stopped_anywhere_resumes_exactly(table, monkeypatch):
    def outcome(run):
        history = [record | {"seconds": 0} for record in run.history]
        return (run.path / "model.onnx").read_bytes(), history, run.metrics, run.manifest.best_epochs

    text = spec(train="epochs = 9 patience = 2 batch_size = 16").replace("members = 4", "members = 9")
    write("a.mlp", text.replace("adam(0.03)", "adam(0.03, use_ema = true, ema_momentum = 0.5)"))
    data = parquet(**table.to_dict())
    whole = mlpspec.compile("a.mlp", data).run(quiet=True)
    save = execute.write_checkpoint

    def save_and_stop(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(execute, "write_checkpoint", save_and_stop)
        patch.setattr(execute, "CHECKPOINT_SECONDS", 0)
        patch.setattr("mlpspec.backends.slices._SLICE_SECONDS", 0.00002)
        with pytest.raises(KeyboardInterrupt):
            mlpspec.compile("a.mlp", data).run("stopped", quiet=True)
        for _ in range(14):
            with pytest.raises(KeyboardInterrupt):
                mlpspec.resume("stopped", quiet=True)
    with np.load("stopped/checkpoint.npz") as checkpoint:
        states = json.loads(checkpoint["state"].tobytes())
    assert len({(len(it["history"]), it["rows_done"]) for it in states}) > 1
    resumed = mlpspec.resume("stopped", quiet=True)
    assert (outcome(resumed)[0], resumed.metrics) == (outcome(whole)[0], whole.metrics)
    for ours, theirs in zip(outcome(resumed)[1], outcome(whole)[1], strict=True):
        assert ours == pytest.approx(theirs)


def test_a_search_scores_every_row_and_cross_validation_bags_inside_each_fold(table):
    text = f"let rate = 0.03 {spec().replace('0.03', 'rate')} tune {{ rate = log_uniform(0.001, 0.1) }}"
    search = mlpspec.tune(write("a.mlp", text), trials=3, data=parquet(**table.to_dict()), quiet=True)
    assert search.run.plan.data.rows["validation"] == ROWS
    assert search.ranking.trials[0].score == pytest.approx(search.run.metrics["validation"]["loss"], rel=1e-5)
    assert mlp("run", "a.mlp", "--data", "table.parquet", "--folds", 3, "--out", "run").exit_code == 0
    assert pl.read_csv("run/out_of_fold_predictions.csv")["row"].to_list() == list(range(1, ROWS + 1))


@settings(max_examples=40)
@given(st.lists(st.integers(0, 30), min_size=12, max_size=80), st.integers(2, 6), st.booleans())
def test_any_table_is_folded_whole_or_refused(shops, members, in_order):
    data = parquet(x=np.arange(len(shops)) / 7, y=np.arange(len(shops)) % 5 / 3, shop=shops, day=range(len(shops)))
    text = spec(f"group = shop {'order = day' * in_order}").replace("members = 4", f"members = {members}")
    result = compiled(text, data)
    assert {it.code for it in result.diagnostics if it.severity == "error"} <= {"cannot-bag"}
    assume(result.plan)
    parts, folds, shops = result.dataset.parts, result.dataset.folds, np.array(shops)
    trained = [parts["train"].indices[trains_on(folds["train"], it, result.plan.data)] for it in range(members)]
    for member, rows in enumerate(trained):
        fold = parts["validation"].indices[folds["validation"] == member]
        assert len(rows) and len(fold) and not set(shops[rows]) & set(shops[fold])
    assert set(np.concatenate(trained)) == set(parts["train"].indices)
    assert result.plan.data.member_rows == max(map(len, trained))


def test_each_fold_has_its_share_of_each_class_and_copies_stay_in_one():
    x = np.random.default_rng(0).normal(size=120)
    model = "model { input x output y = x -> dense(3, softmax) }"
    folds = compiled(spec(model=model), parquet(x=x, y=np.repeat(list("abc"), [80, 32, 8]))).dataset.folds["train"]
    assert [np.bincount(it).tolist() for it in np.split(folds, [80, 112])] == [[20] * 4, [8] * 4, [2] * 4]
    folds = compiled(spec(), parquet(x=np.tile(x, 2), y=np.tile(x * 2, 2))).dataset.folds["train"]
    np.testing.assert_array_equal(folds[:120], folds[120:])


def test_what_cannot_be_bagged_is_refused_with_its_cause(table):
    data = parquet(**table.with_columns(pl.col("shop") % 3).to_dict())
    for text, cause in (
        (spec("test = folds"), "only for `validation`"),
        (spec().replace("members = 4", ""), "needs several members"),
        (spec("group = shop"), "too few groups of `shop`"),
        (spec("stream = true"), "needs them all in memory"),
    ):
        assert codes(text, data) == ["cannot-bag"]
        assert cause in compiled(text, data).diagnostics[0].message
    plain = write("a.mlp", spec().replace("validation = folds", ""))
    assert "in 4 folds" in mlp("compile", plain, "--data", data, "--set", "data.validation=folds").stdout
