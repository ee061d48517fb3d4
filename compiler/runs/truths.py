"""The true answers of rows that a finished run is scored on, which may have labels that it never saw."""

from collections import Counter, defaultdict

import numpy as np

from ..common.wording import listing, plural, shorten
from ..data.columns.cells import Rows
from ..data.matrices import Array, Dense, Matrix
from ..data.targets import encode_labels, encode_target, label_positions
from ..plan import ModelPlan, OutputPlan
from .scoring.readout import Unseen

_MOST_NAMED = 5


class Truths:
    def __init__(self, model: ModelPlan) -> None:
        self._model = model
        self._places: dict[tuple[str, str], dict[str, int]] = defaultdict(dict)
        """For each output and column, the unseen labels as they were written, numbered in the order of their coming."""
        self._rows: Counter[tuple[str, str]] = Counter()
        self._with_new_tags: dict[str, Counter[str]] = defaultdict(Counter)

    def of(self, rows: Rows, inputs: list[Matrix]) -> tuple[list[Array], dict[str, Unseen]]:
        encoded = {declared.name: matrix for declared, matrix in zip(self._model.inputs, inputs, strict=True)}
        truths, unseen = [], {}
        for output in self._model.outputs:
            if output.reconstructs:
                truths.append(encoded[output.reconstructs])
            elif output.labels:
                found = label_positions(output, rows)
                truths.append(encode_labels(output, found))
                if (found < 0).any():
                    unseen[output.name] = self._unseen(output, rows, found < 0)
            elif output.tags:
                truths.append(self._known_tags(output.columns[0], rows))
            else:
                truths.append(encode_target(output, rows))
        return [truth.dense() for truth in truths], unseen

    def _known_tags(self, column: str, rows: Rows) -> Matrix:
        read = rows.cells.read(column, "tags")
        lacking = np.flatnonzero(np.isin(rows.indices, read.strays))
        self._with_new_tags[column].update(map(str, rows.raw(column).gather(lacking)))
        return Dense(rows.of(read.values).to_numpy())

    def _unseen(self, output: OutputPlan, rows: Rows, lacking: Array) -> Unseen:
        places = np.full(lacking.shape, -1)
        for answer, column in enumerate(output.columns):
            written = rows.of(rows.cells.column(column).text).filter(lacking[:, answer]).str.strip_chars()
            numbered = self._places[output.name, column]
            places[lacking[:, answer], answer] = [numbered.setdefault(label, len(numbered)) for label in written]
            self._rows[output.name, column] += len(written)
        return Unseen(places, [list(self._places[output.name, column]) for column in output.columns])

    def notes(self) -> dict[str, str]:
        tags = {
            f"tags of {column}": f"column `{shorten(column)}`: {plural(cells.total(), 'row')} with a tag that the "
            f"model does not have, scored on its other tags ({listing(map(shorten, cells), _MOST_NAMED)})"
            for column, cells in self._with_new_tags.items()
            if cells
        }
        return tags | {
            f"labels of {column}": f"column `{shorten(column)}`: {plural(count, 'row')} counted as wrong, for a label "
            f"that the model does not have ({listing(map(shorten, self._places[output, column]), _MOST_NAMED)})"
            for (output, column), count in (+self._rows).items()
        }
