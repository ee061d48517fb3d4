"""Trains in a run folder, and writes the results among its pending files."""

import math
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from ..backends.engine import Backend
from ..backends.onnx.model import build_onnx
from ..common.diagnostics import failure
from ..common.files import make_folder, replacing
from ..common.machine import core_count, return_free_memory
from ..common.progress import Progress
from ..common.signals import StopRequest
from ..plan.facts import PARTS
from ..runs import folder as files
from ..runs.folder import RunFolder
from ..runs.predictions import scored_frame
from ..runs.review import Reviewer
from ..runs.scoring.scores import Scores
from ..runs.writers import write_table
from .checkpoint import Snapshot, read_checkpoint, write_checkpoint
from .epochs import scored_batches
from .slicing import Part
from .trainer import trainer_for
from .training_data import TrainingData

CHECKPOINT_SECONDS = 3.0
_CHECKPOINT_SHARE = 0.02
_SPENT_RATE = 1e-4


class Execution:
    def __init__(
        self,
        training_data: TrainingData,
        parts: dict[str, Part],
        folder: RunFolder,
        progress: Progress,
        backend: Backend,
    ) -> None:
        self._data, self._plan, self._folder, self._progress = (
            training_data,
            training_data.plan,
            folder,
            progress,
        )
        self._parts = parts
        self._origin = folder.manifest().origin
        progress.stage("compiling the training loop")
        return_free_memory()
        self._engine = backend.engine(self._plan, training_data.fitted.targets, core_count())
        self._trainer = trainer_for(self._engine, parts, backend, core_count(), progress)
        self._trainings = self._trainer.trainings
        for training in self._trainings:
            training.state.origin = self._origin

    def restore(self, checkpoint: Path) -> None:
        snapshots = read_checkpoint(checkpoint, [it.engine for it in self._trainings], self._origin)
        for training, (state, variables) in zip(self._trainings, snapshots, strict=True):
            training.state = state
            training.engine.assign(variables)

    @property
    def _epochs_begun(self) -> int:
        return max(math.ceil(training.epochs_done) for training in self._trainings)

    @property
    def is_past_the_end(self) -> bool:
        return self._plan.train.epochs < self._epochs_begun

    def refuse_idle_epochs(self, epochs_before: int) -> None:
        """Added epochs must be able to change the model."""
        epochs, steps, done = self._plan.train.epochs, self._plan.steps_per_epoch, self._epochs_begun
        if self.is_past_the_end:
            hint = f"--epochs {done} ends it where it is"
            raise failure("cannot-resume", self._folder.path, f"this run is already past epoch {epochs}", hint)
        if epochs <= epochs_before:
            return
        planned, added = (
            max(self._engine.learning_rates(np.linspace(first * steps, last * steps, 20).astype(int)))
            for first, last in ((0, epochs_before), (epochs_before, epochs))
        )
        if added <= _SPENT_RATE * planned:
            message = f"the learning rate's schedule has decayed to nothing by epoch {epochs_before}"
            raise failure("cannot-resume", self._folder.path, message, "start a new run with more epochs")
        if all(training.out_of_patience() for training in self._trainings):
            message = f"this run stopped early, after epoch {done}, so more epochs would not be used"
            raise failure("cannot-resume", self._folder.path, message, "raise `patience` with --set train.patience=…")

    def train(self, checkpoint: Path, stop: StopRequest) -> None:
        due = time.monotonic() + CHECKPOINT_SECONDS
        for _ in self._trainer.slices():
            stop.patient = True
            if stop.number or time.monotonic() >= due:
                began = time.monotonic()
                self._save(checkpoint)
                stop.stop_if_asked()
                due = began + max(CHECKPOINT_SECONDS, (time.monotonic() - began) / _CHECKPOINT_SHARE)
        self._save(checkpoint)
        stop.patient = False
        stop.stop_if_asked()

    def _save(self, checkpoint: Path) -> None:
        """The last step can spoil the weights before any loss shows it, and a good checkpoint must stay."""
        snapshots = [Snapshot(training.state, training.engine.variables()) for training in self._trainings]
        for training, snapshot in zip(self._trainings, snapshots, strict=True):
            if not all(np.isfinite(array).all() for array in snapshot.variables.values()):
                raise training.diverged()
        write_checkpoint(checkpoint, snapshots)

    def finish(self) -> list[int]:
        """Writes the model and its scores. Under early stopping, it gives the epoch that each training kept."""
        self._progress.stage("scoring and saving")
        self._trainer.finish()
        make_folder(self._folder.pending)
        with replacing(self._folder.pending / files.KERAS_MODEL) as partial:
            self._engine.save(partial)
        return_free_memory()
        with replacing(self._folder.pending / files.ONNX_MODEL) as partial:
            scales = self._data.fitted.targets
            partial.write_bytes(build_onnx(self._plan, scales, self._engine.weights()).SerializeToString())
        parts = self._parts
        last = list(parts)[-1]
        reviewer = Reviewer(self._plan.model, self._data.means, last, self._data.parts[last], len(parts[last]))
        metrics = {
            part: self._score(part, reviewer if part == last else None) if part in parts else {} for part in PARTS
        }
        self._folder.write_pending(files.REVIEW, reviewer.result())
        self._folder.write_pending(files.HISTORY, self._trainer.history)
        self._folder.write_pending(files.METRICS, metrics)
        return [it.state.best_epoch for it in self._trainings if it.state.best_epoch]

    def _score(self, part: str, reviewer: Reviewer | None) -> dict[str, float]:
        outputs = self._plan.model.outputs
        scores = Scores(outputs)
        validates = part == "validation"
        batches = (
            self._trainer.validated(scores) if validates else scored_batches(self._engine, self._parts[part], scores)
        )

        def frames() -> Iterator[pl.DataFrame]:
            for numbers, truths, predictions in batches:
                if reviewer:
                    reviewer.add(truths, predictions)
                if part != "train" and numbers is not None:
                    yield scored_frame(outputs, numbers, truths, predictions)

        if part == "train":
            list(frames())
        else:
            write_table(frames(), self._folder.pending / files.predictions_file(part))
        return scores.results()
