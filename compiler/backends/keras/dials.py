"""Puts tensors in the place of a model's dials, while it is traced."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from ..dials import Dial
from .internals import rate_or_schedule, set_untracked
from .network import Member, Tensor


@contextmanager
def turned_by(
    tensors: Sequence[Tensor], dials: Sequence[Dial], members: Sequence[Member], optimizer: Any
) -> Iterator[None]:
    places = [
        (owner, dial.path[-1], getattr(owner, dial.path[-1]), tensor)
        for dial, tensor in zip(dials, tensors, strict=True)
        if not dial.is_a_variable
        for owner in _owners(dial, members, optimizer)
    ]
    for owner, name, _, tensor in places:
        set_untracked(owner, name, _PositiveRate(tensor) if name == "rate" else tensor)
    try:
        yield
    finally:
        for owner, name, number, _ in places:
            set_untracked(owner, name, number)


def _owners(dial: Dial, members: Sequence[Member], optimizer: Any) -> list[Any]:
    is_nested = len(dial.path) > 1
    if dial.layer is None:
        return [rate_or_schedule(optimizer) if is_nested else optimizer]
    layers = [member[dial.layer][dial.part] for member in members]
    return [getattr(layer, dial.path[0]) for layer in layers] if is_nested else layers


class _PositiveRate:
    """Dropout asks in Python whether its rate is above 0, which a tensor cannot answer while it is traced."""

    is_tensor_like = True

    def __init__(self, tensor: Tensor) -> None:
        self._tensor, self.dtype, self.get_shape = tensor, tensor.dtype, tensor.get_shape

    def __gt__(self, other: float) -> bool:
        return other <= 0

    def __tf_tensor__(self, dtype: Any = None, name: str | None = None) -> Tensor:
        return self._tensor
