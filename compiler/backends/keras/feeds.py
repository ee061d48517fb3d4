"""Carries a slice's encoded rows into the TensorFlow loop, and turns them into one batch at a time there."""

from typing import NamedTuple

import numpy as np

from ...data.matrices import Bytes, Matrix, Sparse
from .libraries import tf
from .network import Tensor


class DenseFeed(NamedTuple):
    values: Tensor

    def batch(self, first: Tensor, end: Tensor, width: int) -> Tensor:
        return self.values[first:end]


class ByteFeed(NamedTuple):
    """Bytes are scaled only after their batch is picked."""

    values: Tensor
    scale: Tensor
    offset: Tensor

    def batch(self, first: Tensor, end: Tensor, width: int) -> Tensor:
        return tf.ensure_shape(tf.cast(self.values[first:end], tf.float32) * self.scale + self.offset, [None, width])


class SparseFeed(NamedTuple):
    starts: Tensor
    places: Tensor
    values: Tensor

    def batch(self, first: Tensor, end: Tensor, width: int) -> Tensor:
        entries, top = slice(self.starts[first], self.starts[end]), tf.cast(first, tf.int64)
        shape = tf.stack([tf.cast(end, tf.int64) - top, width])
        return tf.SparseTensor(self.places[entries] - tf.stack([top, 0]), self.values[entries], shape)


Feed = DenseFeed | ByteFeed | SparseFeed


def feed_of(matrix: Matrix) -> Feed:
    if isinstance(matrix, Bytes):
        return ByteFeed(matrix.values, matrix.scale, matrix.offset)
    if isinstance(matrix, Sparse):
        return SparseFeed(matrix.starts, np.column_stack([matrix.entry_rows(), matrix.columns]), matrix.values)
    return DenseFeed(matrix.dense())
