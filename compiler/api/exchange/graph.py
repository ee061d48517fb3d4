"""A Keras model's layers, on their way to a spec."""

from dataclasses import dataclass, field

from ...plan import Construct
from .keras_objects import Config


@dataclass
class Layer:
    name: str
    kind: str
    serialized: Config
    inputs: list[str]
    stage: str = ""
    """Its text in a chain. A layer that only reshapes has none."""
    composed: Construct | None = None
    """The layer of ours that it is, if it replaces several of Keras's."""

    @property
    def config(self) -> Config:
        return dict(self.serialized["config"])


@dataclass
class Graph:
    layers: dict[str, Layer] = field(default_factory=dict)
    outputs: dict[str, str] = field(default_factory=dict)
    """The last layer of each, in the order in which Keras pairs them with a list of losses."""
    members: int = 1
    lost: list[str] = field(default_factory=list)
    """What the spec does not say."""

    def users(self, name: str) -> int:
        return [*self.outputs.values(), *(it for layer in self.layers.values() for it in layer.inputs)].count(name)
