"""What the report shows of the held-out rows: their scores, a sample of numbers, and the worst mistakes."""

import base64
import io
import math
from collections.abc import Sequence

import numpy as np
from msgspec import Struct, structs

from ..common.wording import amount, figure, listing, shorten
from ..data.columns.cells import Rows
from ..data.encoders.features import number_block
from ..data.matrices import Array
from ..plan import Feature, ModelPlan, OutputPlan
from .scoring.assessment import Assessment, Assessor, Confusion, answer_names, labels_of, row_errors
from .scoring.readout import decisions, gives_probabilities, true_decisions

_MOST_POINTS = 1_200
_MOST_PLOTS = 4
_MOST_MISTAKES = 24
_MOST_CELLS = 12
_MOST_CLASSES = 100
_SMALLEST_PICTURE = 64


class Points(Struct, frozen=True):
    name: str
    actual: list[float]
    predicted: list[float | None]


class Mistake(Struct, frozen=True):
    row: int
    actual: str
    predicted: str
    cells: dict[str, str]
    texts: list[str]
    picture: str | None
    """A PNG file, in base 64."""


class Review(Struct, frozen=True):
    part: str
    assessment: Assessment
    points: list[Points]
    mistakes: dict[str, list[Mistake]]


class Reviewer:
    def __init__(self, model: ModelPlan, means: dict[str, list[float]], part: str, rows: Rows, total: int) -> None:
        """`rows` may be only the first of the `total`. Mistakes are then picked among those."""
        self._seen = 0
        self._model, self._part, self._rows = model, part, rows
        self._assessor = Assessor(model.outputs, means)
        self._stride = -(-total // _MOST_POINTS)
        self._points: dict[str, Points] = {}
        self._worst: list[list[tuple[float, int, Array, Array]]] = [[] for _ in model.outputs]

    def add(self, truths: Sequence[Array], predictions: Sequence[Array]) -> None:
        first_row, self._seen = self._seen, self._seen + len(truths[0])
        self._assessor.add(truths, predictions)
        sampled = slice(-first_row % self._stride, None, self._stride)
        for output, truth, predicted, worst in zip(self._model.outputs, truths, predictions, self._worst, strict=True):
            errors = row_errors(output, truth, predicted)[: max(0, len(self._rows) - first_row)]
            chosen = (row for row in np.argsort(-errors, kind="stable")[:_MOST_MISTAKES] if errors[row] > 0)
            worst += [(errors[row], first_row + row, truth[row].copy(), predicted[row].copy()) for row in chosen]
            worst[:] = sorted(worst, key=lambda it: -it[0])[:_MOST_MISTAKES]
            if output.task == "numbers" and not output.reconstructs:
                for unit, name in enumerate(answer_names(output)[:_MOST_PLOTS]):
                    points = self._points.setdefault(name, Points(name, [], []))
                    points.actual.extend(truth[sampled, unit].tolist())
                    points.predicted.extend(predicted[sampled, unit].tolist())

    def result(self) -> Review:
        mistakes = {
            output.name: [self._mistake(output, self._rows[row : row + 1], *answers) for _, row, *answers in worst]
            for output, worst in zip(self._model.outputs, self._worst, strict=True)
        }
        found = self._assessor.result()
        found = structs.replace(found, confusion=list(map(_most_mixed_up, found.confusion)))
        return Review(self._part, found, list(self._points.values()), mistakes)

    def _mistake(self, output: OutputPlan, row: Rows, truth: Array, predicted: Array) -> Mistake:
        cells: dict[str, str] = {}
        texts: dict[str, str] = {}
        picture = None
        for feature in (feature for declared in self._model.inputs for feature in declared.features):
            if picture is None and (picture := _picture(feature, row)):
                continue
            for name in feature.columns[:_MOST_CELLS] if len(cells) < _MOST_CELLS else []:
                cell = row.raw(name).to_list()[0]
                if feature.type == "text":
                    texts[name] = shorten(cell or "", 500)
                else:
                    cells[name] = (
                        "" if cell is None else shorten(f"{cell:.6g}" if isinstance(cell, float) else str(cell))
                    )
        number = row.cells.table.place(int(row.indices[0]))[1]
        return Mistake(number, *_answers(output, truth[None], predicted[None]), cells, list(texts.values()), picture)


def _most_mixed_up(confusion: Confusion) -> Confusion:
    """Of many classes the report lists only the commonest mix-ups, and the whole table would take megabytes."""
    if len(confusion.classes) <= _MOST_CLASSES:
        return confusion
    counts = np.array(confusion.counts)
    wrong = counts - np.diag(counts.diagonal())
    pairs = np.unravel_index(np.argsort(wrong, axis=None, kind="stable")[-_MOST_CLASSES // 2 :], wrong.shape)
    # The first classes keep it from being taken for the whole of a small table.
    kept = np.union1d(np.ravel(pairs), np.arange(_MOST_CLASSES))
    return Confusion(confusion.name, [confusion.classes[it] for it in kept], counts[np.ix_(kept, kept)].tolist())


def _answers(output: OutputPlan, truth: Array, predicted: Array) -> tuple[str, str]:
    if output.reconstructs:
        return "", f"mean error {figure(np.abs(predicted - truth).mean())}"
    if output.task == "numbers":
        return listing(map(amount, truth[0]), 4), listing(map(amount, predicted[0]), 4)
    true, said = true_decisions(output, truth)[0], decisions(output, predicted)[0]
    if len(said) > 1:
        actual, guessed = (listing(np.array(answer_names(output))[yes == 1]) or "none" for yes in (true, said))
        return actual, guessed
    share = predicted[0, said[0]] if output.task == "classes" else abs(1 - said[0] - predicted[0, 0])
    sureness = f" ({share:.0%})" if gives_probabilities(output) else ""
    return shorten(labels_of(output, 0)[true[0]]), shorten(labels_of(output, 0)[said[0]]) + sureness


def _picture(feature: Feature, row: Rows) -> str | None:
    """Values that fill a square, in grey or in colour."""
    if feature.type != "vector" and len(feature.columns) < _SMALLEST_PICTURE:
        return None
    values = np.nan_to_num(number_block(feature.columns, feature.type, row)[0].astype(float))
    channels = next((it for it in (1, 3) if math.isqrt(len(values) // it) ** 2 * it == len(values)), None)
    if channels is None or len(values) < _SMALLEST_PICTURE:
        return None
    from PIL import Image

    side, file = math.isqrt(len(values) // channels), io.BytesIO()
    pixels = (255 * (values - values.min()) / (np.ptp(values) or 1)).astype(np.uint8)
    Image.fromarray(pixels.reshape(side, side, channels).squeeze()).save(file, "PNG")
    return base64.b64encode(file.getvalue()).decode()
