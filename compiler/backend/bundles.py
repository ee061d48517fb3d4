"""Sparse rows in a form of fixed shape, which XLA can take: their entries in bundles of eight."""

import math
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import tensorflow as tf

from ..data.matrices import Array, Sparse
from .buffers import in_batches
from .network import Tensor

_BUNDLE = 8
_SIZES_TO_A_DOUBLING = 4


class SparseBatch(NamedTuple):
    """For each bundle: its row, and its entries' columns and values. Values of zero fill the spare places."""

    rows: Tensor
    columns: Tensor
    values: Tensor
    height: Tensor
    width: Tensor

    def dense(self) -> Tensor:
        cells = tf.stack([tf.broadcast_to(self.rows[:, None], tf.shape(self.columns)), self.columns], axis=2)
        values = tf.scatter_nd(cells, self.values, tf.stack([self.height, self.width]))
        return tf.ensure_shape(values, [height_of(self), tf.get_static_value(self.width)])

    def times(self, kernel: Tensor, compiled: bool) -> Tensor:
        """The kernel's gradient is dense. A sparse one would change what the optimizer does."""
        forward, backward = _COMPILED if compiled else (_product, _gradient)

        def product(weights: Tensor) -> tuple[Tensor, object]:
            return (
                tf.ensure_shape(forward(self, weights), [height_of(self), kernel.shape[1]]),
                lambda upstream: tf.ensure_shape(backward(self, upstream), kernel.shape),
            )

        return tf.custom_gradient(product)(kernel)


def _product(batch: SparseBatch, kernel: Tensor) -> Tensor:
    # XLA makes one pass of a sum that is written out, but stores the terms of `reduce_sum` first.
    places = zip(tf.unstack(batch.columns, _BUNDLE, 1), tf.unstack(batch.values, _BUNDLE, 1), strict=True)
    sums = tf.add_n([tf.gather(kernel, columns) * values[:, None] for columns, values in places])
    return tf.math.unsorted_segment_sum(sums, batch.rows, batch.height)


def _gradient(batch: SparseBatch, upstream: Tensor) -> Tensor:
    shares = tf.gather(upstream, batch.rows)[:, None, :] * batch.values[:, :, None]
    return tf.math.unsorted_segment_sum(shares, batch.columns, batch.width)


_COMPILED = [tf.function(it, jit_compile=True, autograph=False) for it in (_product, _gradient)]


class Bundles:
    """Row i has counts[i] bundles, from firsts[i] on. Bundle 0 is empty."""

    def __init__(self, matrix: Sparse) -> None:
        lengths = np.diff(matrix.starts)
        self._counts = -(-lengths // _BUNDLE)
        self._firsts = 1 + np.cumsum(self._counts) - self._counts
        self._spread = self._counts.mean(), self._counts.std(), self._counts.max()
        runs = np.column_stack([lengths, _BUNDLE * self._counts - lengths]).ravel()
        filled = np.repeat(np.tile([True, False], len(matrix)), runs).reshape(-1, _BUNDLE)
        self._columns = np.zeros((1 + len(filled), _BUNDLE), np.uint16 if matrix.width <= 2**16 else np.int32)
        self._values = np.zeros(self._columns.shape, np.uint8 if (matrix.values == 1).all() else np.float32)
        self._columns[1:][filled], self._values[1:][filled] = matrix.columns, matrix.values

    def in_batches(self, rows: Array, steps: int, batch: int) -> tuple[Array, Array, Array]:
        """For each step, the arrays of a `SparseBatch`."""
        counts, firsts = (in_batches(it, steps, batch, rows) for it in (self._counts, self._firsts))
        used = counts.sum(axis=1)
        room = self._room(batch, max(1, int(used.max())))
        # Each step gets one more row, for the rest of its room. That row's numbers are negative, and so pick bundle 0.
        counts = np.column_stack([counts, room - used]).ravel()
        firsts = np.column_stack([firsts, np.full(steps, -room)]).ravel()
        chosen = np.repeat(firsts - (np.cumsum(counts) - counts), counts) + np.arange(steps * room)
        owners = np.repeat(np.tile(np.arange(batch + 1, dtype=np.int32) % batch, steps), counts)
        columns, values = (in_batches(it, steps, room, chosen) for it in (self._columns, self._values))
        return owners.reshape(steps, room), columns, values

    def _room(self, batch: int, needed: int) -> int:
        """Each size takes a program of its own, so this is one that nearly every random batch fits."""
        mean, deviation, highest = self._spread
        likely = min(batch * highest, batch * mean + 3 * deviation * math.sqrt(batch) + highest)
        size = math.ceil(math.log2(max(needed, likely)) * _SIZES_TO_A_DOUBLING) / _SIZES_TO_A_DOUBLING
        return max(needed, int(2**size))


_bundled: WeakKeyDictionary[Sparse, Bundles] = WeakKeyDictionary()


def bundles_of(matrix: Sparse) -> Bundles:
    if matrix not in _bundled:
        _bundled[matrix] = Bundles(matrix)
    return _bundled[matrix]


def densified(tensor: Tensor) -> Tensor:
    return tensor.dense() if isinstance(tensor, SparseBatch) else tensor


def height_of(tensor: Tensor) -> Any:
    """None where a program takes any number of rows."""
    if not isinstance(tensor, SparseBatch):
        return tensor.shape[0]
    known = tf.get_static_value(tensor.height)
    return None if known is None else int(known)
