"""A close look at predictions: the metrics beside a baseline, the confusion of classes, and each row's error."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from msgspec import Struct, structs

from ...data.matrices import Array, Dense, Matrix, OneHot
from ...plan import Construct, MetricPlan, OutputPlan
from .baseline import Baseline
from .metrics import add_padded
from .readout import Unseen, decisions, gives_probabilities, ratio, true_decisions
from .scores import Scores

_ALWAYS = {
    "classes": {"accuracy": "categorical_accuracy"},
    "yes_no": {"accuracy": "binary_accuracy"},
    "numbers": {"mae": "mean_absolute_error", "rmse": "root_mean_squared_error", "r2_score": "r2_score"},
}
_MOST_CLASSES = 2_000
_MOST_UNSEEN = 100


class ClassFigures(Struct, frozen=True):
    label: str
    rows: int
    precision: float
    recall: float
    f1_score: float


class Confusion(Struct, frozen=True):
    """`counts` has a row for each true label, and a column for each predicted one."""

    name: str
    classes: list[ClassFigures]
    counts: list[list[int]]


class Assessment(Struct, frozen=True):
    """`baseline` scores the answer that ignores the inputs. A figure that these rows leave undefined is None."""

    rows: int
    metrics: dict[str, float | None]
    baseline: dict[str, float | None]
    confusion: list[Confusion]


def mean_target(target: Matrix) -> list[float]:
    if isinstance(target, OneHot):
        return list(map(float, np.bincount(target.indices, minlength=target.width) / len(target)))
    step = len(target) if isinstance(target, Dense) else 1_000
    total = np.sum(
        [target[at : at + step].dense().sum(axis=0, dtype=float) for at in range(0, len(target), step)], axis=0
    )
    return list(map(float, total / len(target)))


def answer_names(output: OutputPlan) -> list[str]:
    if output.task == "classes" or output.width == 1:
        return [output.name]
    units = output.tags or range(output.width)
    return output.columns if len(output.columns) > 1 else [f"{output.name}_{unit}" for unit in units]


def labels_of(output: OutputPlan, answer: int) -> list[str]:
    return output.labels[answer] if output.labels else output.classes or ["0", "1"]


def row_errors(output: OutputPlan, truth: Array, predicted: Array) -> Array:
    """0 for a right label. Otherwise it grows with the error, and with how sure a wrong answer was."""
    if output.task == "numbers" or output.reconstructs:
        return np.asarray(np.abs(predicted - truth).mean(axis=1))
    wrong = (decisions(output, predicted) != true_decisions(output, truth)).any(axis=1)
    if output.task == "classes":
        return np.asarray(wrong * (1 + predicted.max(axis=1) - (predicted * truth).sum(axis=1)))
    return np.asarray(
        wrong * (1 + np.abs(predicted - (truth if gives_probabilities(output) else 2 * truth - 1)).max(axis=1))
    )


class Assessor:
    def __init__(self, outputs: Sequence[OutputPlan], means: dict[str, list[float]]) -> None:
        self._outputs = [_with_basic_metrics(output) for output in outputs]
        self._scores, self._baseline = Scores(self._outputs), Baseline(self._outputs, means)
        self._confusion: dict[tuple[int, int], tuple[list[str], Array]] = {}
        self._rows = 0

    def add(self, truths: Sequence[Array], predictions: Sequence[Array], unseen: Mapping[str, Unseen] = {}) -> None:
        self._rows += len(truths[0])
        self._scores.add(truths, predictions, unseen)
        self._baseline.add(truths, unseen)
        for index, (output, truth, predicted) in enumerate(zip(self._outputs, truths, predictions, strict=True)):
            if output.task != "numbers" and not output.reconstructs and output.width <= _MOST_CLASSES:
                self._count_pairs(
                    index, true_decisions(output, truth), decisions(output, predicted), unseen.get(output.name)
                )

    def _count_pairs(self, index: int, true: Array, said: Array, unseen: Unseen | None) -> None:
        """Labels that the model lacks come after its own. When they are many, the last row stands for the rest."""
        output = self._outputs[index]
        for answer in range(true.shape[1]):
            labels, rows = labels_of(output, answer), true[:, answer]
            if unseen:
                places, others = unseen.places[:, answer], unseen.labels[answer]
                rows = np.where(places < 0, rows, len(labels) + np.minimum(places, _MOST_UNSEEN))
                rest = ["other labels"] if len(others) > _MOST_UNSEEN + 1 else others[_MOST_UNSEEN:]
                labels = [*labels, *others[:_MOST_UNSEEN], *rest]
            size = len(labels)
            counts = np.bincount(rows * size + said[:, answer], minlength=size**2).reshape(size, size)
            earlier_labels, earlier = self._confusion.get((index, answer), ([], np.zeros((0, 0), int)))
            self._confusion[index, answer] = max(labels, earlier_labels, key=len), add_padded(earlier, counts)

    def result(self) -> Assessment:
        confusion = [
            _confusion(answer_names(self._outputs[index])[answer], *counted)
            for (index, answer), counted in self._confusion.items()
        ]
        metrics, baseline = self._scores.results(), self._baseline.results()
        return Assessment(self._rows, _defined(metrics), _defined({it: baseline[it] for it in metrics}), confusion)


def _defined(figures: dict[str, float]) -> dict[str, float | None]:
    return {name: None if math.isnan(value) else value for name, value in figures.items()}


def _with_basic_metrics(output: OutputPlan) -> OutputPlan:
    taken = {name for it in output.metrics for name in (it.name, it.metric.name)}
    basic = {} if output.reconstructs else _ALWAYS[output.task]
    added = [MetricPlan(name, Construct(exact, {})) for name, exact in basic.items() if not {name, exact} & taken]
    return structs.replace(output, metrics=output.metrics + added)


def _confusion(name: str, labels: list[str], counts: Array) -> Confusion:
    hits, rows, said = counts.diagonal(), counts.sum(axis=1), counts.sum(axis=0)
    figures = (rows, ratio(hits, said), ratio(hits, rows), ratio(2 * hits, rows + said))
    classes = [ClassFigures(*row) for row in zip(labels, *(it.tolist() for it in figures), strict=True)]
    return Confusion(name, classes, counts.tolist())
