"""`model.fit` at its defaults, and tuned with `steps_per_execution` and `jit_compile`."""

import sys
import time

import job
import keras
import numpy as np
import tensorflow as tf

import mlpspec


def arrays(part):
    inputs, targets = job.load(part)
    for index, declared in enumerate(job.INPUTS):
        if declared["sparse"]:
            values, columns, starts = inputs[index]
            entries = np.column_stack([np.repeat(np.arange(len(starts) - 1), np.diff(starts)), columns])
            sparse = tf.SparseTensor(entries, values, (len(starts) - 1, declared["width"]))
            inputs[index] = sparse if declared["width"] > 10_000 else tf.sparse.to_dense(sparse).numpy()
    targets = [keras.utils.to_categorical(it).astype("float32") if it.ndim == 1 else it for it in targets]
    return [it if len(it) > 1 else it[0] for it in (inputs, targets)]


def fit(name, data, **tuning):
    model = mlpspec.compile(job.FOLDER / "run/plan.json").keras_model()
    optimizer, loss, weights = model.optimizer, model.loss, [it["weight"] for it in job.OUTPUTS]
    if isinstance(data["train"][0], tf.SparseTensor):
        model = keras.Sequential([keras.Input(model.input_shape[1:], sparse=True), *model.layers[1:]])
    metrics = [["r2_score" if it["task"] == "numbers" else "accuracy"] for it in job.OUTPUTS]
    several = len(job.OUTPUTS) > 1
    model.compile(optimizer, loss, weights if several else None, metrics if several else metrics[0], **tuning)
    ends = []

    def on_epoch_end(*_):
        ends.append(time.perf_counter())
        model.stop_training = job.outpaced(ends)

    clock = keras.callbacks.LambdaCallback(on_epoch_end=on_epoch_end)
    history = model.fit(
        *data["train"], job.BATCH, job.EPOCHS, 0, [clock], validation_data=data.get("validation")
    ).history
    wanted = "val_" * ("validation" in data) + f"{job.OUTPUTS[0]['keras_name']}_" * several + metrics[0][0]
    job.report(name, ends, lambda: float(history[wanted][-1]))


data = {part: arrays(part) for part in job.PARTS}
tuned = {"steps_per_execution": min(128, job.STEPS)}
variants = {"model.fit": {}, "Keras tuned": tuned | {"jit_compile": False}}
if not isinstance(data["train"][0], tf.SparseTensor):
    variants["Keras tuned, XLA"] = tuned | {"jit_compile": True}
for name, tuning in variants.items():
    if name in sys.argv[3:]:
        fit(name, data, **tuning)
