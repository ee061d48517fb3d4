"""Which engine trains a spec, and what remembers it."""

import json
import signal
from pathlib import Path

import numpy as np
import pytest
from support import mlp, parquet, python, write

import mlpspec
from mlpspec.backends import find_backend
from mlpspec.runs.folder import RunFolder
from mlpspec.training import execute

SPEC = """let kind = relu
data { source = "table.parquet" }
model {
  input x
  output y = x -> dense(4, kind) -> dense(1)
}
train { epochs = 1 }
tune { kind = choice(relu, sparsemax) }
"""
UNFIT = ["--set", "kind=sparsemax"]


@pytest.fixture(autouse=True)
def gpus(monkeypatch):
    """What TensorFlow sees."""
    from mlpspec.backends.keras.libraries import tf

    x = np.random.default_rng(0).normal(size=(100, 3))
    parquet(x=x, y=x[:, 0] * x[:, 1])
    write("a.mlp", SPEC)
    seen, listed = [], tf.config.list_physical_devices
    monkeypatch.setattr(tf.config, "list_physical_devices", lambda kind=None: seen if kind == "GPU" else listed(kind))
    return seen


@pytest.fixture
def made(monkeypatch):
    """The back end of each engine that is made."""
    made = []

    def watch(name):
        backend = find_backend(name)
        make = backend.engine

        class Watched:
            def __getattr__(self, attribute):
                return getattr(backend, attribute)

            def engine(self, plan, scales, cores):
                made.append(name)
                return make(plan, scales, cores)

        return Watched()

    watched = {name: watch(name) for name in ("native", "tensorflow")}
    monkeypatch.setattr("mlpspec.backends.choice.find_backend", watched.get)
    return made


def document(*arguments):
    result = mlp(*arguments, "--json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


@pytest.mark.parametrize(
    ("options", "gpu", "name", "reason"),
    [
        ([], False, "native", "no GPU"),
        ([], True, "tensorflow", "sees a GPU"),
        (UNFIT, False, "tensorflow", "sparsemax"),
        (["--engine", "native"], True, "native", "asked for"),
        (["--engine", "tensorflow"], False, "tensorflow", "asked for"),
    ],
)
def test_compile_names_the_engine_and_the_reason(options, gpu, name, reason, gpus):
    gpus += ["a GPU"] * gpu
    engine = document("compile", "a.mlp", *options)["engine"]
    assert engine["name"] == name
    assert reason in engine["reason"]
    summary = " ".join(mlp("compile", "a.mlp", *options).stdout.split())
    assert f"engine {name}, since {engine['reason']} passes {engine['passes'][0]}" in summary


def test_what_compile_prints_is_still_a_plan():
    write("plan.json", mlp("compile", "a.mlp", "--json", "--engine", "tensorflow").stdout)
    again = mlpspec.compile("plan.json")
    assert (again.plan, again.engine.name) == (mlpspec.compile("a.mlp").plan, "native")


@pytest.mark.parametrize("sign", ["bin/nvidia-smi", "tensorflow-plugins/notes.txt"])
def test_a_sign_of_a_gpu_has_tensorflow_asked(sign, monkeypatch):
    write(sign, "").chmod(0o755)
    monkeypatch.setenv("PATH", str(Path("bin").absolute()))
    assert (
        python("import sys, mlpspec; mlpspec.compile('a.mlp').engine; print('tensorflow' in sys.modules)") == "True\n"
    )


@pytest.mark.parametrize(
    "command", [["compile", "--out", "out"], ["run"], ["run", "--folds", 2, "--out", "out"], ["tune", "--trials", 1]]
)
def test_an_unfit_engine_is_refused_before_anything_is_written(command):
    write("a.mlp", SPEC.replace("= relu", "= sparsemax"))
    result = mlp(*command, "a.mlp", "--engine", "native", "--json")
    (found,) = json.loads(result.stdout)
    assert (result.exit_code, found["code"], found["line"]) == (1, "unfit-engine", 5)
    assert "sparsemax" in found["message"]
    assert sorted(it.name for it in Path().iterdir()) == ["a.mlp", "table.parquet"]


@pytest.mark.parametrize(
    "call",
    [
        lambda **engine: mlpspec.compile("a.mlp", **engine),
        lambda **engine: mlpspec.compile("a.mlp").run(**engine),
        lambda **engine: mlpspec.resume("run", **engine),
        lambda **engine: mlpspec.tune("a.mlp", 1, **engine),
    ],
)
def test_an_unknown_engine_is_refused(call):
    with pytest.raises(ValueError, match="'native', 'tensorflow' or None, not 'jax'"):
        call(engine="jax")


def test_a_run_keeps_its_engine_until_told_otherwise(made):
    assert document("run", "a.mlp", "--out", "run", "--folds", 2, "--engine", "tensorflow")["engine"] == "tensorflow"
    assert document("resume", "run", "--epochs", 2)["engine"] == "tensorflow"
    assert document("resume", "run", "--epochs", 3, "--engine", "native")["engine"] == "native"
    assert made == ["tensorflow"] * 4 + ["native"]
    assert "llvmlite" in mlpspec.load("run").manifest.versions


@pytest.mark.parametrize(("stored", "expected"), [(True, "tensorflow"), (False, "native")])
def test_a_stopped_run_goes_on_with_the_engine_that_was_chosen(stored, expected, gpus, made, monkeypatch):
    gpus.append("a GPU")
    with monkeypatch.context() as stopping:
        stopping.setattr(execute.Execution, "train", lambda *_: signal.raise_signal(signal.SIGINT))
        assert mlp("run", "a.mlp", "--out", "run").exit_code == 130
    gpus.clear()
    if not stored:
        manifest = json.loads(Path("run/run.json").read_text())
        del manifest["engine"]
        write("run/run.json", json.dumps(manifest))
    assert mlpspec.resume("run").engine == expected
    assert made == ["tensorflow", expected]


def test_resume_refuses_an_unfit_engine_and_leaves_the_run_alone():
    assert document("run", "a.mlp", "--out", "run", *UNFIT)["engine"] == "tensorflow"
    before = RunFolder(Path("run")).manifest()
    assert "unfit-engine" in mlp("resume", "run", "--epochs", 2, "--engine", "native").stderr
    assert RunFolder(Path("run")).manifest() == before


def test_each_trial_chooses_for_its_own_plan(made, one_worker):
    def tried(**options):
        trials = sorted(mlpspec.tune("a.mlp", 5, **options).ranking.trials, key=lambda it: it.number)
        assert {it.values["kind"] for it in trials} == {"relu", "sparsemax"}
        return [(it.values["kind"], it.state) for it in trials]

    trials = tried()
    assert made[:5] == ["native" if kind == "relu" else "tensorflow" for kind, _ in trials]
    assert set(tried(engine="native")) == {("relu", "complete"), ("sparsemax", "invalid")}
