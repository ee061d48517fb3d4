"""Data that is larger than memory, read a batch at a time."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np
import polars as pl

from ..common.diagnostics import failure
from ..common.machine import memory_bytes
from ..common.wording import byte_size
from ..plan.facts import PARTS, LabelFacts, Request
from .columns.cells import Cells, Readings, Rows
from .encoders.vocabularies import added_counts, value_counts
from .labels import LabelCounter
from .sampling import Sampling
from .source import DataSource
from .sources import read_batches
from .splits.assignment import divide
from .splits.keys import KeyPlan
from .splits.version_1 import divide_by_hash
from .table import Indices, LeftOut

_MOST_CATEGORIES = 1_000_000
_BYTES_TO_DIVIDE_A_ROW = 100


@dataclass(frozen=True)
class Counts:
    rows: Counter[str]
    labels: dict[str, list[LabelFacts]]
    categories: dict[str, pl.DataFrame]
    """Of the inputs, in the training rows."""


class Stream:
    """The source's rows, part by part. Making one takes a pass over them, to divide them as if they were in memory."""

    def __init__(self, source: DataSource, request: Request, left_out: LeftOut, notes: list[str]) -> None:
        data, table = request.data, source.cells.table
        self._request, self._sample = request, source.cells
        self._sampling = source.sampling or Sampling(np.arange(len(table)), len(table), table.size)
        if (needed_bytes := source.rows * _BYTES_TO_DIVIDE_A_ROW) > memory_bytes():
            message = (
                f"dividing {source.rows:,} rows takes about {byte_size(needed_bytes)} of memory, and there is "
                f"{byte_size(memory_bytes())}"
            )
            raise failure("out-of-memory", table.files[0], message, "train on a sample of the rows")
        plan = KeyPlan.of(request, source.columns, sampled=bool(source.sampling))
        placing = [(name, kind) for name, kind in ((data.group, "category"), (data.order, plan.order_type)) if name]
        self.readings: Readings = source.cells.readings([*request.typed_columns(), *placing])  # type: ignore[list-item]
        needed = request.columns() if plan.seeks_copies else self._target_columns
        keys = []
        for rows, start in self._read([*needed, *(name for name, _ in placing)]):
            left_out.update(rows.cells.table.skipped)
            keys.append(plan.keys(rows, start, left_out).cast({pl.String: pl.Categorical}))
        joined = pl.concat(keys).with_columns(
            pl.col("^order$").cast(pl.Float64 if plan.order_type != "category" else pl.String)
        )
        if data.hashed_split:
            order = source.cells.typed(data.order, plan.order_type).to_numpy() if data.order else np.empty(0)
            parts = divide_by_hash(joined, request, self._sampling, order)
        else:
            parts = divide(joined, plan, table.files[0], notes).parts
        self._places = np.full(self._sampling.rows, -1, np.int8)
        for part, positions in parts.items():
            self._places[positions] = PARTS.index(part)

    def sample_parts(self) -> dict[str, Rows]:
        return self._parts(self._sample.all_rows(), self._sampling.positions)

    def batches(self, columns: list[str] | None = None) -> Iterator[tuple[dict[str, Rows], float]]:
        """Each batch's parts, and the share of the source that has been read."""
        for rows, start in self._read(self._request.columns() if columns is None else columns):
            yield self._parts(rows, slice(start, start + len(rows))), rows.cells.table.share_read

    def count(self, others: dict[str, Rows]) -> Counts:
        """A sample would miss a rare label or category.

        Categories are exact up to a million in a column. Past that the rarest are forgotten, to bound the memory.
        """
        read = [it for features in self._request.features.values() for it in features if it.type == "category"]
        most = max([_MOST_CATEGORIES, *(2 * it.encoders[0].integer("max_tokens") for it in read)])
        categories = {it.columns[0]: value_counts(pl.Series(dtype=pl.String)) for it in read}
        labels = LabelCounter(self._request.targets)
        wanted = list(dict.fromkeys([*labels.columns, *categories]))
        for parts, _ in chain(self.batches(wanted) if wanted else (), [(others, 1.0)]):
            labels.add(parts)
            for column, counts in categories.items() if "train" in parts else ():
                categories[column] = added_counts(counts, value_counts(parts["train"].typed(column, "category")), most)
        rows = Counter({part: int(np.count_nonzero(self._places == index)) for index, part in enumerate(PARTS)})
        return Counts(rows + Counter({part: len(it) for part, it in others.items()}), labels.facts(), categories)

    @property
    def _target_columns(self) -> list[str]:
        return [name for target in self._request.targets for name in target.columns]

    def _read(self, columns: list[str]) -> Iterator[tuple[Rows, int]]:
        """Each batch, and the position of its first row."""
        data, start = self._request.data, 0
        for table in read_batches(data.source or "", data.reading, columns):
            yield Cells(table.needing(columns), self.readings).all_rows(), start
            start += len(table)

    def _parts(self, rows: Rows, positions: Indices | slice) -> dict[str, Rows]:
        places = self._places[positions]
        parts = {part: rows[np.flatnonzero(places == index)] for index, part in enumerate(PARTS)}
        return {part: it for part, it in parts.items() if len(it)}
