"""The memory that generated code works in."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from ...data.matrices import Array
from .lowering.tensors import extent_of, is_kept_transposed, kept_extent
from .primitives import Extent, padded, stride_for

_LINE_PAIR = 128
"""A core fetches cache lines in pairs, so two buffers should not share one."""


def allocate(sizes: Sequence[int]) -> list[Array]:
    """Zeroed bytes. They come as one block, which the system can give in large pages."""
    starts = list(accumulate((size + -size % _LINE_PAIR for size in sizes), initial=0))
    block = np.zeros(starts[-1] + _LINE_PAIR, np.uint8)
    block = block[-block.ctypes.data % _LINE_PAIR :]
    return [block[start : start + size] for start, size in zip(starts, sizes, strict=False)]


def bytes_reached(shape: Extent, stride: int, dtype: str, lanes: int, transposed: bool) -> int:
    """Loops work on whole vectors, and a transpose also on whole blocks of rows."""
    rows = padded(shape[0], lanes) if transposed else shape[0]
    return ((rows - 1) * stride + padded(shape[1], lanes)) * np.dtype(dtype).itemsize


def matrix_in(memory: Array, shape: Extent, stride: int, dtype: str) -> Array:
    size = np.dtype(dtype).itemsize
    return np.ndarray(shape, dtype, memory, 0, (stride * size, size))


class Cell(NamedTuple):
    """A variable's memory, and a view of that in which it has Keras's shape."""

    memory: Array
    values: Array


def cells_for(arrays: Sequence[Array], tables: frozenset[Extent], lanes: int) -> list[Cell]:
    """They hold copies of the arrays."""
    extents = [kept_extent(it.shape, tables) for it in arrays]
    # A view of some columns may start anywhere in a row, so its last vector may end past the padding.
    sizes = [
        bytes_reached(extent, stride_for(extent[1], lanes), it.dtype.name, lanes, transposed=True) + it.itemsize * lanes
        for it, extent in zip(arrays, extents, strict=True)
    ]
    cells = []
    for array, extent, memory in zip(arrays, extents, allocate(sizes), strict=True):
        kept = matrix_in(memory, extent, stride_for(extent[1], lanes), array.dtype.name)
        flip = is_kept_transposed(extent_of(array.shape), tables)
        cells.append(Cell(memory, (kept.T if flip else kept).reshape(array.shape, copy=False)))
        cells[-1].values[...] = array
    return cells
