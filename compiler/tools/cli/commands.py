"""Every command, registered."""

from . import editing, exchange, specs, training, using
from .shell import app

__all__ = ["app", "editing", "exchange", "specs", "training", "using"]

_IN_ORDER_OF_WORK = (
    *("init", "check", "compile", "run", "resume", "tune", "predict", "evaluate", "report", "compare"),
    *("export", "import", "fmt", "explain", "lsp"),
)

app.registered_commands.sort(key=lambda command: _IN_ORDER_OF_WORK.index(command.name))
