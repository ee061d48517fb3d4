"""What the Keras model gives a native engine to start from. A search's trials mostly share it, so it is kept."""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache

from ..engine import NamedArrays
from ..keras.state import ModelState
from ..keras.tracing import Tracer
from .sharing import members_train_apart

_MOST_BYTES = 64 << 20


class Origin(NamedTuple):
    variables: NamedArrays
    weights: list[str]
    regularized: list[str]
    averages: dict[str, str]
    """By each weight's name, that of its moving average."""
    groups: dict[bool, list[list[str]]]
    """For training and for scoring: each group's variables, in the order that its trace numbers them."""

    @property
    def nbytes(self) -> int:
        return sum(it.nbytes for it in self.variables.values())


_origins: LRUCache[object, Origin] = LRUCache(_MOST_BYTES, lambda origin: origin.nbytes)
_lock = threading.Lock()


def tracer_of(state: ModelState, training: bool) -> Tracer:
    return Tracer(state, training, apart=training and members_train_apart(state.plan))


def origin_of(key: object, build: Callable[[], ModelState]) -> Origin:
    with _lock:
        if key in _origins:
            return _origins[key]
        state = build()
        origin = Origin(
            {name: np.asarray(value) for name, value in state.variables().items()},
            list(state.named_weights),
            [name for name, weight in state.named_weights.items() if weight.regularizer],
            state.averages(),
            {training: tracer_of(state, training).variable_names() for training in (True, False)},
        )
        with suppress(ValueError):  # It is too large to keep.
            _origins[key] = origin
        return origin
