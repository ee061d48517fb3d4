"""Ctrl-C and SIGTERM stop a command at any stage, and leave nothing in the way."""

import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from support import SPECS, mlp

from mlpspec.common.signals import Interrupted, stop_requests
from mlpspec.runs.folder import RunFolder
from mlpspec.runs.onnx_model import OnnxModel
from mlpspec.training.search import folds

SIGNALS = pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
AT_AN_IMPORT = """
import signal, sys
number, module = int(sys.argv.pop(1)), sys.argv.pop(1)
sys.addaudithook(lambda event, what: event == "import" and what[0] == module and signal.raise_signal(number))
from mlpspec.tools.cli import main
main()
"""


@pytest.mark.parametrize(("number", "module"), [(signal.SIGINT, "typer"), (signal.SIGTERM, "lark")])
def test_during_imports(number, module):
    command = [sys.executable, "-c", AT_AN_IMPORT, str(int(number)), module, "check", SPECS / "tiny.mlp"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr.strip()) == (128 + number, "interrupted")


@SIGNALS
@pytest.mark.parametrize("out", ["a.csv", "a.parquet"])
def test_while_predictions_are_written(penguins, number, status, out, monkeypatch):
    monkeypatch.setattr(OnnxModel, "__call__", lambda *_: signal.raise_signal(number))
    assert mlp("predict", penguins.path, SPECS / "data/penguins.csv", "--out", out).exit_code == status
    assert not list(Path().iterdir())


@SIGNALS
def test_during_the_folds_the_folder_stays_free(number, status, monkeypatch):
    monkeypatch.setattr(folds, "open_pool", lambda _: signal.raise_signal(number))
    assert mlp("run", SPECS / "penguins.mlp", "--folds", 2, "--out", "run").exit_code == status
    RunFolder.create(Path("run"))


def test_while_the_folder_is_set_up_it_becomes_a_run(monkeypatch):
    write = RunFolder.write

    def signal_at_the_plan(folder, name, document):
        if name == "plan.json":
            signal.raise_signal(signal.SIGINT)
        write(folder, name, document)

    monkeypatch.setattr(RunFolder, "write", signal_at_the_plan)
    assert mlp("run", SPECS / "penguins.mlp", "--out", "run").exit_code == 130
    assert RunFolder(Path("run")).manifest().files.keys() == {"spec.mlp", "plan.json", "encoders.json", "baseline.json"}


def test_a_signal_that_a_library_swallows_or_disguises_still_stops_the_work():
    finished = []
    with pytest.raises(Interrupted), stop_requests("stopped"):
        with pytest.raises(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)
        for _ in range(3000):
            threading.Event().wait(0.01)
        finished.append(True)
    assert not finished
    with pytest.raises(Interrupted), stop_requests("stopped"):
        try:
            signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt:
            raise ImportError from None
