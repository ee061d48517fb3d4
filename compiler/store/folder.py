"""The files of a run folder."""

import os
import platform
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import TypeVar

import msgspec

from ..diagnostics import failure
from ..files import PARTIAL, file_error, make_folder, read_bytes, write_text
from ..plan import Plan
from ..plan.document import json_text, parse_versioned, read_plan
from ..wording import byte_size

FOLDER_VERSION = 1
MANIFEST = "run.json"
SPEC = "spec.mlp"
PLAN = "plan.json"
ENCODERS = "encoders.json"
BASELINE = "baseline.json"
HISTORY = "history.json"
METRICS = "metrics.json"
REVIEW = "review.json"
FOLDS = "folds.json"
RANKING = "trials.json"
CHECKPOINT = "checkpoint.npz"
KERAS_MODEL = "model.keras"
ONNX_MODEL = "model.onnx"
REPORT = "report.html"
SEARCH = "search.json"
STUDY = "study.db"
_LOCK = ".lock"
_LIBRARIES = ("mlpspec", "tensorflow", "keras", "numpy", "polars", "onnxruntime", "tf2onnx")

Record = dict[str, int | float | None]
Stored = TypeVar("Stored")


class Checksum(msgspec.Struct, frozen=True):
    file: str
    sha256: str


class Manifest(msgspec.Struct, frozen=True):
    """`finished` is set last of all, once every other file is whole."""

    format_version: int
    finished: bool
    checksums: list[Checksum] = []
    versions: dict[str, str] = {}
    best_epoch: int | None = None
    """Set when the model has that epoch's weights."""


def library_versions() -> dict[str, str]:
    from importlib.metadata import distributions

    installed = {name: found.version for name in _LIBRARIES for found in distributions(name=name)}
    return {"python": platform.python_version(), **installed}


def predictions_file(part: str) -> str:
    return f"{part}_predictions.csv"


_RECORDED = (
    *(SPEC, PLAN, ENCODERS, BASELINE, HISTORY, METRICS, REVIEW, FOLDS, RANKING, CHECKPOINT, KERAS_MODEL, ONNX_MODEL),
    *map(predictions_file, ("validation", "test", "out_of_fold")),
)


def is_run_file(path: Path) -> bool:
    """Whether a run or a search keeps this name for itself, even if it has not written the file yet."""
    named = path.name.lower() in (*_RECORDED, MANIFEST, REPORT, SEARCH, STUDY, _LOCK)
    return named and any(os.path.lexists(path.parent / mark) for mark in (MANIFEST, SEARCH))


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @classmethod
    def create(cls, path: Path) -> "RunFolder":
        """Never takes a folder that holds anything, also when two runs start at once."""
        if not _claim(path):
            message = "this folder is not empty, and a run never overwrites anything"
            hint = (
                f"`mlp resume {path}` continues the run in it" if (path / MANIFEST).exists() else "pass another --out"
            )
            raise failure("run-exists", path, message, hint)
        return cls(path)

    @classmethod
    def create_under(cls, parent: Path, name: str) -> "RunFolder":
        paths = (parent / f"{name}-{number}" for number in count(1))
        return cls(next(path for path in paths if not os.path.lexists(path) and _claim(path)))

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Only one process trains in a folder. The system frees the lock when that process dies."""
        from filelock import FileLock, Timeout

        lock = FileLock(self.path / _LOCK, timeout=0)
        try:
            lock.acquire()
        except Timeout as error:
            raise failure("run-exists", self.path, "another process is training in this folder") from error
        except OSError as error:
            raise file_error(self.path, "write", error) from error
        try:
            for leftover in self.path.glob(f"{PARTIAL}*"):
                shutil.rmtree(leftover) if leftover.is_dir() else leftover.unlink()
            yield
        finally:
            lock.release()

    def need_space(self, size: int) -> None:
        if size > (free := shutil.disk_usage(self.path).free):
            message = f"this run needs about {byte_size(size)} of disk space, and {byte_size(free)} are free"
            raise failure("cannot-write", self.path, message)

    def write(self, name: str, document: object) -> None:
        write_text(self.path / name, json_text(document))

    def read(self, name: str, kind: type[Stored]) -> Stored:
        try:
            return msgspec.json.decode(read_bytes(self.path / name), type=kind)
        except msgspec.DecodeError as error:
            raise failure("bad-run", self.path / name, f"this file of the run is damaged: {error}") from error

    def manifest(self) -> Manifest:
        if not (self.path / MANIFEST).is_file():
            cause = f"it has no {MANIFEST}" if self.path.exists() else "there is no such folder"
            inner = self.path / "run"
            hint = (
                f"its winner's run is {inner}"
                if (inner / MANIFEST).exists()
                else "`mlp run` prints the folder that it writes"
            )
            raise failure("bad-run", self.path, f"this is not a run: {cause}", hint)
        parse_versioned(read_bytes(self.path / MANIFEST), self.path / MANIFEST, "run folder", FOLDER_VERSION)
        return self.read(MANIFEST, Manifest)

    def plan(self) -> Plan:
        return read_plan(read_bytes(self.path / PLAN), self.path / PLAN)


def _claim(path: Path) -> bool:
    """Of two runs that find the folder empty, only one can create this file."""
    make_folder(path)
    try:
        if any(path.iterdir()):
            return False
        (path / SPEC).touch(exist_ok=False)
    except FileExistsError:
        return False
    except OSError as error:
        raise file_error(path, "write", error) from error
    return True
