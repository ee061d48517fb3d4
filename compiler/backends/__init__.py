"""What trains a plan, and what writes its model."""

from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from ..common.engines import EngineName
    from .engine import Backend

_HOMES = {"native": ".native.backend", "tensorflow": ".keras.backend"}


class Obstacle(NamedTuple):
    """What keeps a back end from training a plan, and its line in the spec."""

    cause: str
    line: int


def find_backend(name: "EngineName") -> "Backend":
    backend: Backend = import_module(_HOMES[name], __name__).BACKEND
    return backend
