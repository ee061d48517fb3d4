"""Dropout masks for the XLA loop.

XLA's own random numbers cost more than the rest of a small network's step, and they differ from those that
`model.fit` draws. These are TensorFlow's usual ones, bit for bit: Philox 4x32-10 (Salmon et al., 2011), written so
that XLA runs it once for four values, and once for all the layers of a width.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .internals import next_seed
from .libraries import optimization_barrier, tf

Tensor = Any

_MULTIPLIERS = (np.uint64(0xD2511F53), np.uint64(0xCD9E8D57))
_KEY_STEPS = (0x9E3779B9, 0xBB67AE85)
_SEEDING_KEY = (0x3EC8F720, 0x02461E29)
_FRACTION_BITS = 23


def draw_masks(layers: Sequence[Any], rows: int, width: int) -> list[Tensor]:
    """Which values each Dropout layer keeps in this step. It advances their seeds, as calling them would."""
    seeds = tf.cast(tf.stack([next_seed(layer) for layer in layers]) % (tf.int32.max - 1), tf.uint32)
    zero = tf.constant(0, tf.uint32)
    key = [tf.constant(word, tf.uint32) for word in _SEEDING_KEY]
    *key, high, highest = optimization_barrier(*_philox([seeds[:, :1], zero, seeds[:, 1:], zero], key))
    counter = tf.cast(tf.range(-(-rows * width // 4)), tf.uint32)
    rates = tf.stack([tf.cast(layer.rate, tf.float32) for layer in layers])
    cuts = tf.cast(tf.math.ceil(rates * 2**_FRACTION_BITS), tf.int32)[:, None]
    kept = [
        tf.cast(tf.cast(word & np.uint32(2**_FRACTION_BITS - 1), tf.int32) >= cuts, tf.int32) * 256**place
        for place, word in enumerate(_philox([counter, zero, high, highest], key))
    ]
    # Without the barrier, XLA would draw the numbers again wherever a mask is used.
    (packed,) = optimization_barrier(tf.add_n(kept))
    masks = tf.reshape(tf.bitcast(packed, tf.uint8), [len(layers), -1])[:, : rows * width]
    return [tf.reshape(mask, [rows, width]) > 0 for mask in tf.unstack(masks)]


def _philox(words: list[Tensor], key: list[Tensor]) -> list[Tensor]:
    for turn in range(10):
        first, second = (tf.cast(word, tf.uint64) * it for word, it in zip(words[::2], _MULTIPLIERS, strict=True))
        keys = [word + np.uint32(turn * step % 2**32) for word, step in zip(key, _KEY_STEPS, strict=True)]
        words = [
            _high(second) ^ words[1] ^ keys[0],
            tf.cast(second, tf.uint32),
            _high(first) ^ words[3] ^ keys[1],
            tf.cast(first, tf.uint32),
        ]
    return words


def _high(product: Tensor) -> Tensor:
    return tf.cast(tf.bitwise.right_shift(product, np.uint64(32)), tf.uint32)
