"""Starts TensorFlow, without its log noise."""

import gc
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ...common.diagnostics import failure
from ...common.process import hidden_if_ours
from .isolation import environment, own_seeds

# A native message starts with its severity: info, warning, error or fatal. Two of them run over several lines.
_LOG_FILTER = r"""
import os, re, sys
starts = rb"[IWE]\d{4} |[\d-]+ [\d:.]+: [IWE] |WARNING: All log messages before"
sequels = rb"To enable the following instructions|=== Source Location Trace|external/\S+:\d+$|$"
for line in sys.stdin.buffer:
    if not re.match(starts, line) and not re.match(sequels, line):
        os.write(2, line)
"""
# Keras and TensorFlow import these if they are installed, for features that no spec can reach.
_UNUSED = ("IPython", "jax", "matplotlib", "pandas", "scipy", "sklearn")


def import_quietly() -> None:
    with (
        native_log_quiet(),
        environment(KERAS_BACKEND="tensorflow"),
        own_seeds(),
        hidden_if_ours(_UNUSED),
        _collector_paused(),
        _native_log_filtered(),
    ):
        import keras
        import tensorflow as tf

        tf.config.list_logical_devices()
    if keras.backend.backend() != "tensorflow":
        message = f"Keras is already loaded with the {keras.backend.backend()} back end, and mlpspec needs tensorflow"
        raise failure("keras-backend", "keras", message)


@contextmanager
def native_log_quiet() -> Iterator[None]:
    """TensorFlow reads the level once, as it loads. A level that the user set stays."""
    with environment(TF_CPP_MIN_LOG_LEVEL=os.environ.get("TF_CPP_MIN_LOG_LEVEL", "3")):
        yield


@contextmanager
def _collector_paused() -> Iterator[None]:
    """The import makes half a million lasting objects, and scanning them takes a quarter of its time."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if not gc.get_freeze_count():
            # This moves them to the oldest generation unscanned. Left frozen, garbage would never be freed.
            gc.freeze()
            gc.unfreeze()
        if collecting:
            gc.enable()


@contextmanager
def _native_log_filtered() -> Iterator[None]:
    """As TensorFlow loads, its C++ writes to standard error before any log level applies.

    The filter is a process of its own, so that it still passes on the message with which this one aborts.
    """
    sys.stderr.flush()
    command = [sys.executable, "-I", "-S", "-c", _LOG_FILTER]
    log_filter = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, start_new_session=True)
    assert log_filter.stdin
    kept = os.dup(2)
    try:
        with log_filter.stdin:
            os.dup2(log_filter.stdin.fileno(), 2)
        yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)
        # A process that another thread started meanwhile holds the pipe open.
        with suppress(subprocess.TimeoutExpired):
            log_filter.wait(1)
