"""Scores a model that ignores its inputs."""

from collections.abc import Mapping, Sequence

import numpy as np
from msgspec import structs

from ...data.matrices import Array
from ...plan import OutputPlan
from .metrics import ANSWER_METRICS
from .readout import Unseen, gives_probabilities
from .scores import Scores


class Baseline:
    """Its label is the training rows' commonest, whatever the threshold. Its probability or number is their mean."""

    def __init__(self, outputs: Sequence[OutputPlan], means: dict[str, list[float]]) -> None:
        mean = [np.array(means[output.name]) for output in outputs]
        self._guessers = [
            (Scores([_only(it, answers=True) for it in outputs]), list(map(_commonest, outputs, mean))),
            (Scores([_only(it, answers=False) for it in outputs]), list(map(_as_predicted, outputs, mean))),
        ]

    def add(self, truths: Sequence[Array], unseen: Mapping[str, Unseen]) -> None:
        for scores, guesses in self._guessers:
            scores.add(
                truths, [np.broadcast_to(it, truth.shape) for it, truth in zip(guesses, truths, strict=True)], unseen
            )

    def results(self) -> dict[str, float]:
        return {name: value for scores, _ in self._guessers for name, value in scores.results().items()}


def _only(output: OutputPlan, answers: bool) -> OutputPlan:
    return structs.replace(
        output, metrics=[it for it in output.metrics if (it.metric.name in ANSWER_METRICS) == answers]
    )


def _commonest(output: OutputPlan, mean: Array) -> Array:
    return np.asarray(np.arange(len(mean)) == mean.argmax() if output.task == "classes" else mean > 0.5, float)


def _as_predicted(output: OutputPlan, mean: Array) -> Array:
    by_sign = output.task == "yes_no" and not gives_probabilities(output)
    return 2 * mean - 1 if by_sign else mean
