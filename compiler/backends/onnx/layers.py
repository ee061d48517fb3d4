"""The ONNX form of each layer and merge, as it acts in prediction."""

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import reduce

import numpy as np

from ...data.matrices import Array
from ...plan import Construct
from .activations import ACTIVATIONS, activated
from .graph import Tensor


@dataclass(frozen=True)
class Layer:
    construct: Construct
    inputs: list[Tensor]
    parts: list[Mapping[str, Array]]
    """The weights of each Keras layer in it that has any, by Keras's names for them, such as `kernel`."""

    @property
    def weights(self) -> Mapping[str, Array]:
        return self.parts[0] if self.parts else {}

    @property
    def input(self) -> Tensor:
        (only,) = self.inputs
        return only


def average(tensors: list[Tensor]) -> Tensor:
    return reduce(operator.add, tensors) / len(tensors) if len(tensors) > 1 else tensors[0]


def _dense(layer: Layer) -> Tensor:
    bias = [layer.weights["bias"]] if layer.construct["use_bias"] else []
    result = layer.input.apply("Gemm", layer.weights["kernel"], *bias)
    activation = layer.construct.arguments["activation"]
    return activated(result, activation) if isinstance(activation, Construct) else result


def _batch_norm(layer: Layer) -> Tensor:
    """The statistics are fixed, so it comes to one product and one sum."""
    construct, weights = layer.construct, layer.weights
    gamma, beta = weights["gamma"] if construct["scale"] else 1, weights["beta"] if construct["center"] else 0
    factor: Array = gamma / np.sqrt(weights["moving_variance"] + construct.number("epsilon"))
    offset: Array = beta - weights["moving_mean"] * factor
    return layer.input * factor + offset


def _layer_norm(layer: Layer) -> Tensor:
    """The mean goes first, so that a row far from zero keeps the digits of its variance."""
    centred = layer.input - layer.input.apply("ReduceMean", axes=[1])
    variance = (centred * centred).apply("ReduceMean", axes=[1])
    epsilon = layer.construct.number("epsilon")
    result = centred / (variance + epsilon).apply("Sqrt")
    if layer.construct["scale"]:
        result *= layer.weights["gamma"]
    return result + layer.weights["beta"] if layer.construct["center"] else result


def _embedding(layer: Layer) -> Tensor:
    vectors = layer.input.graph.constant(layer.weights["embeddings"], np.float32)
    return vectors.apply("Gather", layer.input.cast(np.int64)).apply("Flatten")


def _periodic(layer: Layer) -> Tensor:
    """The numbers' axis goes first, so that each number's map is one product for the whole batch."""
    waves, maps = layer.parts
    numbers = layer.input.apply("Transpose")
    angles = numbers.apply("Unsqueeze", numbers.graph.constant([2], np.int64)) * waves["kernel"][:, None]
    vectors = (angles + waves["bias"][:, None]).apply("Cos").apply("MatMul", maps["kernel"])
    return vectors.apply("Transpose", perm=[1, 0, 2]).apply("Flatten") + maps["bias"].ravel()


def _unchanged(layer: Layer) -> Tensor:
    return layer.input


LAYERS: dict[str, Callable[[Layer], Tensor]] = {
    "dense": _dense,
    "dropout": _unchanged,
    "alpha_dropout": _unchanged,
    "gaussian_dropout": _unchanged,
    "gaussian_noise": _unchanged,
    "batch_norm": _batch_norm,
    "layer_norm": _layer_norm,
    "prelu": lambda layer: layer.input.apply("PRelu", layer.weights["alpha"]),
    "embedding": _embedding,
    "periodic": _periodic,
    "scale": lambda layer: layer.input * (layer.weights["kernel"] * layer.construct.number("gain")),
    "concat": lambda layer: layer.inputs[0].apply("Concat", *layer.inputs[1:], axis=1),
    "add": lambda layer: reduce(operator.add, layer.inputs),
    "multiply": lambda layer: reduce(operator.mul, layer.inputs),
    "average": lambda layer: average(layer.inputs),
}


def result_of(layer: Layer) -> Tensor:
    name = layer.construct.name
    return activated(layer.input, layer.construct) if name in ACTIVATIONS else LAYERS[name](layer)
