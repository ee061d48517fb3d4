"""Decides each column's type and measures its facts."""

from collections.abc import Iterator, Mapping

import numpy as np
import polars as pl

from ..plan import ColumnType, Reading
from ..plan.facts import ColumnFacts
from .cells import Cells
from .dates import parse_dates
from .numbers import is_marker, parse_numbers
from .tokens import tokenize

_SAMPLE_ROWS = 1_000
_FEW_VALUES = 12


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
    raw, rows = cells.raw(name), len(cells.table)
    if raw.dtype.is_nested():
        return _measure_vectors(name, raw)
    kind, numeric = _type(raw, cells.table.reading, cells.decimal(name)[0])
    examples = tuple(raw.drop_nulls().head(_SAMPLE_ROWS).unique(maintain_order=True).head(5).cast(pl.String))
    if kind in ("text", "date"):
        present = raw.filter(~is_marker(raw)) if kind == "date" and raw.dtype == pl.String else raw.drop_nulls()
        return ColumnFacts(name, kind, rows, present.n_unique(), rows - len(present), examples=examples)
    numbers = cells.parsed_numbers(name)[0].to_numpy() if numeric else np.empty(0)
    numbers = numbers[np.isfinite(numbers)]
    present = pl.Series(numbers) if kind == "number" else cells.typed(name, "category").drop_nulls()
    with np.errstate(over="ignore"):
        low, high, spread = (float(measure(numbers)) if len(numbers) else 0.0 for measure in (np.min, np.max, np.std))
    whole = numeric and bool((numbers == numbers.round()).all())
    return ColumnFacts(
        name, kind, rows, present.n_unique(), rows - len(present), 1, low, high, spread, whole, numeric, examples
    )


def _type(raw: pl.Series, reading: Reading, decimal: str) -> tuple[ColumnType, bool]:
    """The type, and whether the cells can be read as numbers."""
    if raw.dtype != pl.String:
        return ("date", False) if raw.dtype.is_temporal() else ("number", True)
    present = raw.drop_nulls()
    sample = present.gather_every(max(1, len(present) // _SAMPLE_ROWS))
    if (markers := is_marker(sample)).sum() > len(sample) / 2:
        sample = present.filter(~is_marker(present)).head(_SAMPLE_ROWS)
    else:
        sample = sample.filter(~markers)
    numeric = _looks_numeric(sample, decimal)
    if (reading.date_format or not numeric) and _looks_like_dates(sample.head(100), reading):
        return "date", False
    if numeric:
        codes = not sample.str.contains(decimal, literal=True).any() and raw.str.contains(r"^\s*0\d+\s*$").any()
        return ("category" if codes else "number"), True
    return ("text" if _looks_like_text(sample) else "category"), False


def _looks_numeric(sample: pl.Series, decimal: str) -> bool:
    """A few stray cells do not turn numbers into categories, but grades such as 1, 2, 3+ are categories."""
    values, stray = parse_numbers(sample.str.head(100), decimal)
    strays = int(stray.sum())
    if strays <= 1:
        return strays * 2 < len(sample) or not strays
    measured = 2 * (values != values.round()).sum() > values.count()
    return strays <= len(sample) * (0.02 if sample.n_unique() <= _FEW_VALUES else 0.5 if measured else 0.2)


def _looks_like_dates(sample: pl.Series, reading: Reading) -> bool:
    enough = max(1, 0.8 * len(sample))
    if sample.str.contains(r"^.{0,12}\d.{3,40}$").sum() < enough:
        return False
    return parse_dates(sample, reading.date_format, True).seconds.count() >= enough


def _looks_like_text(sample: pl.Series) -> bool:
    """Ids such as 2024-AB-17 split into several tokens too, but they have no spaces."""
    if sample.n_unique() <= min(100, len(sample) / 2):
        return False
    head = sample.head(200)
    phrases = head.str.contains(r"\S\s+\S|[^\x00-\x7f]{6}").sum()
    return 2 * phrases >= len(head) and tokenize(head).list.len().sum() >= 3 * len(head)


def _measure_vectors(name: str, cells: pl.Series) -> ColumnFacts:
    values = cells.to_numpy()
    gaps = np.isnan(values).any(axis=1) if values.dtype.kind == "f" else np.zeros(len(values), bool)
    present = values[~gaps] if gaps.any() else values
    if not present.size:
        return ColumnFacts(name, "vector", len(cells), 0, len(cells), values.shape[1])
    sample = present[:: max(1, len(present) // _SAMPLE_ROWS)]
    whole = values.dtype.kind != "f" or bool((sample == sample.round()).all())
    with np.errstate(invalid="ignore"):
        low, high, spread = float(present.min()), float(present.max()), float(sample.std())
    return ColumnFacts(
        name, "vector", len(cells), len(cells), int(gaps.sum()), values.shape[1], low, high, spread, whole
    )
