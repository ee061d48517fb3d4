"""A compiler for small neural networks: from a .mlp spec to a trained Keras model."""

import os
import sys
from importlib import import_module
from typing import TYPE_CHECKING

from .common.diagnostics import Diagnostic, MlpError

if TYPE_CHECKING:
    from .api.compiling import CompiledPlan, compile
    from .api.exchange.exports import export, load_interface
    from .api.exchange.importing import import_keras
    from .api.resuming import resume
    from .api.runs import Evaluation, Run, load
    from .api.starter.propose import init
    from .api.tuning import Search, tune

# Each of these libraries reports on its use unless it is told not to before it loads. Worker processes pass here too.
os.environ.update(ORT_DISABLE_TELEMETRY="1", RAY_USAGE_STATS_ENABLED="0", ENABLE_RUNTIME_UPTIME_TELEMETRY="0")
if _loaded_first := sys.modules.get("onnxruntime"):
    _loaded_first.disable_telemetry_events()

_HOMES = {
    "api.compiling": ("CompiledPlan", "compile"),
    "api.runs": ("Evaluation", "Run", "load"),
    "api.starter.propose": ("init",),
    "api.tuning": ("Search", "tune"),
    "api.resuming": ("resume",),
    "api.exchange.exports": ("export", "load_interface"),
    "api.exchange.importing": ("import_keras",),
}
__all__ = [
    "CompiledPlan",
    "Diagnostic",
    "Evaluation",
    "MlpError",
    "Run",
    "Search",
    "compile",
    "export",
    "import_keras",
    "init",
    "load",
    "load_interface",
    "resume",
    "tune",
]


def __getattr__(name: str) -> object:
    """The API loads on first use, so that each command imports only what it needs."""
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f".{home}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
