"""Bagging: each member is a lone model, which validates on its own fold and keeps its own best epoch."""

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from statistics import fmean
from typing import Any

import numpy as np
from msgspec.structs import replace

from ..backends.engine import Backend, Engine
from ..backends.members import member_prefixes
from ..common.progress import Progress
from ..data.matrices import Array, Examples
from ..data.splits.assignment import trains_on
from ..plan import Plan
from ..runs.scoring.scores import Scores
from .epochs import Scored, Training
from .slicing import Part, Subset

_SLICES_PER_THREAD = 4
"""Between two chances to save, so that Ctrl-C is heard soon however many members there are."""


class Bagging:
    """The ensemble's engine gives the members their first weights, and takes their last."""

    def __init__(
        self, ensemble: Engine[Any], train: Part, validation: Part, backend: Backend, cores: int, progress: Progress
    ) -> None:
        assert isinstance(train, Examples) and train.folds is not None
        assert isinstance(validation, Examples) and validation.folds is not None
        plan, first = ensemble.plan, ensemble.variables()
        self._ensemble, self._validation, self._progress = ensemble, validation, progress
        self._prefixes, self._threads = member_prefixes(plan), min(cores, plan.train.members)
        self._folds = [np.flatnonzero(validation.folds == member) for member in range(plan.train.members)]
        self._history: list[dict[str, float]] = []
        self.trainings: list[Training] = []
        for member, (prefix, fold) in enumerate(zip(self._prefixes, self._folds, strict=True)):
            engine = backend.engine(lone_member(plan), ensemble.scales, cores // self._threads)
            engine.assign({name.removeprefix(prefix): it for name, it in first.items() if name.startswith(prefix)})
            rows = Subset(train, np.flatnonzero(trains_on(train.folds, member, plan.data)))
            self.trainings.append(Training(engine, rows, Subset(validation, fold), Progress(), member))

    @property
    def history(self) -> list[dict[str, float]]:
        self._history += map(self._record, range(len(self._history) + 1, self._epochs_ended() + 1))
        return self._history

    def _epochs_ended(self) -> int:
        going = [len(it.history) for it in self.trainings if not it.has_ended]
        return min(going) if going else max(len(it.history) for it in self.trainings)

    def _record(self, epoch: int) -> dict[str, float]:
        """The members' mean. One that has stopped counts with its last scores, and one with no score not at all."""
        records = [it.history[min(epoch, len(it.history)) - 1] for it in self.trainings]
        scores = {name: [it[name] for it in records if not math.isnan(it[name])] for name in records[0]}
        # The members take an epoch side by side, and each one's time includes its wait for the others.
        seconds = max(it["seconds"] for it in records if it["epoch"] == epoch)
        return {name: fmean(it) if it else math.nan for name, it in scores.items()} | {
            "epoch": epoch,
            "seconds": seconds,
        }

    def slices(self) -> Iterator[None]:
        epochs = self._ensemble.plan.train.epochs
        with ExitStack() as stack:
            slices = {it: stack.enter_context(closing(it.slices())) for it in self.trainings}
            each = stack.enter_context(ThreadPoolExecutor(self._threads)).map if self._threads > 1 else map
            while going := [it for it in self.trainings if not it.has_ended]:
                epoch = self._epochs_ended() + 1
                behind = sorted((it for it in going if len(it.history) < epoch), key=lambda it: it.state.rows_done)
                list(each(next, [slices[it] for it in behind[: _SLICES_PER_THREAD * self._threads]]))
                self._progress.advance(f"epoch {epoch}/{epochs}", fmean(it.epochs_done for it in going), epochs)
                if self._epochs_ended() >= epoch:
                    self._progress.epoch(self._record(epoch), epochs)
                yield

    def finish(self) -> None:
        for prefix, training in zip(self._prefixes, self.trainings, strict=True):
            training.finish()
            self._ensemble.assign({prefix + name: it for name, it in training.engine.weights().items()})

    def validated(self, scores: Scores) -> Iterator[Scored]:
        """The out-of-fold predictions, in the rows' own order."""
        batches = [batch for training in self.trainings for batch in training.validated(scores)]
        order = np.argsort(np.concatenate(self._folds))

        def joined(by_batch: list[list[Array]]) -> list[Array]:
            return [np.concatenate(of_one_output)[order] for of_one_output in zip(*by_batch, strict=True)]

        truths, predictions = joined([it.truths for it in batches]), joined([it.predictions for it in batches])
        yield Scored(self._validation.row_numbers, truths, predictions)

    def penalty(self) -> float:
        return fmean(training.penalty() for training in self.trainings)


def lone_member(plan: Plan) -> Plan:
    """It is the same for every member, so they share one compiled step."""
    model, count = plan.model, plan.train.members
    return replace(
        plan,
        model=replace(
            model, parameters=model.parameters // count, trainable_parameters=model.trainable_parameters // count
        ),
        train=replace(plan.train, members=1),
    )
