"""What the compiler knows about each layer and merge, beyond its arguments. `KINDS` is the one table of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from math import prod
from typing import Literal, NamedTuple

from ..language import catalogue
from ..language.arguments import Arguments
from .types import Construct


class Term(NamedTuple):
    """One weight array of a layer."""

    role: str
    shape: tuple[int, ...]
    trainable: bool = True

    @property
    def size(self) -> int:
        return prod(self.shape)


@dataclass(frozen=True)
class LayerKind:
    """The width and the weights have no default, so every kind must state them."""

    width: Literal["same", "units", "halved", "summed", "vectors", "expanded"]
    """How the width of the result follows from the inputs. See `output_width`."""
    terms: Callable[[Construct, int], list[Term]]
    """Its weights, given the layer and the width of its input. A layer that reads indices is given their count."""
    random: bool = False
    """It disturbs values while training, and changes nothing at prediction."""
    drops: bool = False
    """Its `rate` is the share of the values that it drops."""
    straight: bool = False
    """At prediction it at most scales and shifts each value, so dense layers on either side of it act as one."""
    keeps_activation: bool = False
    """If its inputs are probabilities, or the results of any other activation, then so is its result."""
    normalizes: Literal["batch", "row"] | None = None
    """What it takes its mean and its variance over."""

    @property
    def is_dense(self) -> bool:
        """It multiplies by a kernel, and has the arguments `units` and `activation`."""
        return self.width == "units"

    @property
    def reads_indices(self) -> bool:
        return self.width == "vectors"

    @property
    def expands(self) -> bool:
        """It turns each number into a vector, with weights of that number's own."""
        return self.width == "expanded"

    @property
    def keeps_width(self) -> bool:
        """If so, all of its inputs must be equally wide."""
        return self.width == "same"

    @property
    def mixes_rows(self) -> bool:
        """A row's result depends on the rest of its batch, so rows of padding would change it."""
        return self.normalizes == "batch"

    @property
    def takes_any_scale(self) -> bool:
        return self.mixes_rows or self.reads_indices

    def output_width(self, layer: Arguments, input_widths: Sequence[int]) -> int:
        """A dense layer's activation comes after this, and may halve it."""
        match self.width:
            case "same":
                return input_widths[0]
            case "units":
                return layer.integer("units")
            case "halved":
                return input_widths[0] // 2
            case "summed":
                return sum(input_widths)
            case "vectors" | "expanded":
                return input_widths[0] * layer.integer("output_dim")


def _no_weights(layer: Construct, width: int) -> list[Term]:
    return []


def _kernel_and_bias(layer: Construct, width: int) -> list[Term]:
    units = layer.integer("units")
    bias = [Term("biases", (units,))] if layer["use_bias"] else []
    return [Term("weights", (width, units)), *bias]


def _vectors(layer: Construct, index_count: int) -> list[Term]:
    return [Term("vectors", (index_count, layer.integer("output_dim")))]


def _waves_and_maps(layer: Construct, width: int) -> list[Term]:
    waves, length = (width, layer.integer("frequencies")), layer.integer("output_dim")
    maps = [Term("weights", (*waves, length)), Term("biases", (width, length))]
    return [Term("frequencies", waves), Term("phases", waves), *maps]


def _factors(layer: Construct, width: int) -> list[Term]:
    return [Term("scales", (width,))]


def _slopes(layer: Construct, width: int) -> list[Term]:
    return [Term("slopes", (width,))]


def _scales_and_offsets(layer: Construct, width: int) -> list[Term]:
    return [Term(role, (width,)) for role, flag in (("scales", "scale"), ("offsets", "center")) if layer[flag]]


def _with_moving_statistics(layer: Construct, width: int) -> list[Term]:
    return [*_scales_and_offsets(layer, width), Term("moving statistics", (2, width), trainable=False)]


_ACTIVATION = LayerKind("same", _no_weights)
_NOISE = LayerKind("same", _no_weights, random=True, straight=True, keeps_activation=True)
_DROPOUT = LayerKind("same", _no_weights, random=True, drops=True, straight=True, keeps_activation=True)

KINDS = {
    "dense": LayerKind("units", _kernel_and_bias),
    "embedding": LayerKind("vectors", _vectors),
    "periodic": LayerKind("expanded", _waves_and_maps),
    "scale": LayerKind("same", _factors, straight=True),
    "prelu": LayerKind("same", _slopes),
    "batch_norm": LayerKind("same", _with_moving_statistics, straight=True, normalizes="batch"),
    "layer_norm": LayerKind("same", _scales_and_offsets, normalizes="row"),
    "dropout": _DROPOUT,
    "alpha_dropout": _DROPOUT,
    "gaussian_dropout": _NOISE,
    "gaussian_noise": _NOISE,
    "concat": LayerKind("summed", _no_weights),
    "add": LayerKind("same", _no_weights),
    "multiply": LayerKind("same", _no_weights),
    "average": LayerKind("same", _no_weights, keeps_activation=True),
    "glu": LayerKind("halved", _no_weights),
    "linear": LayerKind("same", _no_weights, straight=True, keeps_activation=True),
}
"""The catalogue's other activations share one kind. `repeat` and `residual` are expanded before a kind is needed."""


@cache
def kind_of(name: str) -> LayerKind:
    """Raises KeyError for a layer that the table lacks."""
    if name not in KINDS and name in catalogue.entries("activation"):
        return _ACTIVATION
    return KINDS[name]


def parameter_terms(layer: Construct, input_width: int, index_count: int | None = None) -> list[Term]:
    kind = kind_of(layer.name)
    return kind.terms(layer, (index_count or 0) if kind.reads_indices else input_width)
