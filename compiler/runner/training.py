"""Epochs, validation and early stopping, around the engine's fused loop."""

import math
import time
from collections.abc import Iterator

import numpy as np

from ..backend.engine import Engine
from ..data.matrices import Array, Examples
from ..diagnostics import MlpError, failure
from ..plan import Plan
from ..progress import Progress
from ..scoring.scores import Scores
from ..store.checkpoint import TrainingState


def batch_order(plan: Plan, epoch: int, rows: int) -> Array:
    """It depends on the seed and the epoch alone, so a resumed run meets the same batches."""
    return (
        np.random.default_rng([plan.train.seed, 2, epoch]).permutation(rows) if plan.train.shuffle else np.arange(rows)
    )


def scored_batches(
    engine: Engine, examples: Examples, scores: Scores
) -> Iterator[tuple[slice, list[Array], list[Array]]]:
    """Evaluates the rows into `scores`, and yields each batch's truths and predictions."""
    size = engine.passes.evaluation_rows
    for start in range(0, len(examples), size):
        rows = slice(start, start + size)
        batch = examples[rows]
        outcome, truths = engine.evaluate(batch), [target.dense() for target in batch.targets]
        scores.add_losses(outcome.loss_sums, len(batch))
        scores.add(truths, outcome.predictions)
        yield rows, truths, outcome.predictions


def score(engine: Engine, examples: Examples) -> dict[str, float]:
    scores = Scores(engine.plan.model.outputs)
    for _ in scored_batches(engine, examples, scores):
        pass
    return scores.results()


class Training:
    def __init__(self, engine: Engine, train: Examples, validation: Examples | None, progress: Progress) -> None:
        self.state = TrainingState()
        self._engine = engine
        self._plan = engine.plan
        self._train = train
        self._validation = validation
        self._progress = progress

    def run(self) -> None:
        for _ in self.slices():
            pass
        self.finish()

    def slices(self) -> Iterator[None]:
        """Trains, and yields wherever the state can be saved."""
        while len(self.state.history) < self._plan.train.epochs and not self.out_of_patience():
            yield from self._epoch(len(self.state.history) + 1)
            ended = time.perf_counter()
            yield
            self.state.history[-1]["seconds"] += time.perf_counter() - ended

    def finish(self) -> None:
        self._engine.finish()
        if self.state.best_weights:
            self._engine.set_weights(self.state.best_weights)

    def _epoch(self, epoch: int) -> Iterator[None]:
        state, rows, epochs = self.state, len(self._train), self._plan.train.epochs
        began = time.perf_counter() - state.seconds
        order = batch_order(self._plan, epoch, rows)
        scores = Scores(self._plan.model.outputs)
        scores.tallies = state.tallies
        while state.rows_done < rows:
            batches = self._train[order[state.rows_done :][: self._engine.passes.slice_steps * self._engine.batch_size]]
            outcome = self._engine.train(batches)
            if not np.isfinite(outcome.loss_sums).all():
                state.rows_done += len(batches)
                raise self.diverged()
            scores.add_losses(outcome.loss_sums, len(batches))
            scores.add([target.dense() for target in batches.targets], outcome.predictions)
            state.rows_done += len(batches)
            state.seconds = time.perf_counter() - began
            self._progress.advance(f"epoch {epoch}/{epochs}", epoch - 1 + state.rows_done / rows, epochs)
            if state.rows_done < rows:
                yield
        record = scores.results()
        if self._validation is not None:
            record |= {f"val_{name}": value for name, value in score(self._engine, self._validation).items()}
            if not math.isfinite(record["val_loss"]):
                raise self.diverged()
        self._keep_if_best(epoch, record)
        state.history.append({"epoch": epoch, "seconds": time.perf_counter() - began, **record})
        state.rows_done, state.tallies, state.seconds = 0, {}, 0
        self._progress.epoch(state.history[-1], epochs)

    def _keep_if_best(self, epoch: int, record: dict[str, float]) -> None:
        train, state = self._plan.train, self.state
        if train.patience is None:
            return
        sign = 1 if train.monitor_best == "max" else -1
        if (
            state.best_epoch is None
            or sign * record[train.monitor] > sign * state.history[state.best_epoch - 1][train.monitor]
        ):
            state.best_epoch, state.best_weights = epoch, self._engine.weights()

    def out_of_patience(self) -> bool:
        patience, best = self._plan.train.patience, self.state.best_epoch
        return patience is not None and best is not None and len(self.state.history) - best >= max(1, patience)

    def diverged(self) -> MlpError:
        spec, epoch = self._plan.spec, len(self.state.history) + bool(self.state.rows_done)
        step = -(-self.state.rows_done // self._engine.batch_size) or self._plan.steps_per_epoch
        return failure(
            "diverged",
            spec.file,
            f"the loss stopped being a number in epoch {epoch}, by step {step:,} of {self._plan.steps_per_epoch:,}",
            "the usual cause is a learning rate that is too high: try a tenth of it, or set clipnorm = 1",
            "unscaled inputs or targets do it too",
            line=spec.lines.get("train.optimizer", 0),
        )
