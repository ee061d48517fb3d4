"""Runs code in a process of its own, without the seconds that importing TensorFlow takes.

Each process is a fork of one that has imported Keras but not used it, and has never imported mlpspec.
"""

import gc
import multiprocessing
import os
import runpy
import sys
import tempfile
from pathlib import Path


def python_with_keras(code, *arguments):
    """What the code prints. It must succeed."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["keras"])
    with tempfile.TemporaryDirectory() as scratch:
        script, printed, errors = (Path(scratch, name) for name in ("script.py", "printed", "errors"))
        script.write_text(code, encoding="utf-8")
        process = context.Process(target=_run, args=([script, *arguments], dict(os.environ), printed, errors))
        process.start()
        process.join()
        assert process.exitcode == 0, errors.read_text(encoding="utf-8")
        return printed.read_text(encoding="utf-8")


def _run(command, environment, printed, errors):
    gc.freeze()  # A collection would copy every page that holds an object of TensorFlow's.
    for stream, path in ((sys.stdout, printed), (sys.stderr, errors)):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), stream.fileno())
    os.environ.clear()
    os.environ.update(environment)
    sys.argv = [str(it) for it in command]
    runpy.run_path(sys.argv[0], run_name="__main__")
