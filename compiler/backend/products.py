"""A dense layer's product, in forms that run faster than Keras's own and give the same result."""

from typing import Any

import tensorflow as tf
from tensorflow.compiler.tf2xla.python.xla import optimization_barrier

Tensor = Any

_WIDE_KERNEL = 32


def sparse_product(rows: Tensor, kernel: Tensor, in_halves: bool) -> Tensor:
    """TensorFlow's sparse product uses one core, so two halves of the entries can run side by side."""
    if kernel.shape[1] >= _WIDE_KERNEL:
        return _gathered_product(rows, tf.convert_to_tensor(kernel))
    if not in_halves:
        return tf.sparse.sparse_dense_matmul(rows, kernel)
    count = tf.shape(rows.values)[0]
    halves = (
        entries_between(rows.indices, rows.values, first, end, rows.dense_shape)
        for first, end in ((0, count // 2), (count // 2, count))
    )
    return tf.add_n([tf.sparse.sparse_dense_matmul(half, kernel) for half in halves])


def entries_between(entries: Tensor, values: Tensor, first: Any, end: Any, shape: Tensor) -> Tensor:
    """Slicing a flat tensor is ten times as fast as slicing one of pairs."""
    pairs = tf.reshape(tf.slice(tf.reshape(entries, [-1]), [2 * first], [2 * (end - first)]), [-1, 2])
    return tf.SparseTensor(tf.cast(pairs, tf.int64), tf.slice(values, [first], [end - first]), shape)


def _gathered_product(rows: Tensor, kernel: Tensor) -> Tensor:
    """From 32 units up, TensorFlow's sparse product takes a path that is several times slower than this."""
    row, column = tf.unstack(tf.transpose(rows.indices), 2)
    values = rows.values[:, None]

    def summed(source: Tensor, picks: Tensor, places: Tensor, count: Any) -> Tensor:
        return tf.math.unsorted_segment_sum(tf.gather(source, picks) * values, places, count)

    def product(weights: Tensor) -> Any:
        # The gradient is dense, as it is for dense rows. A sparse one would change what the optimizer does.
        return summed(weights, column, row, rows.dense_shape[0]), lambda up: summed(up, row, column, kernel.shape[0])

    return tf.custom_gradient(product)(kernel)


@tf.custom_gradient  # type: ignore[untyped-decorator]
def product_by_rows(rows: Tensor, kernel: Tensor) -> Any:
    """XLA's fast kernels take no transposed first operand, and the kernel's gradient has one. So it is written out."""

    def gradients(upstream: Tensor) -> tuple[Tensor, Tensor]:
        (columns,) = optimization_barrier(tf.transpose(rows))
        return tf.matmul(upstream, kernel, transpose_b=True), tf.matmul(columns, upstream)

    return tf.matmul(rows, kernel), gradients
