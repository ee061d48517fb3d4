"""Fits a feature's chain of encoders, and applies it."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
from msgspec import Struct

from ...common.diagnostics import failure
from ...common.wording import shorten
from ...plan import ColumnType, Feature
from ...plan.facts import FEWEST_PIXELS
from ..columns.categories import CategoryReading
from ..columns.cells import Rows
from ..matrices import Array, Bytes, Dense, Matrix, OneHot, Sparse, sparse_side_by_side
from .calendar import DateParts
from .numbers import FITTERS, Affine, Fill, Log1p, Numbers, NumberStep
from .vocabularies import Categories, Ordinals, value_counts
from .words import Words

_CHUNK_VALUES = 1 << 22
_ROWS_WORTH_THREADS = 100_000
Lookup = Categories | Ordinals | Words | DateParts | None


class FittedFeature(Struct, frozen=True, omit_defaults=True):
    columns: list[str]
    type: ColumnType
    read_width: int
    width: int
    lookup: Lookup
    """What turns cells that are not numbers into numbers."""
    steps: list[NumberStep]
    seen: tuple[float, float] | None = None
    """The lowest and the highest number in the training rows."""
    words: list[tuple[str, str]] = []
    """Each column and word that recurs among its numbers or dates. Each gets a 0/1 value, after all others."""
    gaps: list[str] = []
    """The columns in which some training row has no value."""

    def encode(self, rows: Rows) -> Matrix:
        start = _looked_up(self.columns, self.type, self.lookup, rows)
        if isinstance(start, Sparse):
            values = start.values
            for step in self.steps:
                values = step.apply(Numbers(values)).raw
            return Sparse(start.starts, start.columns, values, start.width)
        if isinstance(start, OneHot) and not self.steps:
            return start
        numbers = Numbers(start.dense())
        if numbers.raw.shape[1] != self.read_width:
            message = (
                f"column `{shorten(self.columns[0])}` has {numbers.raw.shape[1]:,} values in each row, and "
                f"the model takes {self.read_width:,}"
            )
            raise failure("column-type", rows.cells.table.files[0], message)
        flags = []
        for step in self.steps:
            if isinstance(step, Fill) and step.flagged:
                flags.append(np.isnan(numbers.raw[:, step.flagged]))
            numbers = step.apply(numbers)
        flags += [_has_word(rows, column, self.type, word)[:, None] for column, word in self.words]
        if numbers.raw.dtype == np.uint8 and not flags:
            scale, offset = (
                np.broadcast_to(it, self.width).astype(np.float32) for it in (numbers.scale, numbers.offset)
            )
            return Bytes(numbers.raw, scale, offset)
        with np.errstate(over="ignore"):
            encoded = np.concatenate([numbers.values(), *flags], axis=1, dtype=np.float32)
        if not np.isfinite(encoded).all():
            row, position = np.argwhere(~np.isfinite(encoded))[0]
            column = self.columns[position if len(self.columns) == self.width else 0]
            problem = "holds a missing value, or one too large for the model"
            raise rows.cells.table.cell_error("bad-number", int(rows.indices[row]), column, problem)
        return Dense(encoded)


def fit_input(features: list[Feature], rows: Rows, counted: Mapping[str, pl.DataFrame]) -> list[FittedFeature]:
    """Where the rows are a sample, `counted` has each category column's counts in all the training rows."""
    if len(rows) >= _ROWS_WORTH_THREADS and all(it.type != "text" and not _is_ordinal(it) for it in features):
        with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
            return list(pool.map(lambda feature: _fit(feature, rows, counted, 0), features))
    fitted: list[FittedFeature] = []
    for feature in features:
        before = fitted[-1].lookup if fitted else None
        fitted.append(_fit(feature, rows, counted, before.end if isinstance(before, Ordinals) else 0))
    return fitted


def _is_ordinal(feature: Feature) -> bool:
    """Its numbers go on from those of the feature before it."""
    return feature.type == "category" and feature.encoders[0].name == "ordinal"


def encode_input(features: list[FittedFeature], rows: Rows, sparse: bool) -> Matrix:
    if sparse:
        return sparse_side_by_side([feature.encode(rows) for feature in features])
    if len(features) == 1 and all(isinstance(step, Affine | Fill) for step in features[0].steps):
        whole = features[0].encode(rows)
        return whole if isinstance(whole, Bytes) else Dense(whole.dense())
    encoded = np.empty((len(rows), sum(feature.width for feature in features)), np.float32)
    chunk = max(1, _CHUNK_VALUES // encoded.shape[1])
    for start in range(0, len(rows), chunk):
        parts = [feature.encode(rows[start : start + chunk]).dense() for feature in features]
        np.concatenate(parts, axis=1, out=encoded[start : start + chunk])
    return Dense(encoded)


def index_count(features: list[FittedFeature]) -> int | None:
    """The size of the embedding that an input of plain ordinals needs."""
    last = features[-1].lookup
    return last.end if isinstance(last, Ordinals) and not features[-1].steps else None


def _fit(feature: Feature, rows: Rows, counted: Mapping[str, pl.DataFrame], first_index: int) -> FittedFeature:
    encoders = list(feature.encoders)
    lookup: Lookup = None
    if feature.type in ("category", "text", "date"):
        cells, encoder = rows.typed(feature.columns[0], feature.type), encoders.pop(0)
        if feature.type == "date":
            lookup = DateParts.fit(cells.to_numpy())
        elif feature.type == "text":
            words = Words.fit(cells, rows.text(feature.columns[0]), encoder)
            width = words.width
            return FittedFeature(feature.columns, feature.type, width, width, words, [Log1p() for _ in encoders])
        else:
            counts = counted[feature.columns[0]] if counted else value_counts(cells)
            one_hot = encoder.name == "one_hot"
            lookup = Categories.fit(counts, encoder) if one_hot else Ordinals.fit(counts, encoder, first_index)
    numbers = Numbers(_looked_up(feature.columns, feature.type, lookup, rows if encoders else rows[:1]).dense())
    present = numbers.raw[~np.isnan(numbers.raw)] if feature.type == "number" and len(feature.columns) == 1 else ()
    seen = (float(np.min(present)), float(np.max(present))) if len(present) else None
    read_width, flags = numbers.raw.shape[1], 0
    steps: list[NumberStep] = []
    for encoder in encoders:
        fitted = FITTERS[encoder.name](numbers, encoder)
        if encoder is encoders[-1]:
            # From here on, only the width is wanted.
            numbers = Numbers(numbers.raw[:1])
        for step in fitted:
            flags += len(step.flagged) if isinstance(step, Fill) else 0
            numbers = step.apply(numbers)
        steps += fitted
    beside = [(column, word) for column in feature.columns for word in _words_in(rows, column, feature.type)]
    gaps = [column for column in feature.columns if _has_gaps(rows, column, feature.type, counted)]
    width = numbers.raw.shape[1] + flags + len(beside)
    return FittedFeature(feature.columns, feature.type, read_width, width, lookup, steps, seen, beside, gaps)


def _has_gaps(rows: Rows, column: str, kind: ColumnType, counted: Mapping[str, pl.DataFrame]) -> bool:
    if kind == "category" and counted:
        return counted[column]["value"].has_nulls()
    cells = rows.cells.typed(column, kind)
    return cells.has_nulls() and rows.of(cells).has_nulls()


def _words_in(rows: Rows, column: str, kind: ColumnType) -> list[str]:
    words = rows.words(column, kind)
    return [] if words is None else words.drop_nulls().unique().sort().to_list()


def _has_word(rows: Rows, column: str, kind: ColumnType, word: str) -> Array:
    words = rows.words(column, kind)
    return np.zeros(len(rows), bool) if words is None else words.eq_missing(word).to_numpy()


def _looked_up(columns: list[str], kind: ColumnType, lookup: Lookup, rows: Rows) -> Dense | OneHot | Sparse:
    if lookup is None:
        return Dense(number_block(columns, kind, rows))
    cells = input_cells(rows, columns[0], kind)
    if isinstance(lookup, Words):
        return lookup.apply(cells, rows.text(columns[0]))
    found = lookup.apply(cells.to_numpy()) if isinstance(lookup, DateParts) else lookup.apply(cells)
    return found if isinstance(found, OneHot) else Dense(found)


def input_cells(rows: Rows, column: str, kind: ColumnType) -> pl.Series:
    cells, reading = rows.typed(column, kind), rows.cells.reading(column, kind)
    return cells.fill_null(reading.blank) if isinstance(reading, CategoryReading) and reading.blank else cells


def number_block(columns: list[str], kind: ColumnType, rows: Rows) -> Array:
    """Number columns side by side, or one column of vectors. Pixels come as bytes."""
    arrays = [rows.typed(column, kind).to_numpy() for column in columns]
    if kind in ("vector", "tags"):
        return arrays[0]
    with np.errstate(invalid="ignore"):
        if len(arrays) >= FEWEST_PIXELS and all((array.astype(np.uint8) == array).all() for array in arrays):
            arrays = [array.astype(np.uint8) for array in arrays]
    return np.column_stack(arrays)
