import errno
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import keras
import numpy as np
import pytest
from forked import python_with_keras
from support import ROOT, SPECS, mlp, parquet, write

import mlpspec
from mlpspec.runs.folder import RunFolder
from mlpspec.training import execute

SPEC = """model { input x output y = x -> dense(16, relu) -> dropout(0.3) -> dense(1, sigmoid) }
train { optimizer = adam(0.0003) batch_size = 4 epochs = 500 patience = 6 }"""

# Each life is a fork of a process that has imported TensorFlow but not used it, which saves 20 imports.
# It checkpoints at every slice, so that many kills land inside a write.
KILLER = """
import os, random, signal, sys, time
import mlpspec, mlpspec.api.resuming, mlpspec.backends.native.engine, mlpspec.training.execute

mlpspec.compile("model { input x[1] output y = x -> dense(1) }")  # Builds the parser for every life.

def live(first, ready):
    from mlpspec.backends import slices
    from mlpspec.training import execute
    execute.CHECKPOINT_SECONDS, execute._CHECKPOINT_SHARE, slices._SLICE_SECONDS = 0, 1, 0.00002
    write = execute.write_checkpoint
    execute.write_checkpoint = lambda *arguments: (os.write(ready, b"."), write(*arguments))
    if first:
        mlpspec.compile("a.mlp", "table.parquet").run(sys.argv[1], quiet=True)
    else:
        mlpspec.resume(sys.argv[1], quiet=True)

random.seed(0)
for life in range(int(sys.argv[2]) + 1):
    reading, ready = os.pipe()
    if not (child := os.fork()):
        live(life == 0, ready)
        os._exit(0)
    os.close(ready)
    if life < int(sys.argv[2]):
        for _ in range(random.randint(1, 25)):
            assert os.read(reading, 1), "the run ended before every kill"
        time.sleep(random.uniform(0, 0.01))
        os.kill(child, signal.SIGKILL)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
"""


@pytest.fixture
def table():
    x = np.random.default_rng(0).normal(size=(330, 30))
    write("a.mlp", SPEC)
    return parquet(x=x, y=(x[:, 0] + x[::-1, 1] > 0).astype(int))


def outcome(folder):
    run = mlpspec.load(folder)
    weights = keras.saving.load_model(run.path / "model.keras").get_weights()
    return [it.tobytes() for it in weights], [record | {"seconds": 0} for record in run.history], run.metrics


def test_killed_twenty_times_it_ends_exactly_as_an_uninterrupted_run(table):
    assert python_with_keras(KILLER, "killed", 20).split() == ["-9"] * 20 + ["0"]
    assert python_with_keras(KILLER, "whole", 0).split() == ["0"]
    assert outcome("killed") == outcome("whole")
    assert len(outcome("whole")[1]) < 500
    assert {it.name for it in Path("killed").iterdir()} == {it.name for it in Path("whole").iterdir()}


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_saves_and_the_run_is_not_taken_for_finished(table, number, status):
    command = [sys.executable, "-m", "mlpspec", "run", "a.mlp", "--data", table, "--out", "run"]
    with subprocess.Popen(
        [*command, "--set", "train.epochs=1000000", "--set", "train.patience=1000000"],
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        assert any(line.startswith("epoch") and "loss" in line for line in process.stderr)
        assert "another process" in mlp("resume", "run").stderr
        process.send_signal(number)
        assert "mlp resume run" in process.communicate(timeout=60)[1]
    assert process.returncode == status
    with np.load("run/checkpoint.npz") as checkpoint:
        done = len(json.loads(checkpoint["state"].tobytes())["history"])
    for arguments in (
        ["predict", "run", table],
        ["report", "run"],
        ["compare", "run"],
        ["export", "run", "--to", "onnx", "--out", "m"],
    ):
        assert "unfinished-run" in mlp(*arguments).stderr
    assert len(json.loads(mlp("resume", "run", "--epochs", done + 2, "--json").stdout)["history"]) == done + 2


def test_added_epochs_equal_a_longer_run_also_after_moving(table):
    for epochs in (2, 4):
        mlpspec.compile("a.mlp", table, {"train.epochs": epochs, "train.optimizer": "adam(use_ema = true)"}).run(
            f"run{epochs}"
        )
    shutil.move("run2", "moved")
    table.rename("elsewhere.parquet")
    assert "no such file" in mlp("resume", "moved", "--epochs", 4).stderr
    assert mlp("resume", "moved", "--epochs", 4, "--data", "elsewhere.parquet").exit_code == 0
    assert outcome("moved") == outcome("run4")


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"train.optimizer": "adam(cosine_decay(0.01))", "train.epochs": 2}, "decayed to nothing"),
        ({"train.optimizer": "adam(0.2)", "train.patience": 1}, "stopped early"),
        ({"train.optimizer": "adam(cosine_decay(0.2))", "train.patience": 1}, "decayed to nothing"),
    ],
)
def test_epochs_that_could_change_nothing_are_refused(table, settings, words):
    mlpspec.compile("a.mlp", table, settings).run("run")
    before = outcome("run")
    assert words in mlp("resume", "run", "--epochs", 900).stderr
    assert outcome("run") == before


def test_changed_data_is_refused():
    rows = {"x": np.arange(20.0) / 20, "y": np.arange(20) % 2}
    for name, data in (("filed", parquet(**rows)), ("unfiled", rows)):
        run = mlpspec.compile(SPEC, data, {"train.epochs": 1}).run(name)
        assert run.manifest.versions["keras"] == keras.__version__
    changed = rows | {"x": rows["x"] + 1e-3 * (np.arange(20) == 7)}
    parquet(**changed)
    assert "data-changed" in mlp("resume", "filed", "--epochs", 2).stderr
    with pytest.raises(mlpspec.MlpError, match="data-changed"):
        mlpspec.resume("unfiled", changed, {"train.epochs": 2})
    assert len(mlpspec.resume("unfiled", rows, {"train.epochs": 2}).history) == 2


def test_a_full_disk_is_an_error_that_leaves_the_last_checkpoint_whole(table, monkeypatch):
    options = ["run", "a.mlp", "--data", table, "--set", "train.epochs=5", "--out"]
    assert mlp(*options, "whole").exit_code == 0
    with monkeypatch.context() as patch:
        syncs = iter([None, None])

        def fsync(_):
            if next(syncs, True):
                raise OSError(errno.ENOSPC, "full")

        patch.setattr(execute, "CHECKPOINT_SECONDS", 0)
        patch.setattr(execute, "_CHECKPOINT_SHARE", 1e9)
        patch.setattr(os, "fsync", fsync)
        result = mlp(*options, "full")
    assert (result.exit_code, "No space left on device" in result.stderr) == (1, True)
    assert Path("full/checkpoint.npz").exists()
    assert mlp("resume", "full").exit_code == 0
    assert outcome("full") == outcome("whole")


def test_too_little_space_or_no_folder_is_known_before_training(table, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: namedtuple("Usage", "free")(1000))
    for out, words in (("run", "1 kB are free"), ("a.mlp/run", "Not a directory")):
        result = mlp("run", "a.mlp", "--data", table, "--out", out)
        assert (result.exit_code, words in result.stderr, "epoch" in result.stderr) == (1, True, False)


def test_runs_that_start_at_once_get_different_folders():
    def claim(_):
        time.sleep(random.random() / 1000)
        try:
            return RunFolder.create_under(Path("runs"), "a").path, RunFolder.create(Path("one"))
        except mlpspec.MlpError:
            return None

    with ThreadPoolExecutor(16) as pool:
        assert sum(map(bool, pool.map(claim, range(64)))) == 1
    assert len(list(Path("runs").iterdir())) == 64


@pytest.mark.parametrize("version", [1, 2])
def test_a_folder_of_each_version_opens_whole(version):
    shutil.copytree(ROOT / f"tests/store/run_version_{version}", "old")
    table = SPECS / "data/penguins.csv"
    run = mlpspec.load("old")
    stored = run.stored_predictions("test")
    again = run.predict(table)[stored["row"].cast(int) - 2]
    np.testing.assert_allclose(
        again["species_probability_Adelie"], stored["species_probability_Adelie"].cast(float), atol=1e-6
    )
    for arguments in (
        ["report", "old"],
        ["evaluate", "old", table],
        ["compare", "old", "old"],
        ["import", "old/model.keras"],
    ):
        assert mlp(*arguments).exit_code == 0
    history = run.history
    assert mlpspec.resume("old", table, {"train.epochs": 4}).history[:-1] == history
    write("old/run.json", '{"format_version": 3}')
    assert "format version 3" in mlp("report", "old").stderr


@pytest.mark.parametrize("engine", ["native", "tensorflow"])
def test_encoders_that_were_edited_to_give_bad_indices_are_an_error(engine):
    """The checksums would refuse the edit, so they are taken out, as a folder of format version 1 has none."""
    table = parquet(city=[f"c{number % 5}" for number in range(60)], y=np.sin(np.arange(60)))
    spec = "model { input x = city -> ordinal output y = x -> embedding(3) -> dense(1) } train { epochs = 1 }"
    folder = mlpspec.compile(spec, table).run("run", quiet=True, engine=engine).path
    encoders, manifest = (json.loads((folder / name).read_text()) for name in ("encoders.json", "run.json"))
    encoders["inputs"]["x"][0]["lookup"]["first"] = 10**9
    (folder / "encoders.json").write_text(json.dumps(encoders))
    (folder / "run.json").write_text(json.dumps(manifest | {"files": {}, "format_version": 1}))
    done = mlp("resume", folder, "--epochs", 2)
    assert done.exit_code == 1
    assert "the encoded rows do not fit the plan" in done.stderr
