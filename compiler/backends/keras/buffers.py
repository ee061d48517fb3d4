"""Arrays that TensorFlow reads where they lie. `tf.constant` would copy them."""

import math

import numpy as np
from numpy.typing import DTypeLike

from ...data.matrices import Array
from .libraries import tf
from .network import Tensor

_ALIGNMENT = 64
_WORTH_SHARING = 1 << 16


def in_batches(values: Array, steps: int, batch: int, rows: Array | None = None) -> Array:
    """All the rows or the given ones, and then zeros. A negative number picks the first row."""
    padded, count = _aligned((steps * batch, *values.shape[1:]), values.dtype), len(values if rows is None else rows)
    if rows is None:
        padded[:count] = values
    else:
        values.take(rows, axis=0, out=padded[:count], mode="clip")
    padded[count:] = 0
    return padded.reshape(steps, batch, *values.shape[1:])


def as_tensor(array: Array) -> Tensor:
    if array.nbytes < _WORTH_SHARING or array.ctypes.data % _ALIGNMENT:
        return tf.constant(array)
    return tf.experimental.dlpack.from_dlpack(array.__dlpack__())


def _aligned(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    size = math.prod(shape) * np.dtype(dtype).itemsize
    block = np.empty(size + _ALIGNMENT, np.uint8)
    return block[-block.ctypes.data % _ALIGNMENT :][:size].view(dtype).reshape(shape)
