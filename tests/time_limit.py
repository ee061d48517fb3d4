"""A pytest plugin: a test that runs out of time takes its processes along.

pytest-timeout only raises in the test. `with Popen(...)` would then wait for its process for ever.
"""

import signal
from contextlib import suppress

import psutil
import pytest


def kill_descendants(process):
    for descendant in process.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            descendant.kill()


@pytest.hookimpl(wrapper=True)
def pytest_timeout_set_timer():
    is_set = yield
    fail = signal.getsignal(signal.SIGALRM)

    def fail_and_kill(number, frame):
        try:
            fail(number, frame)
        except pytest.fail.Exception:  # Under a debugger, there is no failure.
            kill_descendants(psutil.Process())
            raise

    signal.signal(signal.SIGALRM, fail_and_kill)
    return is_set
