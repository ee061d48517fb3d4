"""What trains a plan, and what writes its model."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..common.engines import EngineName
    from .engine import Backend

_HOMES = {"native": ".native.backend", "tensorflow": ".keras.backend"}


def find_backend(name: "EngineName") -> "Backend":
    backend: Backend = import_module(_HOMES[name], __name__).BACKEND
    return backend
