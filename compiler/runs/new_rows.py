"""Feeds new rows to a finished run, a batch at a time."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from ..common.progress import Progress
from ..common.wording import listing, plural
from ..data.columns.cells import Rows
from ..data.columns.replay import Replay
from ..data.fitted import Fitted
from ..data.sources import read_batches
from ..data.sources.in_memory import table_in_memory
from ..data.table import LeftOut, Table
from ..plan import ModelPlan, Reading
from .novelties import Novelties

_BATCH_VALUES = 8_000_000
_COLUMN_VALUES = 4_000
"""Each column of a batch has a fixed cost, so a very wide table gets larger batches."""


class NewRows:
    """Rows matched to a run's columns by name, and read as the training table was."""

    def __init__(self, model: ModelPlan, fitted: Fitted, data: Any, reading: Reading, progress: Progress) -> None:
        features = [feature for features in fitted.inputs.values() for feature in features]
        read = {name for feature in features for name in feature.columns}
        self._columns = [name for name in fitted.readings if name in read]
        self._targets = [name for output in model.outputs for name in output.columns]
        dense_width = sum(it.width for it in model.inputs if not it.sparse)
        values = max(_BATCH_VALUES, _COLUMN_VALUES * len(self._columns))
        self._batch_rows = max(1, values // (dense_width + sum(it.width for it in model.outputs)))
        self._readings, self._data, self._reading, self._progress = fitted.readings, data, reading, progress
        self._lookalikes = fitted.lookalikes
        self._novelties = Novelties(features)
        self._read_notes: dict[str, None] = {}
        self.left_out = LeftOut()
        self.further_notes: dict[str, str] = {}
        """By subject, from those who use the rows."""
        self.count = 0

    def batches(self, kept: Sequence[str] = (), labelled: bool = False) -> Iterator[Rows]:
        """At least one, even of no rows. They have the inputs, the `kept` columns, and if `labelled` the targets."""
        read = [*self._columns, *(self._targets if labelled else ())]
        done, share_before = 0, 0.0
        replay = Replay({name: self._readings[name] for name in read}, lambda: islice(self._tables(read, kept), done))
        for table in self._tables(read, kept):
            rows = replay.cells(table).all_rows()
            self.left_out.update(table.skipped)
            self._read_notes |= dict.fromkeys([*table.notes, *replay.notes])
            self._novelties.count(rows)
            for start in range(0, max(1, len(rows)), self._batch_rows):
                batch = rows[start : start + self._batch_rows]
                yield batch
                self.count += len(batch)
                share = share_before + (table.share_read - share_before) * (start + len(batch)) / max(1, len(rows))
                self._progress.advance(plural(self.count, "row"), share, 1)
            done, share_before = done + 1, table.share_read

    def notes(self) -> list[str]:
        return [*self._read_notes, *self.left_out.notes(), *self._novelties.notes(), *self.further_notes.values()]

    def _tables(self, read: Sequence[str], kept: Sequence[str]) -> Iterator[Table]:
        data, wanted = self._data, [*read, *(name for name in kept if name not in read)]
        if isinstance(data, str | os.PathLike):
            absent = [name for name in self._targets if name not in wanted]
            tables = read_batches(
                os.fspath(data), self._reading, None if len(read) > len(self._columns) else wanted, absent
            )
        else:
            bare = isinstance(data, np.ndarray) and not data.dtype.names
            tables = iter([table_in_memory(self._named(data) if bare else data, self._reading)])
        for table in tables:
            own = {name: cells for name, cells in table.columns.items() if name not in self._lookalikes}
            matched = (replace(table, columns=own) if self._lookalikes else table).needing(read)
            yield replace(matched, columns=table.needing(kept).columns | matched.columns) if kept else matched

    def _named(self, array: Any) -> dict[str, Any]:
        """A bare array is the one column that the model reads, or its columns in the training table's order."""
        if len(self._columns) == 1:
            return {self._columns[0]: array}
        if array.ndim != 2 or array.shape[1] != len(self._columns):
            raise ValueError(
                f"expected an array with the columns {listing(self._columns)}, not one of shape {array.shape}"
            )
        return dict(zip(self._columns, array.T, strict=True))
