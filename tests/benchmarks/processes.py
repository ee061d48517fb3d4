"""Runs a process and measures it."""

import os
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

MLP = [sys.executable, "-m", "mlpspec"]


class Measured(NamedTuple):
    printed: bytes
    seconds: float
    megabytes: float
    samples: list[float]
    """With `with_children`: the memory of all its processes together, twice a second."""


def verdict(met):
    return "met" if met else "missed"


def measure(command, status=0, with_children=False, **options):
    """On Linux. A child's `ru_maxrss` starts at its parent's size, so the peak is read from /proc instead."""
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as errors:
        began, peak, ended = time.perf_counter(), [0], threading.Event()
        process = subprocess.Popen([os.fspath(it) for it in command], stdout=out, stderr=errors, **options)

        def follow():
            while not ended.wait(0.02):
                with suppress(OSError, IndexError):
                    peak[0] = int(Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0])

        def follow_all():
            while not ended.wait(0.5):
                with suppress(psutil.Error):
                    family = [parent := psutil.Process(process.pid), *parent.children(recursive=True)]
                    samples.append(sum(it.memory_info().rss for it in family) / 1e6)

        samples = []
        threading.Thread(target=follow_all if with_children else follow, daemon=True).start()
        process.wait()
        seconds = time.perf_counter() - began
        ended.set()
        out.seek(0)
        errors.seek(0)
        assert process.returncode == status, errors.read().decode()[-3000:]
        return Measured(out.read(), seconds, peak[0] * 1024 / 1e6, samples)
