"""Adds up losses and metrics over batches."""

from collections.abc import Sequence

import numpy as np

from ..data.matrices import Array
from ..plan import OutputPlan
from .metrics import METRICS, Batch


def score_name(outputs: Sequence[OutputPlan], output: OutputPlan, metric: str) -> str:
    return f"{output.name}/{metric}" if len(outputs) > 1 else metric


class Scores:
    def __init__(self, outputs: Sequence[OutputPlan]) -> None:
        self._outputs = outputs
        self.tallies: dict[str, Array] = {}

    def _add(self, name: str, tally: Array) -> None:
        self.tallies[name] = self.tallies.get(name, 0) + tally

    def add_losses(self, sums: Array, rows: int) -> None:
        """The total loss, then each output's if there are several, all summed over the rows."""
        names = ["loss", *(score_name(self._outputs, output, "loss") for output in self._outputs)]
        for name, total in zip(names, sums, strict=False):
            self._add(name, np.array([total, rows], float))

    def add(self, truths: Sequence[Array], predictions: Sequence[Array]) -> None:
        with np.errstate(all="ignore"):
            for output, truth, predicted in zip(self._outputs, truths, predictions, strict=True):
                for named in output.metrics:
                    tally = METRICS[named.metric.name].tally(Batch(output, named.metric, truth, predicted))
                    self._add(score_name(self._outputs, output, named.name), tally)

    def results(self) -> dict[str, float]:
        exact = {
            score_name(self._outputs, it, named.name): named.metric for it in self._outputs for named in it.metrics
        }
        with np.errstate(all="ignore"):
            return {
                name: METRICS[exact[name].name].result(tally, exact[name])
                if name in exact
                else float(tally[0] / tally[1])
                for name, tally in self.tallies.items()
            }
