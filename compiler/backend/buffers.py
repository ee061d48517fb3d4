"""Arrays that TensorFlow reads where they lie. `tf.constant` would copy them."""

import math

import numpy as np
import tensorflow as tf
from numpy.typing import DTypeLike

from ..data.matrices import Array
from .network import Tensor

_ALIGNMENT = 64
_WORTH_SHARING = 1 << 16


def in_batches(values: Array, rows: Array, steps: int, batch: int) -> Array:
    """Those rows, and then zeros. A negative number picks the first row."""
    padded = _aligned((steps * batch, *values.shape[1:]), values.dtype)
    values.take(rows, axis=0, out=padded[: len(rows)], mode="clip")
    padded[len(rows) :] = 0
    return padded.reshape(steps, batch, *values.shape[1:])


def as_tensor(array: Array) -> Tensor:
    if array.nbytes < _WORTH_SHARING or array.ctypes.data % _ALIGNMENT:
        return tf.constant(array)
    return tf.experimental.dlpack.from_dlpack(array.__dlpack__())


def _aligned(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    size = math.prod(shape) * np.dtype(dtype).itemsize
    block = np.empty(size + _ALIGNMENT, np.uint8)
    return block[-block.ctypes.data % _ALIGNMENT :][:size].view(dtype).reshape(shape)
