"""Each code's wrong example gives that code alone, with a known message, and its right example is silent."""

import json
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from forked import python_with_keras
from support import ROOT, SPECS, mlp, write

from mlpspec import pipeline
from mlpspec.language.explanations import explanations
from mlpspec.runs.folder import RunFolder

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(scope="module")
def finished_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    shutil.copytree(SPECS, folder / "specs")
    assert mlp("run", folder / "specs/penguins.mlp", "--out", folder / "run").exit_code == 0
    return folder


@pytest.fixture
def run_example(request, monkeypatch, one_worker):
    monkeypatch.setattr(pipeline, "memory_bytes", lambda: 16 * 10**9)
    shutil.copytree(SPECS, "specs")

    def run(example, spec=None):
        for name, text in {**example.files, "spec.mlp": spec or example.spec}.items():
            write(name, text)
        if "runs/penguins-1" in example.command and not Path("runs").exists():
            project = request.getfixturevalue("finished_run")
            shutil.copytree(project / "run", "runs/penguins-1")
            folder = RunFolder(Path("runs/penguins-1"))
            plan = folder.content("plan.json").decode().replace(str(project), str(Path.cwd()))
            folder.write("plan.json", json.loads(plan))
        result = mlp(*shlex.split(example.command)[1:], "--quiet")
        return result.exit_code, result.stderr.replace(f"{Path.cwd()}/", "")

    return run


def arrange(code, monkeypatch):
    """What an example cannot show in a few lines."""
    if code == "download-failed":
        from keras.src.utils import file_utils

        def refuse(*_):
            raise OSError("the network is unreachable")

        monkeypatch.setattr(file_utils.config, "keras_home", lambda: ".")
        monkeypatch.setattr(file_utils, "urlretrieve", refuse)
    if code == "unsupported-layer":
        import keras

        keras.Sequential([keras.Input((8, 8, 1)), keras.layers.Conv2D(2, 3, name="edges")]).save("convolutional.keras")
    if code == "data-changed":
        table = Path("specs/data/penguins.csv")
        table.write_text(table.read_text().replace("Dream", "Biscoe"))
    return explanations()[code].example(False).spec.replace("…", "relu -> " * 50_000 + "relu")


@pytest.mark.parametrize("code", sorted(explanations().keys() - {"keras-backend", "missing-extra"}))
def test_the_wrong_and_the_right_example(code, run_example, snapshot, monkeypatch):
    explained = explanations()[code]
    wrong = explained.example(right=False)
    status, message = run_example(wrong, arrange(code, monkeypatch))
    assert re.findall(r"^(\w+)\[([\w-]+)\]", message, re.MULTILINE) == [(explained.severity, code)]
    assert status == (explained.severity == "error")
    assert f"{wrong.spec}$ {wrong.command}\n{message}" == snapshot
    status, message = run_example(explained.example(right=True))
    assert (status, re.sub(r"(?m)^note: .*\n", "", message)) == (0, "")


def test_another_keras_back_end(snapshot):
    code = """
import keras, mlpspec
keras.backend.backend = lambda: "jax"
try:
    mlpspec.compile("model { input x[1] output y = x -> dense(1) }").keras_model()
except mlpspec.MlpError as error:
    print(error)
"""
    assert python_with_keras(code) == snapshot


@pytest.mark.parametrize(("library", "options"), [("optuna", []), ("ray", ["--ray", "auto"])])
def test_a_missing_extra(library, options, monkeypatch, snapshot):
    monkeypatch.setitem(sys.modules, library, None)
    assert mlp("tune", SPECS / "wide_deep.mlp", "--trials", 1, *options).stderr == snapshot


def test_the_explained_codes_are_those_of_the_source():
    source = "\n".join(path.read_text(encoding="utf-8") for path in (ROOT / "compiler").rglob("*.py"))
    reporters = r"(?:error|warning|failure|_fail|report_unknown|_warn_about_inputs|Diagnostic)"
    reported = set(re.findall(rf'{reporters}\(\s*(?:[\w.]*findings,\s*|subject,\s*)?"([a-z-]+)",', source))
    assert reported <= explanations().keys()
    assert [code for code in explanations() if f'"{code}"' not in source] == []


def test_explain():
    text = mlp("explain", "softmax-one-unit").stdout
    assert text.index("always 1") < text.index("dense(1, softmax)") < text.index("dense(1, sigmoid)")
    assert "softmax-one-unit" in mlp("explain", "softmax-one-unti").stderr
    assert len(mlp("explain").stdout.splitlines()) >= len(explanations())
