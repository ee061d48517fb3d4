"""Carries encoded rows into the loop, and turns them into one batch at a time there."""

from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from ..data.matrices import Array, Bytes, Matrix, Sparse
from .network import Tensor


class DenseFeed(NamedTuple):
    values: Tensor

    def batch(self, step: Any, width: int) -> Tensor:
        return tf.ensure_shape(tf.gather(self.values, step), [None, width])


class ByteFeed(NamedTuple):
    """Bytes are scaled only after their batch is picked."""

    values: Tensor
    scale: Tensor
    offset: Tensor

    def batch(self, step: Any, width: int) -> Tensor:
        return tf.cast(DenseFeed(self.values).batch(step, width), tf.float32) * self.scale + self.offset


class SparseFeed(NamedTuple):
    entries: Tensor
    """The row in its batch and the column of each value."""
    values: Tensor
    starts: Tensor
    rows: Tensor

    def batch(self, step: Any, width: int) -> Tensor:
        first, end = self.starts[step], self.starts[step + 1]
        return tf.SparseTensor(self.entries[first:end], self.values[first:end], tf.stack([self.rows, width]))


Feed = DenseFeed | ByteFeed | SparseFeed


def feed_of(matrix: Matrix, steps: int, batch: int) -> Feed:
    if isinstance(matrix, Bytes):
        return ByteFeed(in_batches(matrix.values, steps, batch), matrix.scale, matrix.offset)
    if not isinstance(matrix, Sparse):
        return DenseFeed(in_batches(matrix.dense(), steps, batch))
    entries = np.empty((len(matrix.columns), 2), np.int64)
    entries[:, 0] = np.repeat(np.arange(len(matrix)) % batch, np.diff(matrix.starts))
    entries[:, 1] = matrix.columns
    starts = matrix.starts[np.minimum(np.arange(steps + 1) * batch, len(matrix))]
    return SparseFeed(entries, matrix.values, starts, np.array(batch, np.int64))


def in_batches(values: Array, steps: int, batch: int) -> Array:
    """Zero rows fill the end, so that every call has the same shape and needs no new program."""
    if len(values) < steps * batch:
        values = np.concatenate([values, np.zeros((steps * batch - len(values), *values.shape[1:]), values.dtype)])
    return values.reshape(steps, batch, *values.shape[1:])
