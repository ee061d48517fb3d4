"""The random numbers that `model.fit` draws, from TensorFlow's generator: Philox 4x32-10 (Salmon et al., 2011).

Each 32-bit word lies in a 64-bit lane, where one multiplication gives both halves of its product.
"""

import math

from . import functions
from .frame import Frame
from .values import Value

_MULTIPLIERS = (0xD2511F53, 0xCD9E8D57)
_KEY_STEPS = (0x9E3779B9, 0xBB67AE85)
_SEEDING_KEY = (0x3EC8F720, 0x02461E29)
_ROUNDS = 10
_WORD = 2**32 - 1
_FRACTION = 2**23 - 1
_ONE = 127 << 23


def random(frame: Frame) -> None:
    """TensorFlow numbers the values along each row of the batch, which is a column here, and draws four at once."""
    (distribution, units), (seed, result), lanes = frame.routine.detail, frame.operands, frame.lanes
    seeds = [seed[0], seed[0] >> 32, seed[1], seed[1] >> 32]
    *key, high, highest = (it.splat(lanes) for it in _philox(seeds, list(map(frame.index, _SEEDING_KEY))))

    def drawn(counter: Value) -> list[Value]:
        words = _philox([counter, counter >> 32, high, highest], key)
        uniform = [((it.converted("int32") & _FRACTION) | _ONE).bits_as("float32") - 1 for it in words]
        return uniform if distribution == "uniform" else [*_normal(*uniform[:2]), *_normal(*uniform[2:])]

    starts = frame.vector([units * lane for lane in range(lanes)], "int64")
    with frame.loop(0, frame.rows, 4) as row, frame.loop(0, frame.width, lanes) as column:
        number = ((frame.left + column) * units + frame.top + row).splat(lanes) + starts
        values = drawn(number >> 2)
        if units % 4:
            values, skipped = values + drawn((number >> 2) + 1), number.converted("int32")
            for shift in (2, 1):
                wanted = (skipped & shift).converted("bool")
                values = [this.unless(wanted, later) for this, later in zip(values, values[shift:], strict=False)]
        for down, value in enumerate(values[:4]):
            with frame.when(row + down < frame.rows):
                result.at(row + down, column).store(value)


def _philox(words: list[Value], key: list[Value]) -> list[Value]:
    for turn in range(_ROUNDS):
        first, second = ((word & _WORD) * it for word, it in zip(words[::2], _MULTIPLIERS, strict=True))
        keys = [word + turn * step for word, step in zip(key, _KEY_STEPS, strict=True)]
        words = [(second >> 32) ^ words[1] ^ keys[0], second, (first >> 32) ^ words[3] ^ keys[1], first]
    return words


def _normal(first: Value, second: Value) -> list[Value]:
    """By the Box-Muller transform."""
    radius, angle = (functions.log(first.maximum(1e-7)) * -2).apply("sqrt"), second * (2 * math.pi)
    return [functions.sin(angle) * radius, functions.cos(angle) * radius]
