"""Imports TensorFlow without its log noise."""

import gc
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from ..diagnostics import failure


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
