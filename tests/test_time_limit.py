import os
import subprocess
import sys
from pathlib import Path

import psutil
from support import ROOT, write

HANGS = """
import pytest, subprocess

@pytest.mark.timeout(1, func_only=True)
def test_hangs():
    command = ["sh", "-c", "sleep 600 & echo $$ $! > pids; wait"]
    with subprocess.Popen(command, cwd={folder!r}, stdout=subprocess.PIPE) as process:
        process.stdout.read()
"""


def test_a_test_that_waits_on_a_pipe_fails_and_leaves_no_process(pytestconfig):
    assert float(pytestconfig.getini("timeout")) > 0
    write("test_hangs.py", HANGS.format(folder=str(Path.cwd())))
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-p", "pytest_timeout", "-p", "time_limit"],
        env=os.environ | {"PYTHONPATH": str(ROOT / "tests"), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, "Failed: Timeout" in done.stdout) == (1, True)
    running = {it.pid for it in psutil.process_iter(["status"]) if it.info["status"] != psutil.STATUS_ZOMBIE}
    shell, sleep = map(int, Path("pids").read_text().split())
    assert not running & {shell, sleep}
