"""A dense layer's product, in the forms that XLA runs fastest. Only the order of its sums differs from Keras's."""

from typing import Any

from .libraries import optimization_barrier, tf
from .network import Tensor
from .passes import Halves


def dense_product(rows: Tensor, kernel: Tensor, halves: Halves | None) -> Tensor:
    """XLA gives one core to a product of moderate size, but two cores to a pair of them."""
    height, (width, units) = rows.shape[0], kernel.shape
    if halves == "rows":
        pair = _product(tf.reshape(rows, [2, height // 2, width]), tf.stack([kernel, kernel]))
        return tf.reshape(pair, [height, units])
    if halves == "inputs":
        columns = tf.transpose(tf.reshape(rows, [height, 2, width // 2]), [1, 0, 2])
        return tf.add_n(tf.unstack(_product(columns, tf.reshape(kernel, [2, width // 2, units]))))
    return _product(rows, kernel) if min(height, width, units) > 1 else tf.matmul(rows, kernel)


@tf.custom_gradient  # type: ignore[untyped-decorator]
def _product(rows: Tensor, kernel: Tensor) -> Any:
    """XLA's fast kernels repack their second operand, and take no transposed first one.

    So each gradient is computed either as it stands or transposed, whichever moves fewer values.
    """
    height, (width, units) = rows.shape[-2], kernel.shape[-2:]

    def gradients(upstream: Tensor) -> tuple[Tensor, Tensor]:
        if 2 * height <= units:
            of_rows = tf.linalg.matrix_transpose(_stored(tf.matmul(kernel, upstream, transpose_b=True)))
        else:
            of_rows = tf.matmul(upstream, kernel, transpose_b=True)
        if units * (height + width) < height * width:
            return of_rows, tf.linalg.matrix_transpose(_stored(tf.matmul(_transposed(upstream), rows)))
        return of_rows, tf.matmul(_transposed(rows), upstream)

    return tf.matmul(rows, kernel), gradients


def _transposed(matrix: Tensor) -> Tensor:
    return _stored(tf.linalg.matrix_transpose(matrix))


def _stored(tensor: Tensor) -> Tensor:
    """It keeps XLA from folding a transposition back into the product."""
    return optimization_barrier(tensor)[0]
