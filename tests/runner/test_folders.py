"""A run folder notices files that are not its own, and a finished model outlives whatever stops added epochs."""

import json
import pickle
import shutil
import signal
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from support import ROOT, SPECS, mlp, write

import mlpspec
from mlpspec.common.files import shell_word
from mlpspec.runs.folder import RunFolder
from mlpspec.training import execute, session

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
TABLE = SPECS / "data/penguins.csv"
VERSION_1 = ROOT / "tests/store/run_version_1"
READERS = {
    "plan.json": f"predict run {TABLE}",
    "encoders.json": f"predict run {TABLE}",
    "model.onnx": "export run --to onnx --out e.onnx",
    "model.keras": "export run --to saved_model --out saved",
    "baseline.json": f"evaluate run {TABLE}",
    "history.json": "report run",
    "metrics.json": "compare run run",
    "review.json": "report run",
    "validation_predictions.csv": "resume run",
}
SPEC = "model { input x output y = x -> dense(4, relu) -> dense(1) } train { epochs = 2 batch_size = 8 }"
ROWS = "x,y\n" + "".join(f"{row / 20},{row % 7 / 7}\n" for row in range(20))


def blames(command, name):
    result = mlp(*command.split(), "--quiet")
    return result.exit_code == 1 and "bad-run" in result.stderr and name in result.stderr


@pytest.mark.parametrize("name", READERS)
@pytest.mark.parametrize("version", [1, 2])
def test_a_damaged_missing_or_foreign_file_is_named(penguins, version, name):
    own, other = (VERSION_1, penguins.path) if version == 1 else (penguins.path, VERSION_1)
    shutil.copytree(own, "run")
    content = (own / name).read_bytes()
    spoiled = [content[: len(content) // 2], b""]
    if version == 2:
        spoiled += [(other / name).read_bytes(), content + b" "]
    elif not name.endswith(".csv"):
        spoiled.append((other / name).read_bytes())
    for wrong in spoiled:
        write(f"run/{name}", wrong)
        assert blames(READERS[name], name)
    Path("run", name).unlink()
    assert blames(READERS[name], name)


def test_a_file_that_the_run_never_wrote_is_foreign_and_the_checkpoint_may_go(penguins):
    shutil.copytree(penguins.path, "run")
    Path("run/checkpoint.npz").unlink()
    assert mlp("resume", "run").exit_code == 0
    write("run/folds.json", '{"scores": [], "mean": {}, "std": {}}')
    assert blames("resume run", "folds.json")
    write("run/run.json", "{")
    assert blames("report run", "run.json")


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    return mlpspec.compile(SPEC, write(folder / "a.csv", ROWS)).run(folder / "run", quiet=True)


def stop_in_epoch(monkeypatch, epoch, stop):
    class Stopping(mlpspec.common.progress.Progress):
        def epoch(self, record, epochs):
            if record["epoch"] == epoch:
                stop()

    monkeypatch.setattr("mlpspec.views.terminal.progress.Progress", Stopping)


def test_added_epochs_never_cost_the_finished_model(finished, monkeypatch):
    shutil.copytree(finished.path, "run")
    table = finished.plan.data.source
    before = finished.predict(table)

    def still_whole():
        assert mlpspec.load("run").predict(table).equals(before)
        assert mlp("report", "run").exit_code == 0

    with monkeypatch.context() as patch:
        stop_in_epoch(patch, 5, lambda: signal.raise_signal(signal.SIGTERM))
        assert mlp("resume", "run", "--epochs", 6, "-q").exit_code == 143
    still_whole()
    for copy in ("fewer", "dropped"):
        shutil.copytree("run", copy)
    assert len(mlpspec.resume("dropped", set={"train.epochs": 2}).history) == 2
    assert not Path("dropped/unfinished").exists()
    fewer = mlpspec.resume("fewer", set={"train.epochs": 3}, quiet=True)

    # It dies at the worst moment: run.json has the new checksums, and no file has been moved in.
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(RunFolder, "_move_in", lambda _, names: "model.onnx" in list(names) and sys.exit())
        mlpspec.resume("run", quiet=True)
    longer = mlpspec.load("run").predict(table)
    assert not longer.equals(before)
    settled = mlpspec.resume("run")
    assert settled.predict(table).equals(longer)
    assert {it.name for it in settled.path.iterdir()} == {it.name for it in finished.path.iterdir()}
    assert len(settled.history) == 6
    assert [it["loss"] for it in fewer.history] == [it["loss"] for it in settled.history[:3]]


def test_added_epochs_that_diverge_are_dropped(finished, monkeypatch):
    shutil.copytree(finished.path, "run")

    def diverge(self, _):
        raise self._trainings[0].diverged()

    monkeypatch.setattr(execute.Execution, "_save", diverge)
    assert "keeps its finished model" in mlp("resume", "run", "--epochs", 3).stderr
    assert json.loads(mlp("resume", "run", "--json").stdout)["history"] == finished.history


def test_a_fault_in_the_report_costs_no_model_and_another_runs_checkpoint_is_refused(finished, monkeypatch):
    monkeypatch.setattr(session, "write_report", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        mlpspec.compile(SPEC, write("a.csv", ROWS), {"train.seed": 1}).run("run", quiet=True)
    assert mlpspec.load("run").predict("a.csv").height == 20
    write("a.csv", ROWS.replace("0.05,", "0.06,"))
    assert "data-changed" in mlp("export", "run", "--to", "python", "--out", "t.py").stderr
    assert not list(Path().glob("t.*"))
    no_engine = SimpleNamespace(weights=dict, variables=dict)
    with pytest.raises(mlpspec.MlpError, match="from another run"):
        execute.read_checkpoint(finished.path / "checkpoint.npz", [no_engine], mlpspec.load("run").manifest.origin)


def test_a_run_that_has_predicted_can_be_pickled_and_a_path_can_be_exported(penguins):
    run = mlpspec.load(shutil.copytree(penguins.path, "run"))
    assert mlpspec.export("run", "onnx", "m.onnx") == [Path("m.onnx")]
    assert mlpspec.export(SPECS / "tiny.mlp", "python", "t.py") == [Path("t.py")]
    answers, pickled = run.predict(TABLE), pickle.dumps(run)
    shutil.rmtree("run")
    assert pickle.loads(pickled).predict(TABLE).equals(answers)  # noqa: S301


@pytest.mark.parametrize(("platform", "word"), [("win32", '"my run"'), ("linux", "'my run'")])
def test_a_hint_is_quoted_for_the_platform(platform, word, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", platform)
        found = shell_word(Path("my run"))
    assert found == word
