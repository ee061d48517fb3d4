"""The `mlp` command."""

import gc
import io
import os
import sys
from contextlib import suppress

from . import editing, exchange, specs, training, using
from .shell import app

__all__ = ["app", "editing", "exchange", "main", "specs", "training", "using"]


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    # Python gets a descriptor of its own, so that it is still heard while TensorFlow's native log is dropped.
    sys.stderr = io.TextIOWrapper(io.FileIO(os.dup(2), "w"), "utf-8", "replace", line_buffering=True)
    # Most commands are over in a moment, and most of that moment is imports, which make no garbage.
    gc.set_threshold(100_000)
    try:
        app(prog_name="mlp")
    except SystemExit as ending:
        # Every file is closed by now, and taking TensorFlow or Polars apart would only add to the wait.
        with suppress(BrokenPipeError):
            sys.stdout.flush()
        sys.stderr.flush()
        if not {"loky", "ray"} & sys.modules.keys():
            os._exit(ending.code if isinstance(ending.code, int) else 0)
        raise
