"""The `mlp` command. The commands load only once Ctrl-C is taken care of."""

import gc
import io
import os
import signal
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

from ...common.process import claim_process
from ...common.signals import Interrupted, stop_requests

if TYPE_CHECKING:
    from .commands import app

__all__ = ["app", "main"]


def __getattr__(name: str) -> object:
    if name != "app":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from .commands import app

    return app


def main() -> None:
    # Outside `stop_requests` there is nothing to clean up, and Python's own handler would print a traceback.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.unraisablehook = _report_all_but_interrupts
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    # Python gets a descriptor of its own, so that it is still heard while TensorFlow's native log is dropped.
    # On Windows, `open` gives a console its own kind of stream.
    sys.stderr = open(os.dup(2), "w", buffering=1, encoding="utf-8", errors="replace")  # noqa: PTH123, SIM115
    # Most commands are over in a moment, and most of that moment is imports, which make no garbage.
    gc.set_threshold(300_000)
    claim_process()
    status = _run_command()
    # Every file is closed by now, and taking TensorFlow or Polars apart would only add to the wait.
    with suppress(BrokenPipeError):
        sys.stdout.flush()
    sys.stderr.flush()
    if "ray" not in sys.modules:
        os._exit(status)
    sys.exit(status)


def _run_command() -> int:
    status = 0
    try:
        with stop_requests("interrupted"):
            from .commands import app

            try:
                app(prog_name="mlp")
            except SystemExit as ending:
                status = ending.code if isinstance(ending.code, int) else 0
    except Interrupted as interrupt:
        print(f"\n{interrupt}", file=sys.stderr)
        return interrupt.status
    return status


def _report_all_but_interrupts(unraisable: "sys.UnraisableHookArgs") -> None:
    """One that lands in a destructor is lost there, and is raised again."""
    if not isinstance(unraisable.exc_value, KeyboardInterrupt):
        sys.__unraisablehook__(unraisable)
