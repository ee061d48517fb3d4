"""The `mlp` command."""

import io
import os
import sys

from . import editing, exchange, specs, training, using
from .shell import app

__all__ = ["app", "editing", "exchange", "main", "specs", "training", "using"]


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    # Python gets a descriptor of its own, so that it is still heard while TensorFlow's native log is dropped.
    sys.stderr = io.TextIOWrapper(io.FileIO(os.dup(2), "w"), "utf-8", "replace", line_buffering=True)
    try:
        app(prog_name="mlp")
    except SystemExit as ending:
        if "tensorflow" not in sys.modules:
            raise
        # Every file is closed by now, and taking TensorFlow apart would cost another second.
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(ending.code if isinstance(ending.code, int) else 0)
