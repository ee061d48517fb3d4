"""Starts TensorFlow and XLA, without their log noise."""

import gc
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from ..diagnostics import failure

_XLA_FLAGS = (
    # Unrolling a short row's loop keeps it from being vectorized.
    "--xla_backend_extra_options=xla_cpu_disable_loop_unrolling=true",
    # Without this analysis, each step copies every kernel before it updates it.
    "--xla_cpu_copy_insertion_use_region_analysis=true",
)


def import_quietly() -> None:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # Otherwise tf2onnx copies the whole graph before each of its passes, in case one fails.
    os.environ.setdefault("TF2ONNX_CATCH_ERRORS", "false")
    if "keras" not in sys.modules:
        os.environ["KERAS_BACKEND"] = "tensorflow"
    collecting = gc.isenabled()
    # The import makes half a million lasting objects, and scanning them takes a quarter of its time.
    gc.disable()
    try:
        with native_log_dropped():
            import keras
            import tensorflow as tf

            tf.config.list_logical_devices()
    finally:
        if collecting:
            gc.freeze()
            gc.enable()
    tf.get_logger().setLevel(logging.ERROR)
    if keras.backend.backend() != "tensorflow":
        message = f"Keras is already loaded with the {keras.backend.backend()} back end, and mlpspec needs tensorflow"
        raise failure("keras-backend", "keras", message)


@cache
def start_xla() -> None:
    """XLA reads its flags once, at its first program. They are then taken back, since JAX would read them too."""
    import tensorflow as tf

    theirs = os.environ.get("XLA_FLAGS", "")
    os.environ["XLA_FLAGS"] = " ".join([*_XLA_FLAGS, theirs])
    try:
        with native_log_dropped():
            tf.function(tf.identity, jit_compile=True, autograph=False)(tf.constant(0.0))
    finally:
        os.environ["XLA_FLAGS"] = theirs


@contextmanager
def native_log_dropped() -> Iterator[None]:
    """Some of TensorFlow's C++ writes to standard error before any log level applies."""
    sys.stderr.flush()
    kept = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)
