"""This computer's memory and cores, or the share of them that a container allows."""

import math
import re
import sys
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path, PurePosixPath

_ARENA_LIMIT = -8
_ROOT = Path("/")


@cache
def memory_bytes(root: Path = _ROOT) -> int:
    import psutil

    # Past `memory.high` a process is not killed, but it is slowed to a crawl.
    files = ("memory.max", "memory.high", "memory.limit_in_bytes")
    limits = [limit for group in _cgroups(root, "memory") for name in files for limit in _numbers(group / name)]
    return min([psutil.virtual_memory().total, *limits])


def core_count(root: Path = _ROOT) -> int:
    """loky knows of the affinity mask, and of a quota on the topmost cgroup only."""
    import loky

    counts = [int(loky.cpu_count())]
    for group in _cgroups(root, "cpu"):
        files = ("cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
        match [number for name in files for number in _numbers(group / name)]:
            case [quota, period]:
                counts.append(math.ceil(quota / period))
    return min(counts)


def _cgroups(root: Path, controller: str) -> Iterator[Path]:
    """The folders of this process's cgroups, version 1 and 2, and of all above them, since each one's limit holds."""
    memberships = [line.split(":", 2) for line in _text(root / "proc/self/cgroup").splitlines()]
    for line in _text(root / "proc/self/mountinfo").splitlines():
        fields = line.split(" ")
        (top, mounted_at), kind, options = map(_unescaped, fields[3:5]), fields[-3], fields[-1]
        if kind != "cgroup2" and not (kind == "cgroup" and controller in options.split(",")):
            continue
        for _, controllers, path in memberships:
            if (controller if kind == "cgroup" else "") in controllers.split(","):
                # A container may have only its own part of the tree mounted.
                own = PurePosixPath(path).relative_to(top) if PurePosixPath(path).is_relative_to(top) else Path()
                yield from (root / mounted_at.lstrip("/") / group for group in (own, *own.parents))


def _unescaped(path: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda octal: chr(int(octal[1], 8)), path)


def _numbers(path: Path) -> list[int]:
    """`max` and -1 stand for no limit, and are left out."""
    return [int(word) for word in _text(path).split() if word.isdigit()]


def _text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="surrogateescape")
    except OSError:
        return ""


def share_one_heap() -> None:
    """glibc gives each thread a heap of its own and seldom shrinks it. With TensorFlow's threads, that is 100 MB."""
    _glibc("mallopt")(_ARENA_LIMIT, 1)


def return_free_memory() -> None:
    _glibc("malloc_trim")(0)


def _glibc(name: str) -> Callable[..., object]:
    """Other systems' allocators need no such help."""
    import ctypes

    return getattr(ctypes.CDLL(None) if sys.platform == "linux" else None, name, lambda *_: None)
