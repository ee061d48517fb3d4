"""The primitives: operations on matrices that lie in memory row by row, with vectors along the rows.

Besides the element-wise ones, there are:

- `buffer`, memory that a job supplies by its key, and `constant`, a number. `broadcast` repeats a row or a column.
- `view`, another matrix's memory from an offset and with a stride of its own.
- `fetch` and `densify`, which read a step's rows from a dense or a sparse source, and `emit`, which hands rows back.
- `product`; `take`, sparse rows times a table; and `spread`, the transpose of sparse rows times a matrix.
- `block_product` and `block_dots`, which are many small products side by side.
- `reduce`, along one axis; `transpose`; `stack`, one matrix under another; and `pack`, which closes the rows' gaps.
- `random`, numbers from a seed; and `store`, which gives a variable its value for the next step.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, Literal, NamedTuple

import numpy as np

from ...data.matrices import Array
from .arithmetic import COMPARISONS
from .sharing import Sharing, shares

Extent = tuple[int, int]
Reduction = Literal["add", "maximum"]
_CACHE_SET_PERIOD = 128


class NotLowered(Exception):
    """A trace has something that the primitives cannot express."""


class Key(NamedTuple):
    role: str
    number: int


class Reducing(NamedTuple):
    how: Reduction
    axis: int


class Blocks(NamedTuple):
    how_many: int
    flipped: bool
    """Whether each block of the left matrix is transposed."""


@dataclass(frozen=True, eq=False)
class Node:
    op: str
    inputs: tuple["Node", ...] = field(repr=False)
    shape: Extent
    dtype: str
    detail: Any
    """A buffer's key, a view's offset, whether a product's left matrix is transposed, and the like."""
    stride: int
    owner: int | None
    """The part of the step that computes it, if it is that part's share of a sum."""
    number: int

    @property
    def base(self) -> "Node":
        """The node whose memory it is."""
        return self.inputs[0] if self.op == "view" else self

    @property
    def offset(self) -> int:
        return int(self.detail) if self.op == "view" else 0

    @property
    def is_contiguous(self) -> bool:
        return self.shape[0] == 1 or self.stride == self.shape[1]


def lanes_for(length: int, lanes: int) -> int:
    """A short row takes a shorter vector."""
    return min(lanes, 1 << (length - 1).bit_length())


def padded(length: int, lanes: int) -> int:
    """What lies in the padding is anything at all, and never reaches a result."""
    return length + -length % lanes_for(length, lanes)


def stride_for(columns: int, lanes: int) -> int:
    """Rows that were a power of two apart would compete for a few sets of the cache."""
    stride = padded(columns, lanes)
    return stride if stride % _CACHE_SET_PERIOD else stride + 16


class Graph:
    """Makes nodes, each only once. They are numbered in an order in which they can be computed."""

    def __init__(self, lanes: int, batch: int, sharing: Sharing) -> None:
        self.lanes, self.batch, self.sharing = lanes, batch, sharing
        self.literals: list[Array] = []
        self._nodes: dict[Hashable, Node] = {}

    def node(
        self,
        op: str,
        inputs: Sequence[Node],
        shape: Extent,
        dtype: str = "float32",
        detail: Any = None,
        stride: int = 0,
        owner: int | None = None,
    ) -> Node:
        stride = stride or stride_for(shape[1], self.lanes)
        # A constant's text tells 0.0 from -0.0, and makes NaN equal to itself.
        key = (op, tuple(inputs), shape, dtype, repr(detail) if op == "constant" else detail, stride, owner)
        if key not in self._nodes:
            self._nodes[key] = Node(op, tuple(inputs), shape, dtype, detail, stride, owner, len(self._nodes))
        return self._nodes[key]

    def buffer(self, key: Key, shape: Extent, dtype: str) -> Node:
        return self.node("buffer", [], shape, dtype, key)

    def constant(self, values: Array) -> Node:
        """Of a matrix."""
        if values.size == 1 or (values == values[0, 0]).all():
            return self.broadcast(self.node("constant", [], (1, 1), values.dtype.name, values.item(0)), values.shape)
        self.literals.append(values)
        return self.buffer(Key("literal", len(self.literals) - 1), values.shape, values.dtype.name)

    def broadcast(self, x: Node, shape: Extent) -> Node:
        return x if x.shape == shape else self.node("broadcast", [unbroadcast(x)], shape, x.dtype)

    def elementwise(self, op: str, inputs: Sequence[Node], dtype: str = "") -> Node:
        """It is computed at the smallest shape that its inputs have, and a column is computed as a row."""
        full, inputs = np.broadcast_shapes(*(it.shape for it in inputs)), list(map(unbroadcast, inputs))
        rows, columns = np.broadcast_shapes(*(it.shape for it in inputs))
        if rows > 1 and columns == 1:
            result = self.transpose(self.elementwise(op, list(map(self.transpose, inputs)), dtype))
        else:
            result = self.node(op, inputs, (rows, columns), dtype or ("bool" if op in COMPARISONS else inputs[0].dtype))
        return self.broadcast(result, (full[0], full[1]))

    def in_memory(self, x: Node) -> Node:
        """For a primitive that cannot take a constant in its code."""
        return self.node("copy", [x], x.shape, x.dtype) if x.op == "constant" else x

    def view(self, x: Node, offset: int, shape: Extent, stride: int) -> Node:
        base, offset = self.in_memory(x).base, x.offset + offset
        if (offset, shape) == (0, base.shape) and (shape[0] == 1 or stride == base.stride):
            return base
        return self.node("view", [base], shape, x.dtype, offset, stride if shape[0] > 1 else 0)

    def part_of(self, x: Node, axis: int, stretch: range) -> Node:
        rows, columns = x.shape
        if axis == 0:
            return self.view(x, stretch.start * x.stride, (len(stretch), columns), x.stride)
        return self.view(x, stretch.start, (rows, len(stretch)), x.stride)

    def transpose(self, x: Node) -> Node:
        rows, columns = x.shape
        if x.shape == (1, 1):
            return x
        if x.op == "transpose":
            return x.inputs[0]
        if x.op == "broadcast":
            return self.broadcast(self.transpose(x.inputs[0]), (columns, rows))
        if 1 in x.shape and x.is_contiguous:
            return self.view(x, 0, (columns, rows), rows)
        return self.node("transpose", [x], (columns, rows), x.dtype)

    def reshape(self, x: Node, shape: Extent) -> Node:
        if x.shape == shape:
            return x
        if unbroadcast(x).shape == (1, 1):
            return self.broadcast(x, shape)
        packed = x if x.is_contiguous else self.node("pack", [x], x.shape, x.dtype, stride=x.shape[1])
        return self.view(packed, 0, shape, shape[1])

    def stack(self, inputs: Sequence[Node]) -> Node:
        shape = (sum(it.shape[0] for it in inputs), inputs[0].shape[1])
        return self.node("stack", list(map(self.in_memory, inputs)), shape, inputs[0].dtype)

    def reduce(self, x: Node, how: Reduction, axis: int) -> Node:
        rows, columns = x.shape
        if x.shape[axis] == 1:
            return x
        if columns == 1:
            return self.reduce(self.transpose(x), how, 1)
        shape, detail = (1, columns) if axis == 0 else (rows, 1), Reducing(how, axis)
        if detail == ("add", 1) and rows > 1 and (stretches := self._batch_stretches(columns)):
            return self._sum("reduce", [[self.part_of(x, 1, it)] for it in stretches], shape, detail)
        return self.node("reduce", [x], shape, detail=detail)

    def product(self, left: Node, right: Node) -> Node:
        """Where each part holds a stretch of the depth, each multiplies its own, and the results are added."""
        flipped, right = left.op == "transpose", self.in_memory(right)
        (rows, depth), columns = left.shape, right.shape[1]
        left = left.inputs[0] if flipped else self.in_memory(left)
        if left.base.op != "buffer":
            stretches = self._batch_stretches(depth) if rows * columns < depth * (rows + columns) else []
        elif self.sharing.by == "units" and flipped and depth > self.sharing.parts * columns:
            stretches = [it for it in shares(depth, self.sharing.parts, self.lanes) if it]
        else:
            stretches = []
        if len(stretches) < 2:
            return self.node("product", [left, right], (rows, columns), detail=flipped)
        pairs = [[self.part_of(left, 0 if flipped else 1, it), self.part_of(right, 0, it)] for it in stretches]
        return self._sum("product", pairs, (rows, columns), flipped)

    def block_product(self, left: Node, right: Node, blocks: Blocks) -> Node:
        """Each block of the left's columns times the same block of the right's rows, one result under another."""
        rows = left.shape[1] if blocks.flipped else blocks.how_many * left.shape[0]
        return self.node(
            "block_product", list(map(self.in_memory, (left, right))), (rows, right.shape[1]), detail=blocks
        )

    def block_dots(self, left: Node, right: Node, count: int) -> Node:
        """Each block of the left's rows times the transpose of the same block of the right's, side by side."""
        shape, inputs = (left.shape[0] // count, right.shape[0]), list(map(self.in_memory, (left, right)))
        if stretches := self._batch_stretches(left.shape[1]):
            return self._sum("block_dots", [[self.part_of(x, 1, it) for x in inputs] for it in stretches], shape, count)
        return self.node("block_dots", inputs, shape, detail=count)

    def _batch_stretches(self, length: int) -> list[range]:
        if self.sharing.by != "batch" or length != self.batch:
            return []
        stretches = [it for it in shares(length, self.sharing.parts, self.lanes, self.lanes) if it]
        return stretches if len(stretches) > 1 else []

    def _sum(self, op: str, inputs_by_part: list[list[Node]], shape: Extent, detail: Any) -> Node:
        terms = [self.node(op, inputs, shape, detail=detail, owner=part) for part, inputs in enumerate(inputs_by_part)]
        return reduce(lambda total, term: self.elementwise("add", [total, term]), terms)

    def store(self, variable: Node, value: Node) -> Node:
        """A value that is another's memory is copied first, since that may change before the store."""
        value = self.node("copy", [value], value.shape, value.dtype) if value.op == "view" else value
        return self.node("store", [value], variable.shape, variable.dtype, variable)


def unbroadcast(x: Node) -> Node:
    return x.inputs[0] if x.op == "broadcast" else x
