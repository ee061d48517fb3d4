import runpy

import numpy as np
import onnxruntime
import tensorflow as tf

import mlpspec

NAMES = ["inputs", "class", "self", "training", "mask", "None", "dense", "Identity"]


def test_any_name_works_in_each_export():
    declared = "\n".join(f"input {name}[1]" for name in NAMES)
    compiled = mlpspec.compile(f"model {{ {declared} output lambda = concat({', '.join(NAMES)}) -> dense(1) }}")
    kernel, _ = compiled.keras_model().get_weights()
    row = np.arange(len(NAMES), dtype="float32")[None]
    feed = dict(zip(NAMES, np.hsplit(row, len(NAMES)), strict=True))
    for to in ("onnx", "saved_model", "python"):
        mlpspec.export(compiled, to, to)
    arguments = {f"{name}_" if name in ("class", "self", "None") else name: it for name, it in feed.items()}
    assert [it.keras_name for it in mlpspec.load_interface("saved_model").model.inputs] == list(arguments)
    saved = tf.saved_model.load("saved_model")
    answers = [
        onnxruntime.InferenceSession("onnx").run(["lambda"], feed)[0],
        saved.signatures["serving_default"](**arguments)["lambda"],
        runpy.run_path("python")["model"](feed),
    ]
    np.testing.assert_allclose(answers, [row @ kernel] * 3, rtol=1e-5)
