"""`run`, `predict`, `evaluate` and the saved models give the same numbers, to the digits that matter."""

import keras
import numpy as np
import onnxruntime
import polars as pl
import pytest
from sklearn import metrics as sk
from support import mlp

import mlpspec
from mlpspec.data.matrices import Dense
from mlpspec.runs.onnx_model import OnnxModel


def test_targets_that_float32_cannot_tell_apart():
    x = np.random.default_rng(0).random(300)
    stamps = 1_700_000_000 + np.round(100 * x)
    table = pl.DataFrame({"x": x, "plain": stamps, "logged": stamps + 0.5, "small": x})
    table.write_csv("a.csv")
    text = """model { input f = x -> auto
      output plain = f -> dense(1) output logged(scale_target = log1p) = f -> dense(1) output small = f -> dense(1)
    } train { epochs = 15 optimizer = sgd(0.1) members = 2 }"""
    run = mlpspec.compile(text, "a.csv").run(quiet=True)
    stored = run.stored_predictions("validation").cast(pl.Float64)
    held_out = table[stored["row"].cast(int) - 2]
    predicted, evaluated = run.predict(held_out), run.evaluate(held_out).metrics
    assert predicted.dtypes == [pl.Float64, pl.Float64, pl.Float32]

    mlpspec.export(run, "onnx", "model.onnx")
    ends, names = mlpspec.load_interface("model.onnx"), predicted.columns
    inputs = ends.encode(held_out)
    exported = ends.decode(dict(zip(names, onnxruntime.InferenceSession("model.onnx").run(names, inputs), strict=True)))
    from_keras = keras.saving.load_model(run.path / "model.keras")(inputs["f"])
    for name, plain in zip(names[:2], from_keras, strict=False):
        score = sk.r2_score(held_out[name], predicted[name])
        assert score > 0.99
        assert [it[f"{name}/r2_score"] for it in (evaluated, run.metrics["validation"])] == pytest.approx([score] * 2)
        assert stored[f"{name}_actual"].to_list() == held_out[name].to_list()
        for other in (stored[name], exported[name], plain[:, 0]):
            np.testing.assert_allclose(other, predicted[name], rtol=0, atol=1e-3)
    assert f"{held_out['plain'][0]:,.0f}" in repr(run)
    assert "scale_target = log1p" in mlp("import", run.path / "model.keras").stdout


def test_small_probabilities_keep_their_order(tmp_path):
    compilation = mlpspec.compile("model { input x[1] output y = x -> dense(1, sigmoid, kernel_initializer = ones) }")
    mlpspec.export(compilation, "onnx", tmp_path / "model.onnx")
    logits = np.float32([-200, -60, -20, -17, -16, -15, 0, 16, 200])[:, None]
    (found,) = OnnxModel(tmp_path / "model.onnx", compilation.plan)([Dense(logits)])
    np.testing.assert_allclose(found, 1 / (1 + np.exp(-np.float64(logits))), rtol=1e-6, atol=1e-38)
