"""The calling program's generators and settings are its own, and so are ours."""

import logging
import os
import random
import signal
import subprocess
import sys

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers

import mlpspec

SPEC = """model { input x = [a, b]
  output y = x -> dense(3, kernel_initializer = orthogonal) -> dropout(0.5) -> dense(1) }
train { epochs = 1 seed = 7 }"""
TABLE = {"a": np.arange(30) / 30, "b": np.arange(30) % 7 / 7, "y": np.sin(np.arange(30))}


@pytest.fixture
def other_dtypes():
    keras.config.set_floatx("float64")
    keras.config.set_dtype_policy("mixed_float16")
    yield
    keras.config.set_floatx("float32")
    keras.config.set_dtype_policy("float32")


def draws():
    return (
        random.random(),
        np.random.rand(),
        float(tf.random.uniform(())),
        float(keras.random.uniform((), dtype="float32")),
    )


def settings():
    loggers = [(it.level, [*it.handlers]) for it in map(logging.getLogger, (None, "tensorflow"))]
    dtypes = keras.config.floatx(), keras.config.dtype_policy().name
    return dict(os.environ), loggers, dtypes, sys.getrecursionlimit(), signal.getsignal(signal.SIGINT)


def test_seeded_weights_are_those_of_plain_keras():
    keras.utils.set_random_seed(7)
    stack = [layers.Dense(3, kernel_initializer="orthogonal"), layers.Dropout(0.5), layers.Dense(1)]
    theirs = keras.Sequential([keras.Input((2,)), *stack])
    ours = mlpspec.compile(SPEC, TABLE).keras_model()
    for found, expected in zip(ours.variables, theirs.variables, strict=True):
        np.testing.assert_array_equal(found, expected)


@pytest.mark.usefixtures("other_dtypes")
def test_the_callers_generators_and_settings_stay_and_do_not_reach_the_model():
    keras.utils.set_random_seed(123)
    expected = draws()
    keras.utils.set_random_seed(123)
    before, compiled = settings(), mlpspec.compile(SPEC, TABLE)
    run = compiled.run(quiet=True)
    mlpspec.export(run, "saved_model", "saved")
    mlpspec.import_keras(run.path / "model.keras")
    assert {layer.dtype_policy.name for layer in compiled.keras_model().layers} == {"float32"}
    assert settings() == before
    assert draws() == expected


def test_the_log_filter_drops_noise_and_shows_the_message_of_a_fatal_end():
    code = """
import os
from mlpspec.backends.keras.startup import _native_log_filtered
with _native_log_filtered():
    os.write(2, b"I0000 0:1.2 3 port.cc:153] noise\\nthe caller's own\\nF0000 0:1.2 3 flags.cc:2] Unknown flag\\n")
    os._exit(1)
"""
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert printed == "the caller's own\nF0000 0:1.2 3 flags.cc:2] Unknown flag\n"
