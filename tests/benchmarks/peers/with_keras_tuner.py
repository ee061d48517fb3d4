"""KerasTuner's random search, on the space of searching.py. It has no pruning."""

import sys

import job
import keras
import keras_tuner

(x,), (y,) = job.load("train")
(held_x,), (held_y,) = job.load("validation")


def build(space):
    width, drop = space.Choice("width", [32, 64, 128]), space.Float("drop", 0.05, 0.5)
    hidden = [layer for _ in range(2) for layer in (keras.layers.Dense(width, "relu"), keras.layers.Dropout(drop))]
    model = keras.Sequential(
        [keras.Input(x.shape[1:]), *hidden, keras.layers.Dense(job.OUTPUTS[0]["width"], "softmax")]
    )
    rate = space.Float("rate", 1e-4, 1e-2, sampling="log")
    model.compile(keras.optimizers.Adam(rate), "sparse_categorical_crossentropy", metrics=["accuracy"])
    return model


tuner = keras_tuner.RandomSearch(build, "val_loss", int(sys.argv[2]), seed=0, max_consecutive_failed_trials=1)
tuner.search(x, y, batch_size=job.BATCH, epochs=job.EPOCHS, validation_data=(held_x, held_y), verbose=0)
