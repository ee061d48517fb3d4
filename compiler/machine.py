"""Facts about this computer."""

from functools import cache


@cache
def memory_bytes() -> int:
    import psutil

    return psutil.virtual_memory().total
