"""The files of a run folder."""

import os
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import TypeVar

import msgspec

from ..diagnostics import failure
from ..files import file_error, make_folder, read_bytes, write_text
from ..plan import Plan
from ..plan.document import json_text, parse_versioned, read_plan

FOLDER_VERSION = 1
MANIFEST = "run.json"
SPEC = "spec.mlp"
PLAN = "plan.json"
ENCODERS = "encoders.json"
HISTORY = "history.json"
METRICS = "metrics.json"
BASELINE = "baseline.json"
KERAS_MODEL = "model.keras"
ONNX_MODEL = "model.onnx"

Record = dict[str, int | float | None]
Stored = TypeVar("Stored")


class Manifest(msgspec.Struct, frozen=True):
    """It is written first, and `finished` is set last, once every other file is whole."""

    format_version: int
    finished: bool
    best_epoch: int | None = None
    """Set when the model has that epoch's weights."""


def predictions_file(part: str) -> str:
    return f"{part}_predictions.csv"


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @classmethod
    def create(cls, path: Path) -> "RunFolder":
        """Never takes a folder that holds anything, also when two runs start at once."""
        if not _claim(path):
            message = "this folder is not empty, and a run never overwrites anything"
            raise failure("run-exists", path, message, "pass another --out, or none")
        return cls(path)

    @classmethod
    def create_under(cls, parent: Path, name: str) -> "RunFolder":
        paths = (parent / f"{name}-{number}" for number in count(1))
        return cls(next(path for path in paths if not os.path.lexists(path) and _claim(path)))

    def write(self, name: str, document: object) -> None:
        write_text(self.path / name, json_text(document))

    def read(self, name: str, kind: type[Stored]) -> Stored:
        try:
            return msgspec.json.decode(read_bytes(self.path / name), type=kind)
        except msgspec.DecodeError as error:
            raise failure("bad-run", self.path / name, f"this file of the run is damaged: {error}") from error

    def manifest(self) -> Manifest:
        if not (self.path / MANIFEST).is_file():
            cause = f"it has no {MANIFEST}" if self.path.is_dir() else "there is no such folder"
            raise failure(
                "bad-run", self.path, f"this is not a run: {cause}", "`mlp run` prints the folder that it writes"
            )
        parse_versioned(read_bytes(self.path / MANIFEST), self.path / MANIFEST, "run folder", FOLDER_VERSION)
        return self.read(MANIFEST, Manifest)

    def plan(self) -> Plan:
        return read_plan(read_bytes(self.path / PLAN), self.path / PLAN)


def _claim(path: Path) -> bool:
    make_folder(path)
    try:
        if any(path.iterdir()):
            return False
        with (path / MANIFEST).open("x", encoding="utf-8") as file:
            file.write(json_text(Manifest(FOLDER_VERSION, finished=False)))
    except FileExistsError:
        return False
    except OSError as error:
        raise file_error(path, "write", error) from error
    return True
