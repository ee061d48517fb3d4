"""Data that is larger than memory. It is sampled and counted to fit the encoders, and then read a batch at a time."""

import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import polars as pl

from ..diagnostics import failure
from ..plan import Reading, Split
from ..plan.facts import LabelFacts, Request
from ..plan.names import label_key
from .cells import Cells, Rows, Spellings
from .encoders.vocabularies import added_counts, value_counts
from .matrices import Array
from .sources import read_batches
from .table import Indices, Table, stack
from .targets import count_labels, has_targets

WHOLE_BYTES = 400_000_000
"""A source that takes more memory than this is first read as a sample."""
SAMPLE_BYTES = 100_000_000
_MOST_CATEGORIES = 1_000_000


@dataclass(frozen=True)
class Sampling:
    """Where a sample's rows stand in the whole source."""

    positions: Indices
    rows: int
    size: float


def read_or_sample(source: str, reading: Reading) -> tuple[Table, Sampling | None]:
    """Every row has the same chance. The chance halves whenever the rows that are held outgrow their room."""
    held: list[tuple[Table, Indices]] = []
    chance, rows, size, room = 1.0, 0, 0.0, WHOLE_BYTES

    def thinned(table: Table, positions: Indices) -> tuple[Table, Indices]:
        kept = np.flatnonzero(_uniform(positions, 0) < chance)
        return (table, positions) if chance == 1 else (table.take(kept), positions[kept])

    for table in read_batches(source, reading):
        held.append(thinned(table, np.arange(rows, rows + len(table))))
        rows, size = rows + len(table), size + table.size
        if size / max(table.share_read, 1e-9) > 2 * WHOLE_BYTES or size > WHOLE_BYTES:
            room = SAMPLE_BYTES
        while size * chance > room:
            chance /= 2
            held = [thinned(*it) for it in held]
    table = stack([table for table, _ in held])
    return table, None if chance == 1 else Sampling(np.concatenate([it for _, it in held]), rows, size)


def _uniform(keys: Array, salt: int) -> Array:
    """A number from 0 to 1 that depends on the key alone (SplitMix64), so that no pass needs a random state."""
    mixed = (keys.astype(np.uint64) + np.uint64(salt * 2**40 % 2**64)) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    return np.asarray((mixed ^ (mixed >> np.uint64(31))) / 2.0**64)


@dataclass(frozen=True)
class Counts:
    rows: Counter[str]
    labels: dict[str, list[LabelFacts]]
    categories: dict[str, pl.DataFrame]
    """Of the inputs, in the training rows."""


class _CategoryCounter:
    """It is exact up to a million categories in a column. Past that it forgets the rarest, to bound its memory."""

    def __init__(self, request: Request) -> None:
        read = [it for features in request.features.values() for it in features if it.type == "category"]
        self._most = max([_MOST_CATEGORIES, *(2 * it.encoders[0]["max_tokens"] for it in read)])
        self.counts = {it.columns[0]: value_counts(pl.Series(dtype=pl.String)) for it in read}

    def add(self, rows: Rows) -> None:
        for column, counts in self.counts.items():
            self.counts[column] = added_counts(counts, value_counts(rows.typed(column, "category")), self._most)


class Stream:
    """The source's rows, part by part. A row's part follows from its position, its group or its `order` value."""

    def __init__(self, request: Request, sample: Cells, sampling: Sampling, order_is_date: bool) -> None:
        self.request = request
        self._sample, self._sampling, self._order_is_date = sample, sampling, order_is_date
        data = request.data
        if data.group and {data.test.kind, data.validation.kind} & {"first", "last"}:
            message = "this data is larger than memory, where `group` works only with random splits"
            raise failure("out-of-memory", sample.table.files[0], message)
        self._always_trained: dict[str, list[str]] = {}
        self._sorted_order = np.sort(self._order_values(sample.all_rows())) if data.order else None

    def sample_parts(self) -> dict[str, Rows]:
        return self._parts(self._sample.all_rows(), self._sampling.positions, Counter())

    def batches(
        self, spellings: Spellings, left_out: Counter[str], columns: list[str] | None = None
    ) -> Iterator[tuple[dict[str, Rows], float]]:
        """Each batch's parts, and the share of the source that has been read."""
        data, start = self.request.data, 0
        wanted = [*(self.request.columns() if columns is None else columns), *filter(None, (data.group, data.order))]
        for table in read_batches(data.source or "", data.reading, wanted):
            left_out.update(table.skipped.counts)
            rows = Cells(table.needing(wanted), spellings).all_rows()
            yield self._parts(rows, np.arange(start, start + len(table)), left_out), table.share_read
            start += len(table)

    def count(self, others: dict[str, Rows], left_out: Counter[str]) -> Counts:
        """A sample would miss a rare label or category."""
        rows, targets, categories = Counter[str](), self.request.targets, _CategoryCounter(self.request)
        labels: dict[str, dict[str, LabelFacts]] = {
            name: {} for it in targets if it.type == "category" for name in it.columns
        }
        wanted = list(dict.fromkeys([*(name for it in targets for name in it.columns), *categories.counts]))
        batches = self.batches(self._sample.spellings, skipped := Counter[str](), wanted or None)
        for parts, _ in chain(batches, [(others, 1.0)]):
            rows.update({part: len(it) for part, it in parts.items()})
            if "train" in parts:
                categories.add(parts["train"])
            for column, seen in labels.items():
                for found in count_labels(column, parts):
                    first = seen.get(key := label_key(found.label), replace(found, counts={}))
                    seen[key] = replace(first, counts=dict(Counter(first.counts) + Counter(found.counts)))
        untrained = {
            column: [key for key, it in seen.items() if not it.counts.get("train")] for column, seen in labels.items()
        }
        data = self.request.data
        by_chance = not data.group and not {data.test.kind, data.validation.kind} & {"first", "last"}
        if any(untrained.values()) and by_chance and not self._always_trained:
            # A stratified split leaves a row of each label in training. Here, a label that chance left out goes whole.
            self._always_trained = untrained
            return self.count(others, left_out)
        left_out.update(skipped)
        return Counts(rows, {column: list(seen.values()) for column, seen in labels.items()}, categories.counts)

    def _parts(self, rows: Rows, positions: Indices, left_out: Counter[str]) -> dict[str, Rows]:
        data, total = self.request.data, self._sampling.rows
        remaining = has_targets(self.request.targets, rows)
        left_out["the target is missing"] += int((~remaining).sum())
        place = positions / total
        if self._sorted_order is not None:
            place = np.searchsorted(self._sorted_order, self._order_values(rows)) / (len(self._sorted_order) + 1)
        keys = _hashed(rows.typed(data.group, "category")) if data.group else positions
        movable = np.ones(len(rows), bool)
        for column, labels in self._always_trained.items():
            movable &= ~rows.typed(column, "category").is_in(labels).fill_null(False).to_numpy()
        parts, low, high, left = {}, 0.0, 1.0, 1.0
        for salt, (part, split) in enumerate((("test", data.test), ("validation", data.validation)), 1):
            share = _share(split, total * left)
            if split.kind == "first":
                chosen = place < (low := low + share * (high - low))
            elif split.kind == "last":
                chosen = place >= (high := high - share * (high - low))
            else:
                chosen = _uniform(keys, salt + 3 * self.request.seed) < share
                chosen &= movable
            parts[part], remaining, left = (
                rows[np.flatnonzero(remaining & chosen)],
                remaining & ~chosen,
                left * (1 - share),
            )
        found = {"train": rows[np.flatnonzero(remaining)], "validation": parts["validation"], "test": parts["test"]}
        return {part: it for part, it in found.items() if len(it)}

    def _order_values(self, rows: Rows) -> Array:
        return rows.typed(self.request.data.order or "", "date" if self._order_is_date else "number").to_numpy()


def _share(split: Split, available: float) -> float:
    return split.size if split.size < 1 else min(1, split.size / max(1, available))


def _hashed(keys: pl.Series) -> Array:
    """Polars's own hash may change between its versions, and a resumed run needs the same split."""
    distinct = keys.fill_null("").unique()
    return keys.fill_null("").replace_strict(distinct, [zlib.crc32(key.encode()) for key in distinct]).to_numpy()
