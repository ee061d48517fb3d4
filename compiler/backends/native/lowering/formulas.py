"""TensorFlow's element-wise operations, and those along the last axis, as formulas of primitives."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from ..primitives import NotLowered
from .tensors import Tensor

_SELU_SCALE, _SELU_ALPHA = 1.0507009873554805, 1.6732632423543772
_MOST_MULTIPLICATIONS = 8


def _primitive(name: str) -> Callable[..., Tensor]:
    return lambda first, *rest: first.apply(name, *rest)


def _is_only(x: Tensor, value: float, beside: Tensor) -> bool:
    return x.known_value == value and np.broadcast_shapes(x.shape, beside.shape) == beside.shape


def _multiply(x: Tensor, y: Tensor) -> Tensor:
    return x if _is_only(y, 1, x) else y if _is_only(x, 1, y) else x * y


def _divide(x: Tensor, y: Tensor) -> Tensor:
    """One division and many multiplications are faster than many divisions."""
    if y.known_value:
        return _multiply(x, x.number(1 / y.known_value).broadcast(y.shape))
    return x * (1 / y) if y.shape == () != x.shape else x / y


def _divide_or_zero(x: Tensor, y: Tensor) -> Tensor:
    return _divide(x, y) if y.known_value else (x / y).unless(y.equals(0), 0)


def _modulo(x: Tensor, y: Tensor) -> Tensor:
    if not x.dtype.startswith("int") or (y.known_value or 0) <= 0:
        raise NotLowered("a remainder that is not of whole numbers, by a positive constant")
    remainder = x.apply("remainder", y)
    return remainder.unless(remainder < 0, remainder + y)


def _power(x: Tensor, y: Tensor) -> Tensor:
    """Small whole powers are multiplied out, which also serves a negative base."""
    exponent = y.known_value
    if exponent is None or 2 * exponent % 1 or abs(exponent) > _MOST_MULTIPLICATIONS:
        return x.apply("power", y)
    factors = [x] * int(abs(exponent)) + ([x.apply("sqrt")] if exponent % 1 else [])
    power = reduce(Tensor.__mul__, factors) if factors else x.number(1).broadcast(x.shape)
    return 1 / power if exponent < 0 else power


def _sigmoid(x: Tensor) -> Tensor:
    return 1 / ((-x).apply("exp") + 1)


def _elu(x: Tensor, alpha: float = 1) -> Tensor:
    return x.unless(x < 0, _multiply(x.apply("expm1"), x.number(alpha)))


def _select_rows(condition: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """In the older `Select`, a vector of conditions picks whole rows."""
    return x.where(condition.reshaped([-1, 1]) if len(condition.shape) == 1 < len(x.shape) else condition, y)


def _exponentials(logits: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    shifted = logits - logits.reduced("maximum", [-1])
    powers = shifted.apply("exp")
    return shifted, powers, powers.reduced("add", [-1])


def _softmax(logits: Tensor) -> Tensor:
    _, powers, total = _exponentials(logits)
    return powers * (1 / total)


def _log_softmax(logits: Tensor) -> Tensor:
    shifted, _, total = _exponentials(logits)
    return shifted - total.apply("log")


def _cross_entropy(logits: Tensor, labels: Tensor) -> list[Tensor]:
    """The loss of each row, and its gradient."""
    return [-(labels * _log_softmax(logits)).reduced("add", [-1], keep=False), _softmax(logits) - labels]


def one_hot(indices: Tensor, depth: int) -> Tensor:
    places = indices.space.constant(np.arange(depth, dtype=indices.dtype))
    return indices.reshaped([*indices.shape, 1]).equals(places)


def _cross_entropy_by_number(logits: Tensor, numbers: Tensor) -> list[Tensor]:
    return _cross_entropy(logits, one_hot(numbers, logits.shape[-1]).converted(logits.dtype))


FORMULAS: dict[str, Callable[..., Any]] = {
    **{name: _primitive(name.lower()) for name in ("Exp", "Expm1", "Log", "Log1p", "Tanh", "Erfc", "Sqrt")},
    **{name: _primitive(name.lower()) for name in ("Sin", "Cos", "Floor", "Less", "Equal")},
    "AddV2": Tensor.__add__,
    "BiasAdd": Tensor.__add__,
    "AddN": lambda *terms: reduce(Tensor.__add__, terms),
    "Sub": Tensor.__sub__,
    "Mul": _multiply,
    "RealDiv": _divide,
    "DivNoNan": _divide_or_zero,
    "FloorMod": _modulo,
    "FloorDiv": lambda x, y: (x - _modulo(x, y)) / y,
    "Neg": Tensor.__neg__,
    "Abs": abs,
    "Sign": lambda x: x.unless(x > 0, 1).unless(x < 0, -1),
    "Ceil": lambda x: -(-x).apply("floor"),
    "Square": lambda x: x * x,
    "Reciprocal": lambda x: 1 / x,
    "Rsqrt": lambda x: 1 / x.apply("sqrt"),
    "Pow": _power,
    "Maximum": Tensor.maximum,
    "Minimum": Tensor.minimum,
    "LessEqual": Tensor.__le__,
    "Greater": Tensor.__gt__,
    "GreaterEqual": Tensor.__ge__,
    "NotEqual": _primitive("unequal"),
    "IsNan": Tensor.is_nan,
    "LogicalAnd": Tensor.__and__,
    "LogicalOr": Tensor.__or__,
    "Select": _select_rows,
    "SelectV2": lambda condition, x, y: x.where(condition, y),
    "Relu": lambda x: x.unless(x < 0, 0),
    "Relu6": lambda x: x.unless(x < 0, 0).unless(x > 6, 6),
    "Elu": _elu,
    "Selu": lambda x: _elu(x, _SELU_ALPHA) * _SELU_SCALE,
    "Sigmoid": _sigmoid,
    "Softplus": lambda x: x.maximum(0) + (-abs(x)).apply("exp").apply("log1p"),
    "Softsign": lambda x: x / (abs(x) + 1),
    "Softmax": _softmax,
    "LogSoftmax": _log_softmax,
    "SoftmaxCrossEntropyWithLogits": _cross_entropy,
    "SparseSoftmaxCrossEntropyWithLogits": _cross_entropy_by_number,
    # These take the upstream gradient and the operation's input x, or its result y.
    "ReluGrad": lambda gradient, x: gradient.where(x > 0, 0),
    "Relu6Grad": lambda gradient, x: gradient.where((x > 0) & (x < 6), 0),
    "SoftplusGrad": lambda gradient, x: gradient * _sigmoid(x),
    "SoftsignGrad": lambda gradient, x: gradient / ((abs(x) + 1) * (abs(x) + 1)),
    "SigmoidGrad": lambda y, gradient: gradient * y * (1 - y),
    "TanhGrad": lambda y, gradient: gradient * (1 - y * y),
    "SqrtGrad": lambda y, gradient: gradient * 0.5 / y,
    "RsqrtGrad": lambda y, gradient: gradient * -0.5 * y * y * y,
}
"""Each takes only tensors."""
