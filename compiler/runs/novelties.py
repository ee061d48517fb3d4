"""Counts what new rows have that the training rows did not."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import polars as pl

from ..common.wording import plural, shorten
from ..data.columns.cells import Rows
from ..data.encoders.features import FittedFeature, input_cells
from ..data.encoders.vocabularies import Categories, Ordinals

_MOST_EXAMPLES = 3
_FAR = 2
"""In widths of the training range."""


class Novelties:
    def __init__(self, features: Sequence[FittedFeature]) -> None:
        # A column that several inputs read is counted once.
        self._features = {(column, it.type): it for it in reversed(features) for column in it.columns}
        self._order = {column: None for it in features for column in it.columns}
        self._examples: dict[str, dict[str, None]] = {}
        self._unknown: Counter[str] = Counter()
        self._filled: dict[tuple[str, str], int] = Counter()
        self._far: Counter[str] = Counter()

    def count(self, rows: Rows) -> None:
        for (column, kind), feature in self._features.items():
            if kind == "text":
                continue
            cells = input_cells(rows, column, kind)
            if column not in feature.gaps:
                self._filled[column, kind] += cells.null_count()
            if feature.seen and len(cells):
                low, high = feature.seen
                margin, values = _FAR * (high - low or abs(high) or 1), cells.to_numpy()
                self._far[column] += int(np.count_nonzero((values < low - margin) | (values > high + margin)))
            if isinstance(feature.lookup, Categories | Ordinals):
                self._count_unknown(rows, column, cells, [*feature.lookup.categories, *feature.lookup.rare])

    def _count_unknown(self, rows: Rows, column: str, keys: pl.Series, known: list[str]) -> None:
        unknown = (~keys.is_in(known)).arg_true()
        self._unknown[column] += len(unknown)
        if len(unknown) and len(examples := self._examples.setdefault(column, {})) < _MOST_EXAMPLES:
            examples |= dict.fromkeys(map(str, rows.raw(column).gather(unknown.head(20))))

    def notes(self) -> list[str]:
        filled = {column: count for (column, _), count in self._filled.items() if count}
        said = []
        for column in self._order:
            about = []
            if count := self._unknown[column]:
                examples = ", ".join(map(shorten, list(self._examples[column])[:_MOST_EXAMPLES]))
                about.append(f"{plural(count, 'row')} with a category unknown to the model ({examples})")
            if column in filled:
                about.append(f"{plural(filled[column], 'missing value')} filled in")
            if count := self._far[column]:
                about.append(f"{plural(count, 'value')} far outside the training range. Check the units")
            said += [f"column `{shorten(column)}`: {text}" for text in about]
        return said
