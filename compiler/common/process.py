"""Shortcuts for a process in which no caller's code will run."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

_is_ours = False


def claim_process() -> None:
    """For the `mlp` command. A program that calls the Python API must find its libraries whole."""
    global _is_ours
    _is_ours = True


@contextmanager
def hidden_if_ours(packages: Iterable[str]) -> Iterator[None]:
    """Within this, those of the packages that are not yet imported seem not to be installed."""
    hidden = [name for name in packages if name not in sys.modules] if _is_ours else []
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in hidden:
            del sys.modules[name]
