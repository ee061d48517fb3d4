"""Helpers that the tests share."""

import gzip
import os
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

from mlpspec.common.diagnostics import Source
from mlpspec.pipeline import Job, compile_job
from mlpspec.tools.cli import app

ROOT = Path(__file__).parent.parent
SPECS = ROOT / "specs"
REAL_DATA = Path(os.environ.get("MLP_TEST_DATA", "")).absolute()
needs_real_data = pytest.mark.skipif("MLP_TEST_DATA" not in os.environ, reason="MLP_TEST_DATA is not set")


def compiled(text, data=None, **overrides):
    return compile_job(Job(Source("test.mlp", text), Path.cwd(), overrides, data and str(data)))


def codes(text, data=None):
    return [found.code for found in compiled(text, data).diagnostics]


def mlp(*arguments):
    """The command, in this process. An exception that would be a traceback fails the test."""
    return CliRunner().invoke(app, [str(argument) for argument in arguments], catch_exceptions=False)


def mlp_process(*arguments, **options):
    command = [sys.executable, "-m", "mlpspec", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, encoding="utf-8", **options)


def python(code, *arguments):
    done = subprocess.run([sys.executable, "-c", code, *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def real_sample(name, rows):
    """Some rows of a real table, as a file of the same kind."""
    path = Path(name).absolute()
    if path.suffix == ".csv":
        pl.read_csv(REAL_DATA / name, infer_schema=False).sample(rows, seed=0).write_csv(path)
    else:
        pl.read_parquet(REAL_DATA / name).sample(rows, seed=0).write_parquet(path)
    return path


def write(name, text):
    path = Path(name).absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def parquet(name="table.parquet", /, **columns):
    pl.DataFrame(columns).write_parquet(name)
    return Path(name).absolute()


def write_idx(path, array):
    content = bytes([0, 0, 8, array.ndim]) + struct.pack(f">{array.ndim}I", *array.shape) + array.tobytes()
    return write(path, gzip.compress(content) if str(path).endswith(".gz") else content)


def random_images(rows, seed=0):
    images = np.random.default_rng(seed).integers(0, 256, (rows, 28, 28), dtype=np.uint8)
    return images, (np.arange(rows) % 10).astype(np.uint8)


def idx_folder(name="idx", rows=200, suffix=".gz"):
    for part, count, seed in (("train", rows, 0), ("t10k", 30, 1)):
        images, labels = random_images(count, seed)
        write_idx(f"{name}/{part}-images-idx3-ubyte{suffix}", images)
        write_idx(f"{name}/{part}-labels-idx1-ubyte{suffix}", labels)
    return Path(name).absolute()
