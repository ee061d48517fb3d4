"""TensorFlow's operations that depend on shapes, axes or attributes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np

from ....data.matrices import Array
from ..primitives import NotLowered
from .einsum import einsum
from .formulas import one_hot
from .tensors import Space, Tensor


@dataclass(frozen=True)
class Call:
    """An operation's inputs and attributes. Indexing gives an input as a tensor."""

    space: Space
    inputs: list[Tensor | Array]
    attributes: Mapping[str, Any]

    def __getitem__(self, position: int) -> Tensor:
        given = self.inputs[position]
        return given if isinstance(given, Tensor) else self.space.constant(given)

    def tensors(self) -> list[Tensor]:
        return [self[position] for position in range(len(self.inputs))]

    def numbers(self, position: int) -> list[int]:
        given = self.inputs[position]
        if isinstance(given, Tensor):
            raise NotLowered("a shape or an axis that is not constant")
        return list(map(int, given.ravel()))


def _matrix_product(call: Call) -> Tensor:
    left, right = (
        tensor.transposed() if call.attributes[f"transpose_{side}"] else tensor
        for side, tensor in zip("ab", call.tensors(), strict=True)
    )
    return left @ right


def _sum(call: Call) -> Tensor:
    return call[0].reduced("add", call.numbers(1), call.attributes["keep_dims"])


def _mean(call: Call) -> Tensor:
    return _sum(call) / prod(call[0].shape[axis] for axis in call.numbers(1))


def _maximum(call: Call, of: Tensor) -> Tensor:
    return of.reduced("maximum", call.numbers(1), call.attributes["keep_dims"])


def _expanded(x: Tensor, axis: int) -> Tensor:
    axis %= len(x.shape) + 1
    return x.reshaped([*x.shape[:axis], 1, *x.shape[axis:]])


def _squeeze(call: Call) -> Tensor:
    shape = call[0].shape
    axes = [axis % len(shape) for axis in call.attributes["axis"]] or range(len(shape))
    return call[0].reshaped([length for axis, length in enumerate(shape) if length > 1 or axis not in axes])


def _tile(call: Call) -> Tensor:
    lengths = list(zip(call[0].shape, call.numbers(1), strict=True))
    if any(min(pair) > 1 for pair in lengths):
        raise NotLowered("a tiling that is no broadcast")
    return call[0].broadcast(tuple(map(max, lengths)))


def _transpose(call: Call) -> Tensor:
    order = call.numbers(1)
    if order != sorted(order) and order != [1, 0]:
        raise NotLowered("a transpose over three axes")
    return call[0] if order == sorted(order) else call[0].transposed()


def _slice(call: Call) -> Tensor:
    result = call[0]
    for axis, (start, length) in enumerate(zip(call.numbers(1), call.numbers(2), strict=True)):
        result = result.sliced(axis, range(start, result.shape[axis] if length < 0 else start + length))
    return result


def _length_of_axis(call: Call) -> Array:
    """Keras indexes only shapes, and only by one number."""
    if call.attributes["shrink_axis_mask"] != 1 or len(call[0].shape) != 1:
        raise NotLowered("a slice with strides")
    return np.array(call.numbers(0)[call.numbers(1)[0]], call[0].dtype)


def _split(call: Call) -> list[Tensor]:
    (axis,), count = call.numbers(0), call.attributes["num_split"]
    length = call[1].shape[axis] // count
    return [call[1].sliced(axis, range(at * length, (at + 1) * length)) for at in range(count)]


def _concatenate(call: Call) -> Tensor:
    first, *rest, _ = call.tensors()
    return first.joined(rest, call.numbers(-1)[0])


def _pack(call: Call) -> Tensor:
    first, *rest = (_expanded(it, call.attributes["axis"]) for it in call.tensors())
    return first.joined(rest, call.attributes["axis"])


def _gather(call: Call) -> Tensor:
    table, indices, how = call[0], call[1], (len(call[0].shape), *call.numbers(2), call.attributes["batch_dims"])
    if how == (2, 0, 0):
        return table.taken(indices)
    if how == (2, 1, 1) and indices.shape[1:] == (1,):
        return table.where(one_hot(indices.reshaped([-1]), table.shape[1]), 0).reduced("add", [1])
    raise NotLowered("a gather of anything but a table's rows, or one value of each row")


def _segment_sum(call: Call) -> Tensor:
    values, (count,) = call[0], call.numbers(2)
    if len(values.shape) == 1:
        return values.reshaped([-1, 1]).spread(call[1], count).reshaped([count])
    return values.spread(call[1], count)


def _random(call: Call, distribution: str) -> Tensor:
    """The seed stands in for the key, and the kernel works the key out from it."""
    (rows, width), graph = call.numbers(0), call.space.graph
    node = graph.node("random", [call[1].converted("int64").node], (width, rows), "float32", (distribution, width))
    return Tensor(call.space, graph.transpose(node), (rows, width))


RULES: dict[str, Callable[[Call], Any]] = {
    **dict.fromkeys(["Identity", "IdentityN", "StopGradient"], lambda call: call.inputs),
    "Cast": lambda call: call[0].converted(call.attributes["DstT"]),
    "LeakyRelu": lambda call: call[0].where(call[0] > 0, call[0] * call.attributes["alpha"]),
    "LeakyReluGrad": lambda call: call[0].where(call[1] > 0, call[0] * call.attributes["alpha"]),
    "OneHot": lambda call: call[2].where(one_hot(call[0], call.numbers(1)[0]), call[3]),
    "MatMul": _matrix_product,
    "Einsum": lambda call: einsum(call.attributes["equation"].decode(), *call.tensors()),
    "GatherV2": _gather,
    "UnsortedSegmentSum": _segment_sum,
    "Sum": _sum,
    "BiasAddGrad": lambda call: call[0].reduced("add", [0], keep=False),
    "Mean": _mean,
    "Max": lambda call: _maximum(call, call[0]),
    "Any": lambda call: _maximum(call, call[0].converted("float32")) > 0,
    "All": lambda call: _maximum(call, -call[0].converted("float32")) < 0,
    "Shape": lambda call: np.array(call[0].shape),
    "Prod": lambda call: np.array(prod(call.numbers(0)), call[0].dtype),
    "Reshape": lambda call: call[0].reshaped(call.numbers(1)),
    "ExpandDims": lambda call: _expanded(call[0], call.numbers(1)[0]),
    "Squeeze": _squeeze,
    "Tile": _tile,
    "BroadcastTo": lambda call: call[0].broadcast(tuple(call.numbers(1))),
    "Transpose": _transpose,
    "Slice": _slice,
    "StridedSlice": _length_of_axis,
    "Split": _split,
    "ConcatV2": _concatenate,
    "Pack": _pack,
    "StatelessRandomGetKeyCounter": lambda call: [call[0], call[0]],
    "StatelessRandomUniformV2": lambda call: _random(call, "uniform"),
    "StatelessRandomNormalV2": lambda call: _random(call, "normal"),
}
