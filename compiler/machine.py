"""This computer's memory."""

import sys
from collections.abc import Callable
from functools import cache

_ARENA_LIMIT = -8


@cache
def memory_bytes() -> int:
    import psutil

    return psutil.virtual_memory().total


def share_one_heap() -> None:
    """glibc gives each thread a heap of its own and seldom shrinks it. With TensorFlow's threads, that is 100 MB."""
    _glibc("mallopt")(_ARENA_LIMIT, 1)


def return_free_memory() -> None:
    _glibc("malloc_trim")(0)


def _glibc(name: str) -> Callable[..., object]:
    """Other systems' allocators need no such help."""
    import ctypes

    return getattr(ctypes.CDLL(None) if sys.platform == "linux" else None, name, lambda *_: None)
