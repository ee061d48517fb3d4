"""Adds up losses and metrics over batches."""

from collections.abc import Mapping, Sequence

import numpy as np

from ...data.matrices import Array
from ...plan import Construct, MetricPlan, OutputPlan
from .curves import CURVE_METRICS
from .metrics import METRICS, Batch
from .ranking import Ranking
from .readout import Unseen


def score_name(outputs: Sequence[OutputPlan], output: OutputPlan, metric: str) -> str:
    return f"{output.name}/{metric}" if len(outputs) > 1 else metric


class Scores:
    """`tallies` is its whole state. A checkpoint's may be put there before the first batch."""

    def __init__(self, outputs: Sequence[OutputPlan]) -> None:
        self._outputs = outputs
        self._losses = list(dict.fromkeys(["loss", *(score_name(outputs, output, "loss") for output in outputs)]))
        self._rankings: dict[str, Ranking] = {}
        self.tallies: dict[str, Array] = {}

    def add_losses(self, sums: Array, rows: int) -> None:
        """The total loss, then each output's if there are several, all summed over the rows."""
        for name, total in zip(self._losses, sums, strict=False):
            self.tallies[name] = self.tallies.get(name, 0) + np.array([total, rows], float)

    def add(self, truths: Sequence[Array], predictions: Sequence[Array], unseen: Mapping[str, Unseen] = {}) -> None:
        """`unseen` has an entry for each output of which some true label is not among the model's."""
        with np.errstate(all="ignore"):
            for output, truth, predicted in zip(self._outputs, truths, predictions, strict=True):
                self._add_output(output, truth, predicted, unseen.get(output.name))

    def _add_output(self, output: OutputPlan, truth: Array, predicted: Array, unseen: Unseen | None) -> None:
        metrics = dict(self._metric(output, named) for named in output.metrics)
        if any(map(_is_ranked, metrics.values())):
            if output.name not in self._rankings:
                self._rankings[output.name] = Ranking(self.tallies, f"{output.name}/ranking")
            self._rankings[output.name].add(truth > 0.5, predicted)
        for name, metric in metrics.items():
            if not _is_ranked(metric):
                kind = METRICS[metric.name]
                tally = kind.tally(Batch(output, metric, truth, predicted, unseen))
                self.tallies[name] = kind.join(self.tallies[name], tally) if name in self.tallies else tally

    def _metric(self, output: OutputPlan, named: MetricPlan) -> tuple[str, Construct]:
        """An epoch that format version 1 began at even thresholds has to end at them."""
        name, metric = score_name(self._outputs, output, named.name), named.metric
        if _is_ranked(metric) and name in self.tallies:
            return name, Construct(metric.name, metric.arguments | {"num_thresholds": self.tallies[name].shape[1]})
        return name, metric

    def results(self) -> dict[str, float]:
        """A figure that these rows leave undefined is NaN."""
        found = {name: float(np.divide(*self.tallies[name])) for name in self._losses if name in self.tallies}
        with np.errstate(all="ignore"):
            for output in self._outputs:
                metrics = dict(self._metric(output, named) for named in output.metrics)
                ranking = self._rankings.get(output.name)
                ranked = ranking.read({it: metrics[it] for it in metrics if it not in self.tallies}) if ranking else {}
                for name, metric in metrics.items():
                    if name in self.tallies:
                        found[name] = METRICS[metric.name].result(self.tallies[name], metric, output)
                    elif ranking:
                        found[name] = ranked[name]
        return found


def _is_ranked(metric: Construct) -> bool:
    return metric.name in CURVE_METRICS and metric["num_thresholds"] is None
