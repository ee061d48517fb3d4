"""Feeds new rows to a finished run, a batch at a time."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from ..data.cells import Cells, Rows
from ..data.dataset import Fitted
from ..data.encoders.vocabularies import Categories, Ordinals, positions
from ..data.sources import read_batches
from ..data.sources.in_memory import table_in_memory
from ..data.table import LeftOut, Table
from ..plan import ModelPlan, Reading
from ..progress import Progress
from ..wording import listing, plural, shorten

_BATCH_VALUES = 8_000_000
_COLUMN_VALUES = 4_000
"""Each column of a batch has a fixed cost, so a very wide table gets larger batches."""
_MOST_EXAMPLES = 3
_FAR = 2
"""In widths of the training range."""


class NewRows:
    """Rows matched to a run's columns by name. It counts what the model has not seen in training."""

    def __init__(self, model: ModelPlan, fitted: Fitted, data: Any, reading: Reading, progress: Progress) -> None:
        self._features = [feature for features in fitted.inputs.values() for feature in features]
        self._columns = list(dict.fromkeys(name for feature in self._features for name in feature.columns))
        dense_width = sum(it.width for it in model.inputs if not it.sparse)
        values = max(_BATCH_VALUES, _COLUMN_VALUES * len(self._columns))
        self._batch_rows = max(1, values // (dense_width + sum(it.width for it in model.outputs)))
        self._spellings = fitted.spellings.copy()
        self._data, self._reading, self._progress = data, reading, progress
        self._unknown_examples: dict[str, dict[str, None]] = {}
        self._unknown: Counter[str] = Counter()
        self._filled: Counter[str] = Counter()
        self._far: Counter[str] = Counter()
        self.left_out = LeftOut()
        self.further_notes: dict[str, str] = {}
        """By subject, from those who use the rows."""
        self.count = 0

    def batches(self, also: Sequence[str] = ()) -> Iterator[Rows]:
        """At least one, even of no rows. `also` names columns that are needed besides the inputs."""
        share_before = 0.0
        for table in self._tables():
            self.left_out.update(table.skipped)
            matched = table.needing([*self._columns, *also])
            for start in range(0, max(1, len(table)), self._batch_rows):
                part = np.arange(start, min(len(table), start + self._batch_rows))
                rows = Cells(matched.take(part), self._spellings).all_rows()
                self._count_surprises(rows)
                yield rows
                self.count += len(rows)
                share = share_before + (table.share_read - share_before) * (start + len(rows)) / max(1, len(table))
                self._progress.advance(plural(self.count, "row"), share, 1)
            share_before = table.share_read

    def _tables(self) -> Iterator[Table]:
        data = self._data
        if isinstance(data, str | os.PathLike):
            return read_batches(os.fspath(data), self._reading)
        if isinstance(data, np.ndarray) and not data.dtype.names:
            data = self._named(data)
        return iter([table_in_memory(data, self._reading)])

    def _named(self, array: Any) -> dict[str, Any]:
        """A bare array is the one column that the model reads, or its columns in the summary's order."""
        if len(self._columns) == 1:
            return {self._columns[0]: array}
        if array.ndim != 2 or array.shape[1] != len(self._columns):
            raise ValueError(
                f"expected an array with the columns {listing(self._columns)}, not one of shape {array.shape}"
            )
        return dict(zip(self._columns, array.T, strict=True))

    def _count_surprises(self, rows: Rows) -> None:
        counted: set[tuple[str, str]] = set()
        for feature in self._features:
            for column in (it for it in feature.columns if (it, feature.type) not in counted):
                counted.add((column, feature.type))
                cells = rows.typed(column, feature.type)
                self._filled[column] += cells.null_count()
                if feature.seen and len(cells):
                    low, high = feature.seen
                    margin = _FAR * (high - low or abs(high) or 1)
                    values = cells.to_numpy()
                    self._far[column] += int(np.count_nonzero((values < low - margin) | (values > high + margin)))
                if isinstance(feature.lookup, Categories | Ordinals):
                    unknown = pl.Series(positions(cells, feature.lookup.categories) < 0) & cells.is_not_null()
                    self._unknown[column] += int(unknown.sum())
                    examples = self._unknown_examples.setdefault(column, {})
                    if len(examples) < _MOST_EXAMPLES:
                        examples |= dict.fromkeys(rows.raw(column).filter(unknown).cast(pl.String).head(20))

    def notes(self) -> list[str]:
        said = self.left_out.notes()
        for column, count in (+self._unknown).items():
            examples = ", ".join(map(shorten, list(self._unknown_examples[column])[:_MOST_EXAMPLES]))
            said.append(
                f"column `{shorten(column)}`: {plural(count, 'row')} with a category unknown to the model ({examples})"
            )
        said += [
            f"column `{shorten(column)}`: {plural(count, 'missing value')} filled in"
            for column, count in (+self._filled).items()
        ]
        for column, count in (+self._far).items():
            said.append(
                f"column `{shorten(column)}`: {plural(count, 'value')} far outside the training range. Check the units"
            )
        return [*said, *self.further_notes.values()]
