"""Keras and TensorFlow keep their settings in globals. These blocks set ours, and put the caller's back after."""

import logging
import os
import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_globals_in_use = threading.RLock()


@contextmanager
def environment(**values: str) -> Iterator[None]:
    theirs = {name: os.environ.get(name) for name in values}
    os.environ.update(values)
    try:
        yield
    finally:
        for name, value in theirs.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


@contextmanager
def _logger_silenced(name: str) -> Iterator[None]:
    logger = logging.getLogger(name)
    theirs = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        logger.setLevel(theirs)


@contextmanager
def _logging_left_unconfigured() -> Iterator[None]:
    """absl configures a root logger that has no handler, after which the caller's `basicConfig` would do nothing."""
    stand_in = logging.NullHandler()
    logging.root.addHandler(stand_in)
    try:
        yield
    finally:
        logging.root.removeHandler(stand_in)


@contextmanager
def own_settings() -> Iterator[None]:
    """For all that makes or traces Keras objects: float32 whatever keras.json or the caller chose, and no chatter."""
    from keras import config

    with _globals_in_use, _logger_silenced("tensorflow"), _logging_left_unconfigured():
        floatx, policy = config.floatx(), config.dtype_policy()
        config.set_floatx("float32")
        config.set_dtype_policy("float32")
        try:
            yield
        finally:
            config.set_floatx(floatx)
            config.set_dtype_policy(policy)


@contextmanager
def own_seeds(seed: int | None = None) -> Iterator[None]:
    """Keras seeds each new initializer and dropout layer from Python's generator, and uses no other global one."""
    with _globals_in_use:
        theirs = random.getstate()
        random.seed(seed)
        try:
            yield
        finally:
            random.setstate(theirs)
