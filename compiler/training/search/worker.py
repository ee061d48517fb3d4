"""One model's training and scoring. The same code runs in a thread of this process and on Ray."""

import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from threading import Event
from typing import Literal

from ...backends.choice import load_engine
from ...backends.engine import Backend
from ...common.diagnostics import MlpError
from ...common.engines import EngineName
from ...common.progress import Progress
from ...data.matrices import Array, Examples
from ...data.targets import TargetScale
from ...plan import Plan
from ...runs.scoring.scores import Scores
from ..epochs import scored_batches
from ..trainer import trainer_for

Parts = Mapping[str, Examples]
"""`train`, perhaps `validation`, and `scored`."""


@dataclass(frozen=True)
class Assignment:
    plan: Plan
    scales: Mapping[str, TargetScale]
    engine: EngineName | None = None
    """None leaves the choice to the machine that trains."""
    give_up_at: Sequence[float] = ()
    """For each epoch, the cost that the best so far must be under. Lower costs are better."""
    deadline: float = math.inf
    """By the clock, so that time spent in a queue counts."""
    wants_predictions: bool = False


@dataclass
class Result:
    state: Literal["complete", "pruned", "diverged", "out of time"]
    """A task is also out of time once its pool has closed."""
    costs: list[float] = field(default_factory=list)
    """The monitored score after each epoch, turned so that lower is better, and without any weight penalty."""
    cost: float = 0
    metrics: dict[str, float] = field(default_factory=dict)
    predictions: list[list[Array]] = field(default_factory=list)
    seconds: float = 0


def run_in_own_process(task: Assignment, parts: Parts) -> Result:
    return run_task(task, parts, load_engine(task.plan, task.engine).backend, Event())


def run_task(task: Assignment, parts: Parts, backend: Backend, closed: Event) -> Result:
    """On one core, with a back end that is loaded."""

    began, result = time.monotonic(), Result("complete")
    if closed.is_set() or time.time() > task.deadline:
        return Result("out of time")
    try:
        _train(task, parts, backend, result, closed)
    except MlpError as error:
        if error.diagnostics[0].code != "diverged":
            raise
        result.state = "diverged"
    result.seconds = time.monotonic() - began
    return result


def _train(task: Assignment, parts: Parts, backend: Backend, result: Result, closed: Event) -> None:
    train, engine = task.plan.train, backend.engine(task.plan, task.scales, cores=1)
    trainer = trainer_for(engine, parts, backend, 1, Progress())
    name = train.monitor.removeprefix("val_")

    def cost(score: float) -> float:
        """A penalty is left out, or a search over its strength would always pick the weakest."""
        return (score - trainer.penalty() if name == "loss" else score) * (1 if train.monitor_best == "min" else -1)

    for _ in trainer.slices():
        history = trainer.history
        if closed.is_set() or time.time() > task.deadline:
            result.state = "out of time"
            return
        if len(history) > len(result.costs) and "validation" in parts:
            result.costs.append(cost(history[-1][f"val_{name}"]))
            epoch = len(history)
            if (
                train.epochs / 3 <= epoch < min(train.epochs, len(task.give_up_at))
                and min(result.costs) > task.give_up_at[epoch - 1]
            ):
                result.state, result.cost = "pruned", min(result.costs)
                return
    trainer.finish()
    scores = Scores(task.plan.model.outputs)
    validates = parts["scored"] is parts.get("validation")
    for _, _, predictions in (
        trainer.validated(scores) if validates else scored_batches(engine, parts["scored"], scores)
    ):
        if closed.is_set():
            result.state = "out of time"
            return
        if task.wants_predictions:
            result.predictions.append(predictions)
    result.metrics = scores.results()
    result.cost = cost(result.metrics[name])
