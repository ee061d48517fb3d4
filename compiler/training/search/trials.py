"""Runs a study's trials on a pool."""

import math
import statistics
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any

from msgspec.structs import replace as replace_trial

from ...common.diagnostics import MlpError
from ...pipeline import Job
from ...runs.searches import Trial
from .pools import Pool, result_of
from .preparing import Preparer
from .study import Study
from .worker import Result

_MOST_FAILURES_IN_A_ROW = 5


@dataclass(frozen=True)
class Budget:
    trials: int | None
    minutes: float | None
    prune: bool


@dataclass
class _UnderWay:
    asked: Any
    trial: Trial
    futures: "list[Future[Result]]" = field(default_factory=list)


class TrialLoop:
    """Results are told in the order asked, so that a seeded search repeats on the same number of workers."""

    def __init__(self, job: Job, study: Study, preparer: Preparer, budget: Budget, sign: int) -> None:
        self._job, self._study, self._preparer, self._budget, self._sign = job, study, preparer, budget, sign
        self._deadline = time.time() + 60 * budget.minutes if budget.minutes is not None else math.inf

    def run(self, pool: Pool, on_trial: Callable[[Trial], None]) -> None:
        told = len(self._study.trials)
        numbers = count(told + 1)
        waiting: deque[_UnderWay] = deque()
        failures = 0
        number = next(numbers)
        while True:
            # Twice as many tasks as workers keeps every worker busy while a slow trial is waited for.
            while self._has_room(number) and sum(len(it.futures) or 1 for it in waiting) < 2 * pool.workers:
                waiting.append(self._start(number, pool))
                number = next(numbers)
            if not waiting:
                return
            under_way = waiting.popleft()
            try:
                results = [result_of(future) for future in under_way.futures]
                failures = 0
            except MlpError as error:
                if (failures := failures + 1) == _MOST_FAILURES_IN_A_ROW:
                    raise
                under_way.trial, results = (
                    replace_trial(under_way.trial, state="failed", cause=error.diagnostics[0].message),
                    [],
                )
            if any(result.state == "out of time" for result in results):
                continue
            told += 1
            trial = replace_trial(self._judged(under_way.trial, results), number=told)
            self._study.tell(under_way.asked, trial, [result.costs for result in results])
            on_trial(trial)

    def _has_room(self, number: int) -> bool:
        return (number == 1 or time.time() < self._deadline) and number <= (self._budget.trials or math.inf)

    def _start(self, number: int, pool: Pool) -> _UnderWay:
        asked, values = self._study.ask(number)
        try:
            prepared = self._preparer.prepare(replace(self._job, overrides={**self._job.overrides, **values}))
        except MlpError as error:
            cause = next(found.message for found in error.diagnostics if found.severity == "error")
            return _UnderWay(asked, Trial(number, "invalid", values, cause=cause))
        # The first trial always finishes, so that even a short search has a winner.
        deadline = self._deadline if number > 1 else math.inf
        futures = [
            pool.submit(
                replace(it.task, give_up_at=self._study.medians(fold) if self._budget.prune else (), deadline=deadline),
                it.parts,
            )
            for fold, it in enumerate(prepared)
        ]
        return _UnderWay(asked, Trial(number, "complete", values), futures)

    def _judged(self, trial: Trial, results: list[Result]) -> Trial:
        if not results:
            return trial
        states, cost = {result.state for result in results}, statistics.fmean(result.cost for result in results)
        state = (
            "diverged"
            if "diverged" in states or not math.isfinite(cost)
            else "pruned"
            if "pruned" in states
            else "complete"
        )
        score = None if state == "diverged" else self._sign * cost
        return replace_trial(trial, state=state, score=score, seconds=sum(result.seconds for result in results))
