"""The `mlp` command."""

import io
import os
import sys

from . import editing, exchange, specs, training, using
from .shell import app

__all__ = ["app", "editing", "exchange", "main", "specs", "training", "using"]


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        app(prog_name="mlp")
    except SystemExit as ending:
        if "tensorflow" not in sys.modules:
            raise
        # Every file is closed by now, and taking TensorFlow apart would cost another second.
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(ending.code if isinstance(ending.code, int) else 0)
