import json

import keras
import numpy as np
import pytest
from support import REAL_DATA, SPECS, mlp, mlp_process, needs_real_data, parquet

import mlpspec
from mlpspec.data.sources import read_source
from mlpspec.plan import Reading


def weights(folder):
    return keras.saving.load_model(f"{folder}/model.keras").get_weights()


def noise_table(rows=80):
    random = np.random.default_rng(0)
    return parquet(x=random.normal(size=(rows, 20)), y=random.integers(0, 2, rows))


def test_the_same_seed_gives_the_same_weights_in_another_process():
    options = [SPECS / "digits.mlp", "--set", "train.epochs=2"]
    done = mlp_process("run", *options, "--out", "first")
    assert done.returncode == 0
    assert [line[:5] for line in done.stderr.splitlines() if line[:5] != "epoch"] == []
    assert mlp("run", *options, "--out", "second").exit_code == 0
    assert mlp("run", *options, "--out", "other", "--set", "train.seed=1").exit_code == 0
    for first, second, other in zip(weights("first"), weights("second"), weights("other"), strict=True):
        np.testing.assert_array_equal(first, second)
        assert not np.array_equal(first, other)


def test_the_reported_metrics_are_those_of_the_saved_model():
    document = json.loads(mlp("run", SPECS / "digits.mlp", "--json", "--set", "train.epochs=3").stdout)
    test = read_source(str(SPECS / "data/digits"), Reading()).test.columns
    x, y = test["image"].to_numpy() / 255, test["label"].to_numpy()
    model = keras.saving.load_model(f"{document['run']}/model.keras")
    assert document["metrics"]["test"]["loss"] == pytest.approx(model.evaluate(x, np.eye(10)[y], verbose=0), rel=1e-4)
    assert document["metrics"]["test"]["accuracy"] == (model.predict(x, verbose=0).argmax(axis=1) == y).mean() > 0.85
    assert list(document["history"][0]) == ["epoch", "seconds", "loss", "accuracy", "val_loss", "val_accuracy"]
    assert document["history"][-1]["val_loss"] == document["metrics"]["validation"]["loss"]


@pytest.mark.parametrize(("patience", "epochs"), [(3, 200), (100, 25)])
def test_early_stopping_always_ends_on_the_best_weights(patience, epochs):
    text = f"""data {{ validation = 25% }} model {{ input x output y = x -> dense(32, relu) -> dense(1, sigmoid) }}
      train {{ optimizer = adam(0.02) patience = {patience} epochs = {epochs} }}"""
    run = mlpspec.compile(text, noise_table()).run()
    losses = [record["val_loss"] for record in run.history]
    assert len(losses) == min(epochs, np.argmin(losses) + 1 + patience)
    assert run.metrics["validation"]["loss"] == min(losses) < losses[-1]


def test_a_loss_that_turns_nan_stops_the_run_and_says_when():
    text = "model { input x output y = x -> dense(8, relu) -> dense(1) }\ntrain { optimizer = sgd(1000) }"
    with pytest.raises(mlpspec.MlpError, match=r"2:1: error\[diverged\].* epoch \d, by step[^$]*learning rate"):
        mlpspec.compile(text, noise_table()).run()


def test_a_stored_plan_runs_as_its_spec_does():
    options = [SPECS / "digits.mlp", "--set", "train.epochs=1"]
    assert mlp("compile", *options, "--out", "built").exit_code == 0
    assert keras.saving.load_model("built/model.keras").count_params() == 101_770
    from_plan, from_spec = (json.loads(mlp("run", *given, "--json").stdout) for given in (["built/plan.json"], options))
    assert from_plan["metrics"] == from_spec["metrics"]
    assert from_plan["run"] != from_spec["run"]


@needs_real_data
@pytest.mark.parametrize("name", ["mnist_tanh", "mnist_deep", "mnist_adam"])
def test_one_epoch_learns_most_of_mnist(name):
    """benchmarks/thresholds.py holds the whole runs to the accuracy of plain Keras."""
    run = mlpspec.compile(SPECS / f"{name}.mlp", REAL_DATA / "mnist", {"train.epochs": 1}).run()
    assert run.metrics["test"]["accuracy"] >= 0.85
