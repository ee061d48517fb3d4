"""The exponential and its kin on float32 vectors, to within a few units in the last place. A NaN stays one."""

import math
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from .values import Value

_ROUNDER = 1.5 * 2**23
"""Adding this rounds to a whole number, which the sum's lowest bits then hold."""
_FRACTION_BITS = 23
_SIGN = -(2**31)
_ERFC_VANISHES = 10.0


def _polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    """The constant term is first. The even and the odd terms make two chains, each half as long as one would be."""
    square = x * x

    def chain(terms: Sequence[float]) -> Value:
        return chain(terms[1:]) * square + terms[0] if len(terms) > 1 else x.number(terms[0])

    return chain(coefficients[1::2]) * x + chain(coefficients[::2])


def _less_multiples(x: Value, count: Value, period: float, pieces: int) -> Value:
    """x - count × period. Each piece of the period but the last is short enough for its product to be exact."""
    for piece in range(pieces, 0, -1):
        fraction, exponent = math.frexp(period)
        short = math.ldexp(round(fraction * 2**11), exponent - 11) if piece > 1 else period
        x, period = x - count * short, period - short
    return x


def _exponential_parts(x: Value) -> tuple[Value, Value, Value]:
    """e^x, and n and e^r - 1 such that x = n log 2 + r."""
    x = x.unless(x < -87.5, -87.5).unless(x > 89, 89)
    rounded = x * (1 / math.log(2)) + _ROUNDER
    count = rounded - _ROUNDER
    rest = _less_multiples(x, count, math.log(2), 2)
    above_one = rest * rest * _polynomial(rest, [1 / math.factorial(n) for n in range(2, 8)]) + rest
    # Half of 2^n can be written down even where 2^n cannot, and is 0 at the lower limit.
    half = ((rounded.bits_as("int32") + 126) << _FRACTION_BITS).bits_as("float32")
    return (above_one * 2 + 2) * half, count, above_one


def exp(x: Value) -> Value:
    return _exponential_parts(x)[0]


def expm1(x: Value) -> Value:
    power, count, above_one = _exponential_parts(x)
    return above_one.where(count.equals(0), power - 1)


def tanh(x: Value) -> Value:
    below = expm1(abs(x) * -2)
    return _flipped(abs(below / (below + 2)), x.bits_as("int32") & _SIGN)


def _flipped(x: Value, sign_bits: Value) -> Value:
    return (x.bits_as("int32") ^ sign_bits).bits_as("float32")


def log(x: Value) -> Value:
    """x = m 2^n with m about 1, and log m = 2 artanh((m - 1) / (m + 1))."""
    root_half = int(np.float32(math.sqrt(0.5)).view(np.int32))
    bits = x.bits_as("int32") + ((127 << _FRACTION_BITS) - root_half)
    count = ((bits >> _FRACTION_BITS) - 127).converted("float32")
    near_one = ((bits & (2**_FRACTION_BITS - 1)) + root_half).bits_as("float32")
    ratio = (near_one - 1) / (near_one + 1)
    result: Value = ratio * _polynomial(ratio * ratio, [2 / n for n in range(1, 11, 2)]) + count * math.log(2)
    return result.where(x < math.inf, x).unless(x < 0, math.nan).unless(x.equals(0), -math.inf)


def log1p(x: Value) -> Value:
    """The ratio makes up for what was rounded away in 1 + x."""
    total = x + 1
    return (log(total) * (x / (total - 1))).unless(total.equals(1) | x.equals(math.inf), x)


def power(x: Value, y: Value) -> Value:
    """Of a base that is not negative."""
    return exp(y * log(x)).unless(y.equals(0), 1)


def erfc(x: Value) -> Value:
    size = abs(x).minimum(_ERFC_VANISHES)
    squeezed = 1 / (size * 0.5 + 1)
    tail = squeezed * _polynomial(squeezed - 0.5, _erfc_coefficients()) * exp(-size * size)
    return tail.unless(x < 0, 2 - tail)


@cache
def _erfc_coefficients() -> list[float]:
    """With t = 1 / (1 + x / 2), erfc(x) e^(x²) / t is nearly a polynomial in t - 1/2."""

    def smooth(centred: float) -> float:
        x = 2 / (centred + 0.5) - 2
        return math.erfc(x) * math.exp(x * x) / (centred + 0.5)

    fitted = Chebyshev.interpolate(np.vectorize(smooth), 9, [1 / (1 + _ERFC_VANISHES / 2) - 0.5, 0.5])
    return list(map(float, fitted.convert(kind=Polynomial).coef))


def sin(x: Value) -> Value:
    return _wave(x, 0)


def cos(x: Value) -> Value:
    return _wave(x, 0.5)


def _wave(x: Value, lead: float) -> Value:
    """sin(x + lead π), for x up to some thousands."""
    rounded = x * (1 / math.pi) + lead + _ROUNDER
    rest = _less_multiples(x, rounded - _ROUNDER - lead, math.pi, 3)
    series = _polynomial(rest * rest, [(-1) ** n / math.factorial(2 * n + 1) for n in range(7)])
    return _flipped(rest * series, rounded.bits_as("int32") << 31)


FUNCTIONS: dict[str, Callable[..., Value]] = {
    it.__name__: it for it in (exp, expm1, tanh, log, log1p, power, erfc, sin, cos)
}
FROM_THE_C_LIBRARY = frozenset({"exp", "log", "power", "sin", "cos"})
"""For a lone number, such as a learning rate. TensorFlow's then come from there too, and round the same way."""
