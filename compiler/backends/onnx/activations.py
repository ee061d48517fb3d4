"""The ONNX form of each activation. A form takes a tensor, and the catalogue's arguments by name."""

import math
from collections.abc import Callable

import numpy as np

from ...plan import Construct
from .graph import Tensor


def _relu(x: Tensor, negative_slope: float, max_value: float | None, threshold: float) -> Tensor:
    if negative_slope and max_value is None and not threshold:
        return x.apply("LeakyRelu", alpha=float(negative_slope))
    result = x.apply("ThresholdedRelu", alpha=float(threshold)) if threshold else x.apply("Relu")
    if max_value is not None:
        result = result.apply("Min", max_value)
    return result + (x - threshold).apply("Min", 0) * negative_slope if negative_slope else result


def _sigmoid(x: Tensor) -> Tensor:
    """ONNX Runtime's own Sigmoid is right only to 1e-7, so it puts small probabilities in the wrong order."""
    return ((-x).apply("Exp") + 1).apply("Reciprocal")


def _gelu(x: Tensor, approximate: bool) -> Tensor:
    if approximate:
        curve = ((x + x * x * x * 0.044715) * math.sqrt(2 / math.pi)).apply("Tanh")
    else:
        curve = (x / math.sqrt(2)).apply("Erf")
    return x * (curve + 1) * 0.5


def _sparse_plus(x: Tensor) -> Tensor:
    rise = (x + 1).apply("Relu")
    return x.where_above(1, x, rise * rise / 4)


def _sparsemax(x: Tensor) -> Tensor:
    """The cut is the greatest of (the sum of the k largest values - 1) / k."""
    graph, width = x.graph, x.apply("Shape", start=1)
    descending, _ = x.apply_for_two("TopK", width)
    counts = graph.constant(1, x.dtype).apply("Expand", width).apply("CumSum", graph.constant(0, np.int64))
    cuts = (descending.apply("CumSum", graph.constant(1, np.int64)) - 1) / counts
    return (x - cuts.apply("ReduceMax", axes=[1])).apply("Relu")


def _glu(x: Tensor) -> Tensor:
    values, gates = x.apply_for_two("Split", axis=1)
    return values * _sigmoid(gates)


ACTIVATIONS: dict[str, Callable[..., Tensor]] = {
    "linear": lambda x: x,
    "relu": _relu,
    "sigmoid": _sigmoid,
    "softmax": lambda x: x.apply("Softmax"),
    "tanh": lambda x: x.apply("Tanh"),
    "gelu": _gelu,
    "silu": lambda x: x * _sigmoid(x),
    "mish": lambda x: x * x.apply("Softplus").apply("Tanh"),
    "selu": lambda x: x.apply("Selu"),
    "elu": lambda x, alpha: x.apply("Elu", alpha=float(alpha)),
    "celu": lambda x, alpha: x.apply("Celu", alpha=float(alpha)),
    "leaky_relu": lambda x, negative_slope: x.apply("LeakyRelu", alpha=float(negative_slope)),
    "relu6": lambda x: x.apply("Clip", 0, 6),
    "softplus": lambda x: x.apply("Softplus"),
    "softsign": lambda x: x.apply("Softsign"),
    "exponential": lambda x: x.apply("Exp"),
    "hard_sigmoid": lambda x: x.apply("HardSigmoid", alpha=1 / 6),
    "hard_silu": lambda x: x * x.apply("HardSigmoid", alpha=1 / 6),
    "hard_tanh": lambda x: x.apply("Clip", -1, 1),
    "hard_shrink": lambda x, threshold: x.apply("Shrink", lambd=float(threshold)),
    "soft_shrink": lambda x, threshold: x.apply("Shrink", lambd=float(threshold), bias=float(threshold)),
    "tanh_shrink": lambda x: x - x.apply("Tanh"),
    "log_sigmoid": lambda x: -(-x).apply("Softplus"),
    "log_softmax": lambda x: x.apply("LogSoftmax"),
    "sparse_plus": _sparse_plus,
    "sparse_sigmoid": lambda x: x.apply("HardSigmoid", alpha=0.5),
    "sparsemax": _sparsemax,
    "squareplus": lambda x, b: (x + (x * x + b).apply("Sqrt")) / 2,
    "glu": _glu,
    "threshold": lambda x, threshold, default_value: x.where_above(threshold, x, default_value),
}


def activated(x: Tensor, activation: Construct) -> Tensor:
    return ACTIVATIONS[activation.name](x, **activation.arguments)
