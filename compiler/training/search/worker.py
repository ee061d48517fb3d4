"""One model's training and scoring. The same code runs in a local worker and on Ray."""

import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from cachetools import LRUCache

from ...backends import find_backend
from ...backends.engine import ReusableEngine
from ...common.diagnostics import MlpError
from ...common.progress import Progress
from ...data.matrices import Array, Examples
from ...data.targets import TargetScale
from ...plan import Plan
from ...runs.scoring.scores import Scores
from ..epochs import Training, scored_batches

MOST_PROGRAMS = 8
"""A back end may never free a compiled program, so a worker that has this many is replaced."""

Parts = Mapping[str, Examples]
"""`train`, perhaps `validation`, and `scored`."""

_engines: LRUCache[bytes, ReusableEngine[Any]] = LRUCache(MOST_PROGRAMS)


@dataclass(frozen=True)
class Assignment:
    plan: Plan
    scales: Mapping[str, TargetScale]
    give_up_at: Sequence[float] = ()
    """For each epoch, the cost that the best so far must be under. Lower costs are better."""
    deadline: float = math.inf
    """By the clock, so that time spent in a queue counts."""
    wants_predictions: bool = False


@dataclass
class Result:
    state: Literal["complete", "pruned", "diverged", "out of time"]
    costs: list[float] = field(default_factory=list)
    """The monitored score after each epoch, turned so that lower is better, and without any weight penalty."""
    cost: float = 0
    metrics: dict[str, float] = field(default_factory=dict)
    predictions: list[list[Array]] = field(default_factory=list)
    seconds: float = 0
    programs: int = 0


def run_task(task: Assignment, parts: Parts) -> Result:
    began, result = time.monotonic(), Result("complete")
    if time.time() > task.deadline:
        return Result("out of time")
    try:
        _train(task, parts, result)
    except MlpError:
        result.state = "diverged"
    result.seconds, result.programs = time.monotonic() - began, len(_engines)
    return result


def _engine_for(task: Assignment) -> ReusableEngine[Any]:
    backend = find_backend()
    key = backend.program_key(task.plan)
    if key in _engines:
        _engines[key].start_again(task.plan, task.scales)
    else:
        _engines[key] = backend.reusable_engine(task.plan, task.scales)
    return _engines[key]


def _train(task: Assignment, parts: Parts, result: Result) -> None:
    engine, train = _engine_for(task), task.plan.train
    name = train.monitor.removeprefix("val_")

    def cost(score: float) -> float:
        """A penalty is left out, or a search over its strength would always pick the weakest."""
        return (score - engine.penalty() if name == "loss" else score) * (1 if train.monitor_best == "min" else -1)

    training = Training(engine, parts["train"], parts.get("validation"), Progress())
    for _ in training.slices():
        history = training.state.history
        if time.time() > task.deadline:
            result.state = "out of time"
            return
        if len(history) > len(result.costs) and "validation" in parts:
            with training.judged_weights():
                result.costs.append(cost(history[-1][f"val_{name}"]))
            epoch = len(history)
            if (
                train.epochs / 3 <= epoch < min(train.epochs, len(task.give_up_at))
                and min(result.costs) > task.give_up_at[epoch - 1]
            ):
                result.state, result.cost = "pruned", min(result.costs)
                return
    training.finish()
    scores = Scores(task.plan.model.outputs)
    for _, _, predictions in scored_batches(engine, parts["scored"], scores):
        if task.wants_predictions:
            result.predictions.append(predictions)
    result.metrics = scores.results()
    result.cost = cost(result.metrics[name])
