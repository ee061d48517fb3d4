"""A step of training or scoring as Keras computes it: TensorFlow's graph, as plain data."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from ..data.matrices import Array

Shape = tuple[int, ...]
Reference = str | Array
"""The name of an operation's result, or a constant."""


class Operation(NamedTuple):
    type: str
    inputs: list[Reference]
    attributes: Mapping[str, Any]
    """A data type is given by its name, and a branch as a `Graph`."""
    results: list[str]


@dataclass(frozen=True)
class Graph:
    """Its operations are in the order that the program made them, and none has only constants as inputs."""

    inputs: list[str]
    operations: list[Operation]
    outputs: list[Reference]


class Argument(NamedTuple):
    """An input of a step. `number` counts within its role: the plan's inputs or outputs, the dials, the variables."""

    role: Literal["input", "target", "weight", "dial", "variable"]
    number: int
    shape: Shape
    dtype: str


@dataclass(frozen=True)
class Trace:
    """The graph's outputs are the losses, and then each output's predictions."""

    graph: Graph
    arguments: list[Argument]
