"""Tensors as TensorFlow sees them, made of primitives.

A matrix is kept transposed, so that vectors run along the batch. A layer's width then needs no padding, a sum over
its units needs no shuffles, and both passes read a kernel where it lies. Only tables, whose rows are picked by
number, are kept row by row.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import Self

import numpy as np

from ....data.matrices import Array
from ...traces import Shape
from ..arithmetic import Arithmetic
from ..primitives import Extent, Graph, Node, NotLowered, Reduction, lanes_for, unbroadcast

_PRODUCTS_PER_TRANSPOSED_VECTOR = 10


def extent_of(shape: Shape) -> Extent:
    """As a matrix: all axes but the last make its rows."""
    return prod(shape[:-1]), shape[-1] if shape else 1


def is_kept_transposed(extent: Extent, tables: frozenset[Extent]) -> bool:
    """A vector is always kept as one row."""
    return extent[0] > 1 and (extent[1] == 1 or extent not in tables)


def kept_extent(shape: Shape, tables: frozenset[Extent]) -> Extent:
    """That of a variable in memory."""
    rows, columns = extent = extent_of(shape)
    return (columns, rows) if is_kept_transposed(extent, tables) else extent


@dataclass(frozen=True)
class Space:
    graph: Graph
    tables: frozenset[Extent]

    def constant(self, values: Array) -> "Tensor":
        matrix = values.reshape(extent_of(values.shape))
        if is_kept_transposed(matrix.shape, self.tables):
            return Tensor(self, self.graph.transpose(self.graph.constant(matrix.T)), values.shape)
        return Tensor(self, self.graph.constant(matrix), values.shape)

    def kept(self, node: Node, extent: Extent) -> Node:
        """From a matrix of that extent to the form that it is kept in, or back."""
        return self.graph.transpose(node) if is_kept_transposed(extent, self.tables) else node


@dataclass(frozen=True, eq=False)
class Tensor(Arithmetic):
    """`node` is the matrix as TensorFlow has it. Transposes cancel in pairs, so few are ever computed."""

    space: Space
    node: Node
    shape: Shape
    factors: tuple[Self, Self] | None = None
    """If it is a product."""
    flat: Self | None = None
    """If it is a matrix whose columns were cut into blocks. Work on that matrix keeps the vectors along the batch."""

    @property
    def graph(self) -> Graph:
        return self.space.graph

    @property
    def dtype(self) -> str:
        return self.node.dtype

    @property
    def known_value(self) -> float | None:
        """If all of it is one constant."""
        node = unbroadcast(self.node)
        return node.detail if node.op == "constant" else None

    def of(self, node: Node, shape: Shape) -> Self:
        return type(self)(self.space, node, shape)

    def number(self, value: float) -> Self:
        return self.of(self.graph.constant(np.full((1, 1), value, self.dtype)), ())

    def apply(self, primitive: str, *operands: Self, dtype: str = "") -> Self:
        everything = [self, *operands]
        shape = np.broadcast_shapes(*(it.shape for it in everything))
        if any(it.flat and it.shape == shape for it in everything) and all(it._flattens_in(shape) for it in everything):
            first, *rest = (it.reshaped([prod(it.shape[:-2]), -1]) for it in everything)
            return first.apply(primitive, *rest, dtype=dtype).reshaped(shape)
        if len(shape) > 2 and any(it.shape != shape and prod(it.shape[:-1]) > 1 for it in everything):
            raise NotLowered("a broadcast over three axes")
        extent = extent_of(shape)
        node = self.graph.elementwise(primitive, [self.space.kept(it.node, extent) for it in everything], dtype)
        return self.of(self.space.kept(node, extent), shape)

    def _flattens_in(self, shape: Shape) -> bool:
        """It has both of that shape's last two axes or neither, so it can broadcast to it with the two as one."""
        return (1, 1, *self.shape)[-2:] in (shape[-2:], (1, 1))

    def converted(self, dtype: str) -> Self:
        return self if dtype == self.dtype else self.apply("convert", dtype=dtype)

    def broadcast(self, shape: Shape) -> Self:
        return self.of(self.graph.broadcast(self.node, extent_of(shape)), shape)

    def reshaped(self, shape: Sequence[int]) -> Self:
        """One length may be -1."""
        whole = tuple(prod(self.shape) // -prod(shape) if length < 0 else int(length) for length in shape)
        source = self.flat or self
        is_cut = len(whole) == 3 and len(source.shape) == 2 and whole[0] == source.shape[0]
        node = self.graph.reshape(source.node, extent_of(whole))
        return type(self)(self.space, node, whole, flat=source if is_cut else None)

    def transposed(self) -> Self:
        return self.of(self.graph.transpose(self.node), self.shape[::-1])

    def matrix_axis(self, axis: int) -> int:
        if len(self.shape) > 2:
            raise NotLowered("an axis of a tensor that has three")
        return axis % len(self.shape) + 2 - len(self.shape)

    def reduced(self, how: Reduction, axes: Sequence[int], keep: bool = True) -> Self:
        axes = [axis % len(self.shape) for axis in axes]
        kept = tuple(1 if axis in axes else length for axis, length in enumerate(self.shape))
        if len(self.shape) <= 2:
            result = self.of(self._reduced_matrix(how, list(map(self.matrix_axis, axes))), kept)
        elif kept == self.shape:
            result = self
        elif prod(kept) == 1:
            result = self.of((self.flat or self)._reduced_matrix(how, [0, 1]), kept)
        elif kept[1:] == self.shape[1:]:
            result = self.reshaped([self.shape[0], -1]).reduced(how, [0]).reshaped(kept)
        else:
            raise NotLowered("an axis of a tensor that has three")
        return result if keep else result.reshaped([it for axis, it in enumerate(self.shape) if axis not in axes])

    def _reduced_matrix(self, how: Reduction, axes: list[int]) -> Node:
        extent = self.node.shape
        node, flip = self.space.kept(self.node, extent), is_kept_transposed(extent, self.space.tables)
        for axis in sorted(axes, key=lambda it: -extent[it]):
            node = self.graph.reduce(node, how, 1 - axis if flip else axis)
        return self.space.kept(node, extent)

    def sliced(self, axis: int, stretch: range) -> Self:
        shape = tuple(len(stretch) if at == axis % len(self.shape) else it for at, it in enumerate(self.shape))
        if shape == self.shape:
            return self
        graph, axis = self.graph, self.matrix_axis(axis)
        if self.factors and axis == 1:
            # Of the gradient of a concatenation, only what leads to an embedding or a layer is ever needed.
            return self.factors[0] @ self.factors[1].sliced(1, stretch)
        if self.node.op == "transpose":
            return self.of(graph.transpose(graph.part_of(self.node.inputs[0], 1 - axis, stretch)), shape)
        return self.of(graph.part_of(self.node, axis, stretch), shape)

    def joined(self, others: Sequence[Self], axis: int) -> Self:
        if not others:
            return self
        graph, everything = self.graph, [self, *others]
        length = sum(it.shape[axis] for it in everything)
        shape = tuple(length if at == axis % len(self.shape) else it for at, it in enumerate(self.shape))
        if self.matrix_axis(axis) == 0:
            return self.of(graph.stack([it.node for it in everything]), shape)
        return self.of(graph.transpose(graph.stack([graph.transpose(it.node) for it in everything])), shape)

    def __matmul__(self, other: Self) -> Self:
        graph, left, right = self.graph, self.node, other.node
        shape = (left.shape[0], right.shape[1])
        for op, rows in (("take", left), ("spread", graph.transpose(left))):
            if rows.op == "densify":
                return self.of(
                    graph.node(op, [rows.inputs[0], graph.in_memory(right)], shape, "float32", "sparse"), shape
                )
        wanted = is_kept_transposed(shape, self.space.tables)
        if _cost(graph, shape[0], right, wanted) < _cost(graph, shape[1], graph.transpose(left), not wanted):
            node = graph.product(left, right)
        else:
            node = graph.transpose(graph.product(graph.transpose(right), graph.transpose(left)))
        return type(self)(self.space, node, shape, (self, other))

    def taken(self, indices: Self) -> Self:
        """The rows of this table that have those numbers."""
        entries, width = self.graph.in_memory(indices.reshaped([-1]).node), self.shape[1]
        node = self.graph.node(
            "take", [entries, self.graph.in_memory(self.node)], (entries.shape[1], width), "float32", "indices"
        )
        return self.of(node, (*indices.shape, width))

    def spread(self, indices: Self, rows: int) -> Self:
        """A table in which each of these rows is added to the row with its number."""
        inputs = [self.graph.in_memory(it.node) for it in (indices.reshaped([-1]), self)]
        shape = (rows, self.shape[-1])
        return self.of(self.graph.node("spread", inputs, shape, "float32", "indices"), shape)


def _cost(graph: Graph, rows: int, right: Node, transposed_after: bool) -> float:
    """Of a product with so many rows, in vector multiplications."""
    depth, columns = right.shape
    vectors = -(-columns // lanes_for(columns, graph.lanes))
    moved = depth * (right.op == "transpose") + rows * (transposed_after and min(rows, columns) > 1)
    return vectors * (rows * depth + _PRODUCTS_PER_TRANSPOSED_VECTOR * moved)
