"""The sizes that make data "large" are shrunk here, so that small files take the streamed path."""

from pathlib import Path

import keras
import numpy as np
import polars as pl
import pytest
from support import mlp, write

import mlpspec
from mlpspec.backends import slices
from mlpspec.data import dataset, sampling, shards
from mlpspec.data.sources import parquet
from mlpspec.training import execute, slicing

ROWS = 6_000
SPEC = """data { source = "part*.parquet" test = 10% }
model {
  input x = [a, b, town, note] -> auto
  output y = x -> dense(16, relu) -> dropout(0.1) -> dense(softmax)
}
train { batch_size = 50 epochs = 3 optimizer = adam(0.01) }"""


@pytest.fixture
def table():
    random = np.random.default_rng(0)
    a, b = random.normal(size=(2, ROWS))
    label = np.where(np.arange(ROWS) == 17, "rare", np.where(a * b > 0, "same", "other"))
    columns = {"batch": np.arange(ROWS) // 7, "a": a, "b": b, "town": random.choice(["p", "q"], ROWS), "y": label}
    frame = pl.DataFrame(columns | {"note": [f"a plain w{it}" for it in random.integers(0, 900, ROWS)]}).sort("y")
    for number in range(3):
        frame[number * 2_000 :][:2_000].write_parquet(f"part{number}.parquet")
    write("a.mlp", SPEC)
    return frame


@pytest.fixture
def little_memory(monkeypatch):
    for module, name, value in (
        (sampling, "WHOLE_BYTES", 300_000),
        (sampling, "SAMPLE_BYTES", 300_000),
        (shards, "SHARD_BYTES", 900_000),
        (parquet, "_FIRST_ROWS", 700),
        (slices, "_SLICE_BYTES", 400_000),
        (dataset, "memory_bytes", lambda: 1_000_000),
    ):
        monkeypatch.setattr(module, name, value)


def weights(run):
    return [it.tobytes() for it in keras.saving.load_model(run.path / "model.keras").get_weights()]


def test_rows_sorted_by_label_train_as_well_as_in_memory(table, request):
    held = mlpspec.compile("a.mlp").run()
    request.getfixturevalue("little_memory")
    compiled = mlpspec.compile("a.mlp")
    assert "a batch at a time" in compiled.summary()
    assert len(compiled.dataset.parts["train"]) < ROWS / 2
    run = compiled.run()
    assert (held.plan.data.streamed, run.plan.data.streamed) == (False, True)
    assert sum(run.plan.data.rows.values()) == ROWS
    assert run.plan.model.outputs[0].classes == ["other", "rare", "same"]
    assert run.metrics["test"]["accuracy"] == pytest.approx(held.metrics["test"]["accuracy"], abs=0.04)
    stored = run.stored_predictions("test")
    assert (stored["y"] == stored["y_actual"]).mean() == run.metrics["test"]["accuracy"] > 0.85
    assert not [path for path in run.path.iterdir() if path.is_dir()]


@pytest.mark.parametrize("encoder", ["one_hot(5000)", "ordinal(min_count = 2)", "one_hot(40)"])
def test_categories_that_the_sample_misses_are_those_of_a_fit_in_memory(table, request, encoder):
    shops = [f"shop {it}" for it in np.random.default_rng(1).zipf(1.2, ROWS)]
    table.with_columns(shop=pl.Series(shops)).write_parquet("one.parquet")
    ending = "embedding(2) -> " * encoder.startswith("ordinal") + "dense(1)"
    model = f"input wide = [b, note] -> auto  input shop = shop -> {encoder}"
    write(
        "b.mlp",
        f"data {{ validation = none }} model "
        f"{{ {model} output a = multiply(wide -> dense(1), shop -> {ending}) -> dense(1) }}",
    )
    held = mlpspec.compile("b.mlp", "one.parquet").dataset
    request.getfixturevalue("little_memory")
    streamed = mlpspec.compile("b.mlp", "one.parquet").dataset
    assert streamed.stream
    assert len(streamed.parts["train"]) < ROWS / 2
    assert streamed.fitted.inputs["shop"] == held.fitted.inputs["shop"]


def test_each_epoch_has_every_row_once_in_a_new_order(table, little_memory):
    from mlpspec.common.progress import Progress
    from mlpspec.training.training_data import TrainingData

    table.write_parquet("one.parquet")
    compiled = mlpspec.compile("a.mlp", "one.parquet", {"data.group": "batch"})
    with TrainingData.of(compiled.plan, compiled.dataset).at_hand(Path("scratch"), Progress()) as parts:

        def numbers(part, epoch=None):
            random = epoch and slicing.epoch_random(compiled.plan, epoch)
            return (
                np.concatenate([it.row_numbers[rows] for it, rows in slicing.slices_of(parts[part], 130, random)]) - 1
            )

        first, second, validation, test = (
            numbers("train", 1),
            numbers("train", 2),
            numbers("validation"),
            numbers("test"),
        )
    assert sorted(first) == sorted(second)
    assert list(first) != list(second)
    assert sorted([*first, *validation, *test]) == list(range(ROWS))
    assert not set(table["batch"][first]) & set(table["batch"][test])
    assert 0.3 < (table["y"][first[:200]] == "same").mean() < 0.7


def test_it_resumes_exactly_from_the_middle_of_an_epoch(table, little_memory, monkeypatch):
    whole = mlpspec.compile("a.mlp").run()
    save, calls = execute.write_checkpoint, iter(range(100))

    def stop_at_the_fourth(path, snapshots):
        save(path, snapshots)
        if next(calls) == 3:
            assert snapshots[0].state.rows_done
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        for name, value in (
            ("write_checkpoint", stop_at_the_fourth),
            ("CHECKPOINT_SECONDS", 0),
            ("_CHECKPOINT_SHARE", 1e9),
        ):
            patch.setattr(execute, name, value)
        assert mlp("run", "a.mlp", "--out", "stopped").exit_code == 130
    assert weights(mlpspec.resume("stopped")) == weights(whole)


def test_a_large_source_that_fits_is_read_whole(table, little_memory, monkeypatch):
    monkeypatch.setattr(dataset, "memory_bytes", lambda: 10**12)
    compiled = mlpspec.compile("a.mlp")
    assert (compiled.plan.data.streamed, len(compiled.dataset.parts["train"])) == (False, 4_860)


def test_rows_too_many_to_divide_are_refused(table, little_memory, monkeypatch):
    monkeypatch.setattr("mlpspec.data.stream.memory_bytes", lambda: 500_000)
    with pytest.raises(mlpspec.MlpError, match="dividing 6,000 rows takes about 600 kB"):
        mlpspec.compile("a.mlp")
