"""A compiler for small neural networks: from a .mlp spec to a trained Keras model."""

from importlib import import_module
from typing import TYPE_CHECKING

from .diagnostics import Diagnostic, MlpError

if TYPE_CHECKING:
    from .api import CompiledPlan, compile
    from .runs import Evaluation, Run, load

__all__ = ["CompiledPlan", "Diagnostic", "Evaluation", "MlpError", "Run", "compile", "load"]


def __getattr__(name: str) -> object:
    """The API loads on first use, so that each command imports only what it needs."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(".api" if name in ("CompiledPlan", "compile") else ".runs", __name__), name)
