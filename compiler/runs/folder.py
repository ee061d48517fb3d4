"""The files of a run folder.

run.json has each file's checksum, and writing it is what makes a file part of the run. New files wait in a folder of
their own until then, so a process that dies at any moment leaves either the old run or the new one.
"""

import os
import platform
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import TypeVar

import msgspec

from ..common.diagnostics import MlpError, failure
from ..common.engines import EngineName
from ..common.files import PARTIAL, file_error, make_folder, read_bytes, sha256_of, shell_word, utf8, write_text
from ..common.wording import byte_size
from ..plan import Plan
from ..plan.document import json_text, parse_versioned, read_plan, read_unedited_plan

FOLDER_VERSION = 2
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
_PENDING = "unfinished"
_LOCK = ".lock"
_LIBRARIES = ("mlpspec", "tensorflow", "keras", "llvmlite", "numpy", "polars", "onnx", "onnxruntime")

Figures = dict[str, int | float | None]
Stored = TypeVar("Stored")


class Checksum(msgspec.Struct, frozen=True):
    file: str
    sha256: str


class Manifest(msgspec.Struct, frozen=True):
    """`checksums` are those of the data. Once `finished` is set, it stays set."""

    format_version: int
    finished: bool
    checksums: list[Checksum] = []
    versions: dict[str, str] = {}
    best_epoch: int | None = None
    """Set when the model has that epoch's weights."""
    files: dict[str, str] = {}
    """Each file's SHA-256. Format version 1 has none."""
    origin: str = ""
    """A digest of the plan and the data that the run began with. Its checkpoints carry it too."""
    engine: EngineName | None = None
    """The one that trained last. None until one is chosen, and in older folders."""
    best_epochs: list[int] = []
    """In place of `best_epoch`, when each member has the weights of its own best epoch."""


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
    folder = path.parent.parent if path.parent.name == _PENDING else path.parent
    return named and any(os.path.lexists(folder / mark) for mark in (MANIFEST, SEARCH))


def misfit(path: Path) -> MlpError:
    return failure("bad-run", path, f"this file does not fit the run's {PLAN}: one of them is damaged or foreign")


def damaged(path: Path, cause: object) -> MlpError:
    return failure("bad-run", path, f"this file of the run is damaged: {cause}")


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @classmethod
    def create(cls, path: Path) -> "RunFolder":
        """Never takes a folder that holds anything, also when two runs start at once."""
        if not _claim(path):
            raise _taken(path)
        return cls(path)

    @staticmethod
    def refuse_taken(path: Path) -> None:
        """For long work that comes before `create`."""
        if not _is_free(path):
            raise _taken(path)

    @classmethod
    def create_under(cls, parent: Path, name: str) -> "RunFolder":
        paths = (parent / f"{name}-{number}" for number in count(1))
        return cls(next(path for path in paths if not os.path.lexists(path) and _claim(path)))

    @property
    def pending(self) -> Path:
        """Where files wait that are not part of the run yet."""
        return self.path / _PENDING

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
            for leftover in [*self.path.glob(f"{PARTIAL}*"), *self.pending.glob(f"{PARTIAL}*")]:
                shutil.rmtree(leftover) if leftover.is_dir() else leftover.unlink()
            recorded = self._recorded() or {}
            self._move_in(name for name in recorded if _matches(self.pending / name, recorded[name]))
            yield
        finally:
            lock.release()

    def need_space(self, size: int) -> None:
        if size > (free := shutil.disk_usage(self.path).free):
            message = f"this run needs about {byte_size(size)} of disk space, and {byte_size(free)} are free"
            raise failure("cannot-write", self.path, message)

    def write(self, name: str, document: object) -> None:
        if not self.has_checksums:
            write_text(self.path / name, json_text(document))
        else:
            self.write_pending(name, document)
            self.commit(self.manifest(), [name])

    def write_pending(self, name: str, document: object) -> None:
        make_folder(self.pending)
        write_text(self.pending / name, json_text(document))

    def commit(self, manifest: Manifest, names: Iterable[str] | None = None) -> None:
        """Makes pending files part of the run, all in one step. With no names, it takes every file of both folders."""
        files, arriving = dict(manifest.files), []
        for name in _RECORDED if names is None else names:
            if (self.pending / name).is_file():
                files[name] = sha256_of(self.pending / name)
                arriving.append(name)
            elif name not in files and (self.path / name).is_file():
                files[name] = sha256_of(self.path / name)
        committed = msgspec.structs.replace(manifest, format_version=FOLDER_VERSION, files=files)
        write_text(self.path / MANIFEST, json_text(committed))
        self._move_in(arriving)

    def _move_in(self, names: Iterable[str]) -> None:
        try:
            for name in names:
                (self.pending / name).replace(self.path / name)
        except OSError as error:
            raise file_error(self.path, "write", error) from error
        with suppress(OSError):
            self.pending.rmdir()

    def discard_pending(self) -> None:
        shutil.rmtree(self.pending, ignore_errors=True)

    def _recorded(self) -> dict[str, str] | None:
        """None where nothing has a checksum: in a search's folder, and in a run of format version 1."""
        if not (self.path / MANIFEST).exists():
            return None
        manifest = self.manifest()
        return manifest.files if manifest.format_version > 1 else None

    @property
    def has_checksums(self) -> bool:
        return self._recorded() is not None

    def checked(self, name: str) -> Path:
        """The place of a file that is as the run wrote it."""
        path, recorded = self.path / name, self._recorded()
        if recorded and name in recorded and _matches(self.pending / name, recorded[name]):
            return self.pending / name
        hint = "put the run's own file back, or train again"
        if not path.is_file():
            raise failure("bad-run", path, "this file of the run is missing", hint)
        if recorded is not None and not _matches(path, recorded.get(name)):
            message = f"this file is damaged, edited or from another run: {MANIFEST} does not have its checksum"
            raise failure("bad-run", path, message, hint)
        return path

    def content(self, name: str) -> bytes:
        return read_bytes(self.checked(name))

    def read(self, name: str, kind: type[Stored]) -> Stored:
        return _decoded(self.content(name), kind, self.path / name)

    def verify(self) -> None:
        """Checks every file but the checkpoint, which may have been deleted, and is checked when it is read."""
        recorded = self._recorded() or {}
        for name in _RECORDED:
            if name != CHECKPOINT and (name in recorded or (self.path / name).exists()):
                self.checked(name)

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
        content = read_bytes(self.path / MANIFEST)
        with _blaming_the_run():
            parse_versioned(content, self.path / MANIFEST, "run folder", FOLDER_VERSION)
        return _decoded(content, Manifest, self.path / MANIFEST)

    def plan(self) -> Plan:
        read = read_unedited_plan if self.has_checksums else read_plan
        with _blaming_the_run():
            return read(self.content(PLAN), self.path / PLAN)

    def pending_plan(self) -> Plan | None:
        """That of added epochs which have not finished."""
        with _blaming_the_run():
            path = self.pending / PLAN
            return read_plan(read_bytes(path), path) if path.exists() else None


def _matches(path: Path, sha256: str | None) -> bool:
    return path.is_file() and sha256_of(path) == sha256


def _decoded(content: bytes, kind: type[Stored], path: Path) -> Stored:
    try:
        return msgspec.json.decode(content, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise damaged(path, error) from error


@contextmanager
def _blaming_the_run() -> Iterator[None]:
    try:
        yield
    except MlpError as error:
        found = error.diagnostics[0]
        if found.code != "bad-plan":
            raise
        raise damaged(Path(found.location[0]), found.message) from error


def _taken(path: Path) -> MlpError:
    resume = f"`mlp resume {shell_word(path)}` continues the run in it"
    hint = resume if (path / MANIFEST).exists() else "pass another --out"
    return failure("run-exists", path, "this folder is not empty, and a run never overwrites anything", hint)


def _is_free(path: Path) -> bool:
    utf8(str(path))  # Polars takes no other name.
    make_folder(path)
    try:
        return not any(path.iterdir())
    except OSError as error:
        raise file_error(path, "write", error) from error


def _claim(path: Path) -> bool:
    """Of two runs that find the folder empty, only one can create this file."""
    if not _is_free(path):
        return False
    try:
        (path / SPEC).touch(exist_ok=False)
    except FileExistsError:
        return False
    except OSError as error:
        raise file_error(path, "write", error) from error
    return True
