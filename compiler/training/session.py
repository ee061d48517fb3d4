"""Starts a run in a folder, or takes one up again. The back end loads only once the folder is in order."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from msgspec import structs

from ..backends.choice import load_engine, refuse_unfit_engine
from ..common.diagnostics import MlpError, failure
from ..common.engines import EngineName
from ..common.files import PARTIAL, shell_word, write_text
from ..common.progress import Progress
from ..common.signals import StopRequest, stop_requests, uninterrupted
from ..data.checksums import data_checksums
from ..data.dataset import prepare_for_plan
from ..data.opening import Sources
from ..plan import Plan
from ..plan.costs import folder_bytes
from ..plan.document import json_text
from ..plan.origins import Files
from ..runs import folder as files
from ..runs.folder import FOLDER_VERSION, Checksum, Manifest, RunFolder, library_versions
from ..runs.run import StoredRun
from ..runs.soundness import stored_encoders
from ..views.report.page import write_report
from .execute import Execution
from .named_sets import load_named_set
from .training_data import TrainingData


def start(
    training_data: TrainingData, claim: Callable[[], RunFolder], progress: Progress, engine: EngineName | None
) -> RunFolder:
    """Trains a new run in the folder that `claim` gives. Ctrl-C waits until that holds a run that can be resumed."""
    refuse_unfit_engine(training_data.plan, engine)
    origin = hashlib.sha256(json_text([training_data.plan, training_data.checksums]).encode()).hexdigest()
    manifest = Manifest(
        FOLDER_VERSION, False, training_data.checksums, library_versions(), origin=origin, engine=engine
    )
    with uninterrupted():
        folder = claim()
        write_text(folder.path / files.SPEC, training_data.plan.spec.text)
        folder.write(files.PLAN, training_data.plan)
        folder.write(files.ENCODERS, training_data.fitted)
        folder.write(files.BASELINE, training_data.means)
        folder.commit(manifest)
    train(training_data, folder, progress, engine)
    return folder


def train(training_data: TrainingData, folder: RunFolder, progress: Progress, engine: EngineName | None) -> None:
    """Trains from the folder's checkpoint, if any. The data's plan may have more epochs or more patience."""
    with stop_requests(f"stopped. Continue with: mlp resume {shell_word(folder.path)}") as stop, folder.in_use():
        manifest = folder.manifest()
        folder.need_space(folder_bytes(training_data.plan))
        with training_data.at_hand(folder.path / f"{PARTIAL}shards", progress) as parts:
            for rows in training_data.parts.values():
                rows.cells.forget_tokens()
            progress.stage("loading TensorFlow")
            choice = load_engine(training_data.plan, engine)
            execution = Execution(training_data, parts, folder, progress, choice.backend)
            if manifest.finished:
                _add_epochs(execution, training_data.plan, folder, stop)
            else:
                _train_on(execution, training_data.plan, folder, stop, choice.name)
            best = execution.finish()
        # An earlier report must not outlive its model, but nor may it hold this one back.
        with suppress(OSError):
            (folder.path / files.REPORT).unlink()
        kept = {"best_epochs": best} if training_data.plan.data.bagged else {"best_epoch": next(iter(best), None)}
        folder.commit(structs.replace(folder.manifest(), finished=True, engine=choice.name, **kept))
        write_report(StoredRun(folder.path))


def _train_on(execution: Execution, plan: Plan, folder: RunFolder, stop: StopRequest, engine: EngineName) -> None:
    checkpoint = folder.path / files.CHECKPOINT
    if checkpoint.exists():
        execution.restore(checkpoint)
    execution.refuse_idle_epochs(folder.plan().train.epochs)
    folder.write(files.PLAN, plan)
    # A commit would turn a folder of format version 1 into one of version 2 before it has its checksums.
    if folder.has_checksums:
        folder.commit(structs.replace(folder.manifest(), engine=engine), [])
    execution.train(checkpoint, stop)


def _add_epochs(execution: Execution, plan: Plan, folder: RunFolder, stop: StopRequest) -> None:
    """Added epochs have a plan and a checkpoint of their own, so the finished model stays whole until they end."""
    checkpoint, earlier = folder.pending / files.CHECKPOINT, folder.pending_plan()
    if earlier and checkpoint.exists() and (earlier.train.patience or 0) <= (plan.train.patience or 0):
        execution.restore(checkpoint)
    else:
        earlier = None
    if earlier and not execution.is_past_the_end:
        execution.refuse_idle_epochs(earlier.train.epochs)
    else:
        execution.restore(folder.checked(files.CHECKPOINT))
        execution.refuse_idle_epochs(folder.plan().train.epochs)
        folder.discard_pending()
    folder.write_pending(files.PLAN, plan)
    try:
        execution.train(checkpoint, stop)
    except MlpError as error:
        if (found := error.diagnostics[0]).code != "diverged":
            raise
        folder.discard_pending()
        kept = "the added epochs are dropped, and the run keeps its finished model"
        raise MlpError([replace(found, hints=(*found.hints, kept))]) from error


def training_data_of(folder: RunFolder, plan: Plan, table: Any = None) -> TrainingData:
    """The rows that a run started on, through its own encoders."""
    recorded = folder.manifest().checksums
    # Files are checked before they are read, since other rows could fail in ways that hide the cause.
    if isinstance(plan.data.origin, Files):
        _refuse_changed_data(recorded, [Checksum(*it) for it in data_checksums(plan.data, [])])
    fitted = stored_encoders(folder, plan)
    plan, dataset = prepare_for_plan(plan, Sources(load_named_set).open(plan.data, table), fitted.readings)
    training_data = TrainingData.of(plan, dataset, fitted)
    _refuse_changed_data(recorded, training_data.checksums)
    return training_data


def _refuse_changed_data(recorded: list[Checksum], now: list[Checksum]) -> None:
    if [it.sha256 for it in recorded] != [it.sha256 for it in now]:
        changed = next((it.file for it in now if it not in recorded), recorded[-1].file if recorded else "")
        message = "this is not the data that the run started on: its checksum differs"
        raise failure("data-changed", changed, message, "pass the same data with --data, or start a new run")
