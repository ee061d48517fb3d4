"""Sparse rows in a form of fixed shape, which XLA can take: their entries in bundles of eight, and those in pages.

A batch has as many pages as it needs, so one very long text costs only its own batch.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ...data.matrices import Array, Sparse
from .buffers import in_batches
from .libraries import tf
from .network import Tensor

_BUNDLE = 8
_PAGES_TO_A_BATCH = 6
_SMALLEST_PAGE = 32
_SIZES_TO_A_DOUBLING = 4


class SparseBatch(NamedTuple):
    """Pages `first` up to `end`. A bundle has a row, and its entries' columns and values. Spare places hold 0."""

    rows: Tensor
    columns: Tensor
    values: Tensor
    first: Tensor
    end: Tensor
    height: Tensor
    width: Tensor

    def added_up(self, terms: Callable[[Tensor, Tensor, Tensor], tuple[Tensor, Tensor]], shape: list[Any]) -> Tensor:
        """From a page's rows, columns and values, `terms` gives places in the sum and what to add there."""

        def add_page(page: Tensor, total: Tensor) -> tuple[Tensor, Tensor]:
            rows, columns, values = (tf.gather(it, page) for it in (self.rows, self.columns, self.values))
            found = terms(rows, tf.cast(columns, tf.int32), tf.cast(values, tf.float32))
            return page + 1, tf.tensor_scatter_nd_add(total, *found)

        return tf.while_loop(lambda page, _: page < self.end, add_page, (self.first, tf.zeros(shape)))[1]

    def dense(self) -> Tensor:
        def terms(rows: Tensor, columns: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
            return tf.stack([tf.broadcast_to(rows[:, None], tf.shape(columns)), columns], axis=2), values

        values = self.added_up(terms, [self.height, self.width])
        return tf.ensure_shape(values, [height_of(self), tf.get_static_value(self.width)])

    def times(self, kernel: Tensor, compiled: bool) -> Tensor:
        """The kernel's gradient is dense. A sparse one would change what the optimizer does."""
        forward, backward = _COMPILED if compiled else (_product, _gradient)

        def product(weights: Tensor) -> tuple[Tensor, object]:
            return (
                tf.ensure_shape(forward(self, tf.stop_gradient(weights)), [height_of(self), kernel.shape[1]]),
                lambda upstream: tf.ensure_shape(backward(self, upstream), kernel.shape),
            )

        return tf.custom_gradient(product)(kernel)


def _product(batch: SparseBatch, kernel: Tensor) -> Tensor:
    def terms(rows: Tensor, columns: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
        # XLA makes one pass of a sum that is written out, but stores the terms of `reduce_sum` first.
        places = zip(tf.unstack(columns, _BUNDLE, 1), tf.unstack(values, _BUNDLE, 1), strict=True)
        return rows[:, None], tf.add_n([tf.gather(kernel, column) * value[:, None] for column, value in places])

    return batch.added_up(terms, [batch.height, kernel.shape[1]])


def _gradient(batch: SparseBatch, upstream: Tensor) -> Tensor:
    def terms(rows: Tensor, columns: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
        return columns[:, :, None], tf.gather(upstream, rows)[:, None, :] * values[:, :, None]

    return batch.added_up(terms, [batch.width, upstream.shape[1]])


_COMPILED = [tf.function(it, jit_compile=True, autograph=False) for it in (_product, _gradient)]


class Bundles:
    """Row i has counts[i] bundles, from firsts[i] on. Bundle 0 is empty."""

    def __init__(self, matrix: Sparse) -> None:
        lengths = np.diff(matrix.starts)
        self._counts = -(-lengths // _BUNDLE)
        self._firsts = 1 + np.cumsum(self._counts) - self._counts
        self._mean, self._longest = self._counts.mean(), self._counts.max()
        runs = np.column_stack([lengths, _BUNDLE * self._counts - lengths]).ravel()
        filled = np.repeat(np.tile([True, False], len(matrix)), runs).reshape(-1, _BUNDLE)
        self._columns = np.zeros((1 + len(filled), _BUNDLE), np.uint16 if matrix.width <= 2**16 else np.int32)
        self._values = np.zeros(self._columns.shape, np.uint8 if (matrix.values == 1).all() else np.float32)
        self._columns[1:][filled], self._values[1:][filled] = matrix.columns, matrix.values

    def in_pages(self, rows: Array, steps: int, batch: int) -> tuple[Array, Array, Array, Array]:
        """The rows, columns and values of a `SparseBatch`, and the page that each step starts at."""
        page = 2 ** round(math.log2(max(_SMALLEST_PAGE, batch * self._mean / _PAGES_TO_A_BATCH)))
        counts, firsts = (in_batches(it, steps, batch, rows) for it in (self._counts, self._firsts))
        used = counts.sum(axis=1)
        starts = np.concatenate([[0], np.cumsum(-(-used // page))], dtype=np.int32)
        # Each step gets one more row, to fill its last page. That row's numbers are negative, and so pick bundle 0.
        counts = np.column_stack([counts, -used % page]).ravel()
        firsts = np.column_stack([firsts, np.full(steps, -page)]).ravel()
        chosen = np.repeat(firsts - (np.cumsum(counts) - counts), counts) + np.arange(starts[-1] * page)
        owners = np.repeat(np.tile(np.arange(batch + 1, dtype=np.int32) % batch, steps), counts)
        room = _rounded_up(max(starts[-1], steps + (steps * batch * self._mean + self._longest) / page))
        columns, values = (in_batches(it, room, page, chosen) for it in (self._columns, self._values))
        return in_batches(owners, room, page), columns, values, starts


def _rounded_up(pages: float) -> int:
    """Each number of pages takes a program of its own, so there are few to choose from."""
    return math.ceil(2 ** (math.ceil(math.log2(pages) * _SIZES_TO_A_DOUBLING) / _SIZES_TO_A_DOUBLING))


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
