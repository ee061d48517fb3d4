"""Starts a run in a folder, or takes one up again. TensorFlow loads only once the folder is in order."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec import structs

from ..diagnostics import failure
from ..files import PARTIAL, write_text
from ..plan.costs import folder_bytes
from ..progress import Progress
from ..store import folder as files
from ..store.folder import FOLDER_VERSION, Checksum, Manifest, RunFolder, library_versions
from ..store.run import StoredRun
from ..views.report import write_report
from .material import Material
from .signals import StopRequest, stop_requests


def start(material: Material, folder: RunFolder, progress: Progress) -> None:
    manifest = Manifest(FOLDER_VERSION, False, material.checksums, library_versions())
    with _training_in(folder) as stop:
        write_text(folder.path / files.SPEC, material.plan.spec.text)
        folder.write(files.PLAN, material.plan)
        folder.write(files.ENCODERS, material.fitted)
        folder.write(files.BASELINE, material.means)
        folder.write(files.MANIFEST, manifest)
        _train(material, folder, manifest, progress, stop, material.plan.train.epochs)


def resume(material: Material, folder: RunFolder, progress: Progress) -> None:
    """The material's plan may have more epochs or more patience than the folder's."""
    with _training_in(folder) as stop:
        _train(material, folder, folder.manifest(), progress, stop, folder.plan().train.epochs)


def refuse_changed_data(recorded: list[Checksum], now: list[Checksum]) -> None:
    if [it.sha256 for it in recorded] != [it.sha256 for it in now]:
        changed = next((it.file for it in now if it not in recorded), recorded[-1].file if recorded else "")
        message = "this is not the data that the run started on: its checksum differs"
        raise failure("data-changed", changed, message, "pass the same data with --data, or start a new run")


@contextmanager
def _training_in(folder: RunFolder) -> Iterator[StopRequest]:
    with folder.in_use(), stop_requests(f"stopped. Continue with: mlp resume {shlex.quote(str(folder.path))}") as stop:
        yield stop


def _train(
    material: Material, folder: RunFolder, manifest: Manifest, progress: Progress, stop: StopRequest, epochs_before: int
) -> None:
    folder.need_space(folder_bytes(material.plan))
    with material.at_hand(folder.path / f"{PARTIAL}shards", progress) as parts:
        for rows in material.parts.values():
            rows.cells.forget_tokens()
        progress.stage("loading TensorFlow")
        from .execute import Execution

        execution = Execution(material, parts, folder, progress)
        execution.refuse_idle_epochs(epochs_before)
        folder.write(files.MANIFEST, structs.replace(manifest, finished=False))
        folder.write(files.PLAN, material.plan)
        execution.train(stop)
        finished = structs.replace(manifest, finished=True, best_epoch=execution.finish())
    write_report(StoredRun(folder.path, finished))
    folder.write(files.MANIFEST, finished)
