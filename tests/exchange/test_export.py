import ast
import json
import re
from pathlib import Path

import numpy as np
import onnxruntime
import polars as pl
import pytest
import tensorflow as tf
from forked import python_with_keras
from support import SPECS, mlp, needs_real_data, real_sample

import mlpspec

pytestmark = pytest.mark.filterwarnings("ignore:column .* filled in")
CSV = SPECS / "data/penguins.csv"
WITHOUT_MLPSPEC = "import sys; sys.modules['mlpspec'] = None\n"


def run_program(path):
    """Each part's scores, from a process that cannot import mlpspec."""
    printed = python_with_keras(WITHOUT_MLPSPEC + f"import runpy; runpy.run_path({path!r})")
    return {part: ast.literal_eval(scores) for part, scores in re.findall(r"^(\w+) (\{.*\})$", printed, re.MULTILINE)}


def assert_agree(found, expected):
    assert found.columns == expected.columns
    assert found["species"].equals(expected["species"])
    for ours, theirs in zip(found.drop("species"), expected.drop("species"), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-5 * theirs.abs().max())


def test_onnx_and_saved_model_agree_with_predict_from_raw_rows(penguins):
    for to, out in (("onnx", "model.onnx"), ("saved_model", "saved")):
        assert mlp("export", penguins.path, "--to", to, "--out", out).exit_code == 0
        assert "never overwrites" in mlp("export", penguins.path, "--to", to, "--out", out).stderr
    session, ends = onnxruntime.InferenceSession("model.onnx"), mlpspec.load_interface("model.onnx")
    outputs = dict(zip([it.name for it in session.get_outputs()], session.run(None, ends.encode(CSV)), strict=True))
    assert_agree(ends.decode(outputs), penguins.predict(CSV))
    carried = session.get_modelmeta().custom_metadata_map["mlpspec"]
    assert json.loads(carried)["classes"] == {"species": ["Adelie", "Chinstrap", "Gentoo"]}
    assert str(SPECS) not in carried

    ends, saved = mlpspec.load_interface("saved"), tf.saved_model.load("saved")
    assert_agree(ends.decode(saved.signatures["serving_default"](**ends.encode(CSV))), penguins.predict(CSV))


def test_model_keras_predicts_where_mlpspec_cannot_be_imported(penguins):
    mlpspec.export(penguins, "onnx", "model.onnx")
    np.savez("rows.npz", **mlpspec.load_interface("model.onnx").encode(CSV))
    code = (
        "import keras, numpy as np; np.save('mass.npy', "
        "keras.saving.load_model(sys.argv[1]).predict(dict(np.load('rows.npz')))[0])"
    )
    python_with_keras(WITHOUT_MLPSPEC + code, penguins.path / "model.keras")
    np.testing.assert_allclose(np.load("mass.npy")[:, 0], penguins.predict(CSV)["body_mass_g"], rtol=1e-5)


@pytest.mark.parametrize(
    ("name", "data"),
    [
        *((name, None) for name in ("digits", "penguins", "wide_deep")),
        *((name, SPECS / "data/digits") for name in ("mnist_tanh", "mnist_deep", "mnist_adam")),
        pytest.param("imdb", "imdb_reviews.parquet", marks=needs_real_data),
    ],
)
def test_each_shipped_spec_as_a_program_keeps_up_with_its_run(name, data):
    """benchmarks/thresholds.py compares longer runs. These short ones can only agree on batches in the same order."""
    changes = {"train.epochs": 2, "train.shuffle": False} | ({"data.validation": "last(10%)"} if data else {})
    run = mlpspec.compile(SPECS / f"{name}.mlp", real_sample(data, 2000) if name == "imdb" else data, changes).run()
    assert mlp("export", run.path, "--to", "python", "--out", "train.py").exit_code == 0
    assert len(Path("train.py").read_text().splitlines()) < 90
    part, scores = run_program("train.py").popitem()
    theirs, ours = (next(value for key, value in it.items() if "accuracy" in key) for it in (scores, run.metrics[part]))
    assert theirs == pytest.approx(ours, abs=0.01)
    assert scores["loss"] == pytest.approx(run.metrics[part]["loss"], rel=0.01)


def test_with_no_shuffling_the_program_is_the_same_training():
    random = np.random.default_rng(0)
    odd = "a\n'''\"); import os; os._exit(3) #"
    table = pl.DataFrame(
        {
            odd: random.normal(size=90),
            "for": ["p", "q", "r"] * 30,
            "w": random.random(90),
            "y": ["u", "v", "v"] * 30,
            "z": random.lognormal(size=90),
        }
    )
    text = """model {
      input class = "for" -> ordinal
      input data = columns -> standardize
      model = concat(class -> embedding(2), data) -> dense(4, gelu(true)) -> dropout(0.2)
      output y(loss = binary_crossentropy(true), metrics = [accuracy, auc(200), f1]) = model -> dense(1)
      output z(scale_target = log1p, weight = 0.5) = model -> dense(1)
    } train { shuffle = false class_weight = balanced sample_weight = w
      patience = 2 monitor = "val_z/mae" epochs = 3 }"""
    compiled = mlpspec.compile(text, table)
    mlpspec.export(compiled, "python", "train.py")
    theirs, ours = run_program("train.py")["validation"], compiled.run().metrics["validation"]
    assert (theirs["y_accuracy"], theirs["y_auc"]) == pytest.approx((ours["y/accuracy"], ours["y/auc"]))


def test_an_ensemble_and_a_spec_with_no_data_run_as_programs():
    mlpspec.export(
        mlpspec.compile(SPECS / "penguins.mlp", set={"train.members": 2, "train.epochs": 5}), "python", "two.py"
    )
    assert run_program("two.py")["test"]["accuracy"] > 0.9
    assert mlp("export", SPECS / "tiny.mlp", "--to", "python", "--out", "tiny.py").exit_code == 0
    assert "Total params: 11" in python_with_keras(WITHOUT_MLPSPEC + Path("tiny.py").read_text())
