"""Measures each column's facts."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import cast

import numpy as np
import polars as pl

from ...plan.facts import ColumnFacts
from .cells import Cells
from .lists import TagReading, look_like_tags, may_hold_tags
from .raw import is_marker

_SAMPLE_ROWS = 1_000


class Profile(Mapping[str, ColumnFacts]):
    """A column is measured when it is first asked for, so unused ones cost nothing."""

    def __init__(self, cells: Cells) -> None:
        self._cells = cells
        self._facts: dict[str, ColumnFacts] = {}

    def __iter__(self) -> Iterator[str]:
        return iter(self._cells.table.columns)

    def __len__(self) -> int:
        return len(self._cells.table.columns)

    def __contains__(self, name: object) -> bool:
        return name in self._cells.table.columns

    def __getitem__(self, name: str) -> ColumnFacts:
        if name not in self._facts:
            self._facts[name] = _measure(name, self._cells)
        return self._facts[name]


def _measure(name: str, cells: Cells) -> ColumnFacts:
    column, decided, rows = cells.column(name), cells.decisions(name), len(cells.table)
    kind = decided.type
    facts = ColumnFacts(name, kind, rows, rows, spelled=column.is_text, bookkeeping=name in cells.table.bookkeeping)
    if kind == "vector":
        return _with_vectors(facts, cells.read(name, "vector").values)
    head = column.cells.drop_nulls().head(_SAMPLE_ROWS).unique(maintain_order=True).head(5)
    facts = replace(facts, examples=tuple(map(str, head)) if head.dtype == pl.Duration else tuple(head.cast(pl.String)))
    if kind != "date" and column.is_text and not column.is_plain and may_hold_tags(column.sample):
        tags = cast(TagReading, cells.reading(name, "tags"))
        plainly = kind != "number" and look_like_tags(column.sample)
        facts = replace(facts, tags=tags.tags, tag_separator=tags.separator, joins_tags=plainly)
    if kind in ("text", "date"):
        marked = kind == "date" and column.is_text
        present = column.cells.filter(~is_marker(column.cells)) if marked else column.cells.drop_nulls()
        return replace(facts, distinct=present.n_unique(), missing=rows - len(present))
    if decided.is_numeric or decided.has_numbers_among_words:
        facts = _with_numbers(facts, cells, decided.is_numeric)
    if kind == "category":
        keys = cells.typed(name, "category")
        return replace(facts, distinct=keys.drop_nulls().n_unique(), missing=keys.null_count())
    return facts


def _with_numbers(facts: ColumnFacts, cells: Cells, numeric: bool) -> ColumnFacts:
    reading, numbers = cells.decisions(facts.name).numbers, cells.read(facts.name, "number").values.to_numpy()
    numbers = numbers[np.isfinite(numbers)]
    with np.errstate(over="ignore"):
        low, high, spread = (float(measure(numbers)) if len(numbers) else 0.0 for measure in (np.min, np.max, np.std))
    return replace(
        facts,
        distinct=pl.Series(numbers).n_unique(),
        missing=facts.rows - len(numbers),
        low=low,
        high=high,
        spread=spread,
        whole=numeric and bool((numbers == numbers.round()).all()),
        numeric=numeric,
        words=reading.words,
        spelled=facts.type == "category" or bool(reading.form or reading.unit or reading.words),
    )


def _with_vectors(facts: ColumnFacts, cells: pl.Series) -> ColumnFacts:
    values = cells.to_numpy()
    gaps = np.isnan(values).any(axis=1) if values.dtype.kind == "f" else np.zeros(len(values), bool)
    present = values[~gaps] if gaps.any() else values
    facts = replace(facts, missing=int(gaps.sum()), width=values.shape[1])
    if not present.size:
        return replace(facts, distinct=0, missing=len(cells))
    sample = present[:: max(1, len(present) // _SAMPLE_ROWS)]
    whole = values.dtype.kind != "f" or bool((sample == sample.round()).all())
    with np.errstate(invalid="ignore"):
        return replace(
            facts, low=float(present.min()), high=float(present.max()), spread=float(sample.std()), whole=whole
        )
