"""What a run or a trial knows of its training, whether the members train as one or are bagged."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Protocol

from ..backends.engine import Backend, Engine
from ..common.progress import Progress
from ..runs.scoring.scores import Scores
from .bagging import Bagging
from .epochs import Scored, Training
from .slicing import Part


class Trainer(Protocol):
    @property
    def trainings(self) -> Sequence[Training]:
        """Each has an engine, a state and a best epoch of its own."""

    @property
    def history(self) -> list[dict[str, float]]:
        """A record for each epoch that has ended."""

    def slices(self) -> Iterator[None]:
        """Trains, and yields wherever the state can be saved."""

    def finish(self) -> None:
        """Gives the engine its final weights."""

    def validated(self, scores: Scores) -> Iterator[Scored]:
        """Scores each validation row by weights that did not train on it."""

    def penalty(self) -> float:
        """The weight regularizers' part of the latest validation loss."""


def trainer_for(
    engine: Engine[Any], parts: Mapping[str, Part], backend: Backend, cores: int, progress: Progress
) -> Trainer:
    if engine.plan.data.bagged:
        return Bagging(engine, parts["train"], parts["validation"], backend, cores, progress)
    return Training(engine, parts["train"], parts.get("validation"), progress)
