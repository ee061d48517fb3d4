"""What trains a plan, and what writes its model."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .engine import Backend

_HOMES = {"tensorflow": ".keras.backend"}


def find_backend(name: str = "tensorflow") -> "Backend":
    backend: Backend = import_module(_HOMES[name], __name__).BACKEND
    return backend
