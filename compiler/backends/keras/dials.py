"""Dials: the rates that a trace takes as inputs, so that one compiled program serves plans that differ only in them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import msgspec

from ...plan import Construct, Plan
from .internals import rate_or_schedule, set_untracked
from .libraries import keras
from .network import Member, Tensor, layers_of

Dial = tuple[Any, str]
"""A Keras object, and the name of one of its attributes."""

_OF_A_SCHEDULE = ("initial_learning_rate", "decay_steps")
_BY_CONSTRUCT = {"dropout": ("rate",), "l1": ("l1",), "l2": ("l2",)}
_OF_OTHERS = ("learning_rate", "weight_decay", *_OF_A_SCHEDULE)


def undialled(plan: Plan) -> bytes:
    """Equal for plans whose steps trace alike. Keras skips work for a rate of 0, so such a rate is no dial."""

    def masked(value: object) -> object:
        if not isinstance(value, Construct):
            return value
        dials = _BY_CONSTRUCT.get(value.name, _OF_OTHERS)
        return value.name, {
            name: "dial" if name in dials and it and not isinstance(it, Construct) else masked(it)
            for name, it in value.arguments.items()
        }

    model, train = plan.model, plan.train
    return msgspec.json.encode(
        [
            [(it.name, it.keras_name, it.width, it.index_count, it.sparse) for it in model.inputs],
            [(it.keras_name, masked(it.layer), it.inputs) for it in model.layers],
            [(it.layer, it.loss, it.weight, it.reconstructs) for it in model.outputs],
            [masked(train.optimizer), train.members],
        ]
    )


def dials_of(members: Sequence[Member], optimizer: Any) -> list[Dial]:
    """A constant learning rate needs no dial: it is one of the optimizer's variables."""
    found = [(optimizer, "weight_decay"), *((rate_or_schedule(optimizer), name) for name in _OF_A_SCHEDULE)]
    for layer in layers_of(members):
        if isinstance(layer, keras.layers.Dropout):
            found.append((layer, "rate"))
        for penalty in (layer.activity_regularizer, *(weight.regularizer for weight in layer.weights)):
            found += [(penalty, name) for name in ("l1", "l2") if type(penalty).__name__ == name.upper()]
    return [(owner, name) for owner, name in found if getattr(owner, name, None)]


@contextmanager
def turned_by(dials: Sequence[Dial], tensors: Sequence[Tensor]) -> Iterator[None]:
    numbers = [getattr(owner, name) for owner, name in dials]
    for (owner, name), tensor in zip(dials, tensors, strict=True):
        set_untracked(owner, name, _PositiveRate(tensor) if name == "rate" else tensor)
    try:
        yield
    finally:
        for (owner, name), number in zip(dials, numbers, strict=True):
            set_untracked(owner, name, number)


class _PositiveRate:
    """Dropout asks in Python whether its rate is above 0, which a tensor cannot answer while it is traced."""

    is_tensor_like = True

    def __init__(self, tensor: Tensor) -> None:
        self._tensor, self.dtype, self.get_shape = tensor, tensor.dtype, tensor.get_shape

    def __gt__(self, other: float) -> bool:
        return other <= 0

    def __tf_tensor__(self, dtype: Any = None, name: str | None = None) -> Tensor:
        return self._tensor
