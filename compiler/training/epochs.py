"""Epochs, validation and early stopping, around the engine's loop."""

import math
import time
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from functools import cached_property
from itertools import starmap
from typing import Any, NamedTuple

import numpy as np

from ..backends.engine import Engine, Outcome, PackedRows
from ..common.diagnostics import MlpError, failure
from ..common.progress import Progress
from ..data.matrices import Array
from ..runs.scoring.scores import Scores
from .checkpoint import TrainingState
from .prefetch import prefetched
from .slicing import Part, epoch_random, slices_of

_KEPT_VALIDATION_BYTES = 64 << 20


class _Batch(NamedTuple):
    """Rows that are ready for scoring."""

    row_numbers: Array | None
    packed: PackedRows


class Scored(NamedTuple):
    """Some rows, with an array of truths and one of predictions for each output."""

    row_numbers: Array | None
    truths: list[Array]
    predictions: list[Array]


def _packed_for_scoring(engine: Engine[Any], part: Part) -> Iterator[_Batch]:
    for examples, rows in slices_of(part, engine.scoring_rows):
        numbers = None if examples.row_numbers is None else examples.row_numbers[rows]
        yield _Batch(numbers, engine.pack_for_scoring(examples, rows))


def _scored(engine: Engine[Any], batches: Iterable[_Batch], scores: Scores) -> Iterator[Scored]:
    for numbers, packed in batches:
        outcome = engine.evaluate(packed)
        _tally(scores, packed, outcome)
        yield Scored(numbers, packed.truths, outcome.predictions)


def _tally(scores: Scores, packed: PackedRows, outcome: Outcome) -> None:
    scores.add_losses(outcome.loss_sums, len(packed.truths[0]))
    scores.add(packed.truths, outcome.predictions)


def scored_batches(engine: Engine[Any], examples: Part, scores: Scores) -> Iterator[Scored]:
    """Evaluates the rows into `scores`, a batch at a time."""
    return _scored(engine, prefetched(_packed_for_scoring(engine, examples)), scores)


class Training:
    """The `Trainer` of one engine. A bagged `member` has its own order of batches."""

    def __init__(
        self, engine: Engine[Any], train: Part, validation: Part | None, progress: Progress, member: int = 0
    ) -> None:
        self.state = TrainingState()
        self.engine = engine
        self._plan = engine.plan
        self._train = train
        self._validation = validation
        self._progress = progress
        self._member = member
        self._finished = False

    @property
    def trainings(self) -> list["Training"]:
        return [self]

    @property
    def history(self) -> list[dict[str, float]]:
        return self.state.history

    @property
    def epochs_done(self) -> float:
        return len(self.history) + self.state.rows_done / len(self._train)

    @property
    def has_ended(self) -> bool:
        return len(self.history) >= self._plan.train.epochs or self.out_of_patience()

    def run(self) -> None:
        for _ in self.slices():
            pass
        self.finish()

    def slices(self) -> Generator[None, None, None]:
        with closing(prefetched(self._packed(len(self.state.history) + 1, self.state.rows_done))) as batches:
            while not self.has_ended:
                yield from self._epoch(len(self.state.history) + 1, batches)
                ended = time.perf_counter()
                yield
                self.state.history[-1]["seconds"] += time.perf_counter() - ended

    def _packed(self, first_epoch: int, rows_done: int) -> Iterator[Sequence[PackedRows]]:
        size = self.engine.training_rows
        for epoch in range(first_epoch, self._plan.train.epochs + 1):
            skip = rows_done if epoch == first_epoch else 0
            slices = slices_of(self._train, size, epoch_random(self._plan, epoch, self._member), skip)
            yield from starmap(self.engine.pack_for_training, slices)

    @cached_property
    def _kept_validation(self) -> list[_Batch]:
        """Validation rows are packed once, unless that would hold much memory."""
        assert self._validation is not None
        kept, size = [], 0
        for batch in _packed_for_scoring(self.engine, self._validation):
            kept.append(batch)
            size += batch.packed.nbytes
            if size > _KEPT_VALIDATION_BYTES:
                return []
        return kept

    def validated(self, scores: Scores) -> Iterator[Scored]:
        assert self._validation is not None
        batches = self._kept_validation or prefetched(_packed_for_scoring(self.engine, self._validation))
        return _scored(self.engine, batches, scores)

    def _validate(self) -> dict[str, float]:
        scores = Scores(self._plan.model.outputs)
        for _ in self.validated(scores):
            pass
        return {f"val_{name}": value for name, value in scores.results().items()}

    def finish(self) -> None:
        self.engine.finish()
        self.engine.assign(self.state.best_weights)
        self._finished = True

    def penalty(self) -> float:
        with nullcontext() if self._finished else self._judged_weights():
            return self.engine.penalty()

    def _epoch(self, epoch: int, batches: Iterator[Sequence[PackedRows]]) -> Iterator[None]:
        state, rows, epochs = self.state, len(self._train), self._plan.train.epochs
        began = time.perf_counter() - state.seconds
        scores = Scores(self._plan.model.outputs)
        scores.tallies = state.tallies
        while state.rows_done < rows:
            for packed in next(batches):
                outcome = self.engine.train(packed)
                state.rows_done += len(packed.truths[0])
                if not np.isfinite(outcome.loss_sums).all():
                    raise self.diverged()
                _tally(scores, packed, outcome)
            state.seconds = time.perf_counter() - began
            self._progress.advance(f"epoch {epoch}/{epochs}", self.epochs_done, epochs)
            if state.rows_done < rows:
                yield
        record = scores.results()
        with self._judged_weights():
            if self._validation is not None:
                record |= self._validate()
                if not math.isfinite(record["val_loss"]):
                    raise self.diverged()
            self._keep_if_best(epoch, record)
        state.history.append({"epoch": epoch, "seconds": time.perf_counter() - began, **record})
        state.rows_done, state.tallies, state.seconds = 0, {}, 0
        self._progress.epoch(state.history[-1], epochs)

    @contextmanager
    def _judged_weights(self) -> Iterator[None]:
        """Early stopping must score the weights that it would keep, and with `use_ema` those are the average."""
        train = self._plan.train
        if train.patience is None or not train.optimizer["use_ema"]:
            yield
            return
        weights = self.engine.weights()
        self.engine.finish()
        try:
            yield
        finally:
            self.engine.assign(weights)

    def _keep_if_best(self, epoch: int, record: dict[str, float]) -> None:
        train, state = self._plan.train, self.state
        if train.patience is None:
            return
        monitor, sign = train.monitor, 1 if train.monitor_best == "max" else -1
        if math.isnan(record[monitor]):
            # Rows that are all of one class leave a score such as the AUC undefined in every epoch.
            monitor, sign = "val_loss" if monitor.startswith("val_") else "loss", -1
        if state.best_epoch is None or sign * record[monitor] > sign * state.history[state.best_epoch - 1][monitor]:
            state.best_epoch, state.best_weights = epoch, self.engine.weights()

    def out_of_patience(self) -> bool:
        patience, best = self._plan.train.patience, self.state.best_epoch
        return patience is not None and best is not None and len(self.state.history) - best >= max(1, patience)

    def diverged(self) -> MlpError:
        spec, epoch = self._plan.spec, len(self.state.history) + bool(self.state.rows_done)
        step = -(-self.state.rows_done // self._plan.effective_batch_size) or self._plan.steps_per_epoch
        return failure(
            "diverged",
            spec.file,
            f"the loss stopped being a number in epoch {epoch}, by step {step:,} of {self._plan.steps_per_epoch:,}",
            "the usual cause is a learning rate that is too high: try a tenth of it, or set clipnorm = 1",
            "unscaled inputs or targets do it too",
            line=spec.lines.get("train.optimizer", 0),
        )
