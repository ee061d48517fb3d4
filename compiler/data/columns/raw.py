"""A column as its file holds it, and what a reading makes of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, cast

import numpy as np
import polars as pl
from msgspec import Struct

from ...plan import ColumnType
from ...plan.names import label_key

MISSING_MARKERS = (
    *("", "na", "n/a", "n.a.", "nan", "null", "none", "nil", "missing", "<na>", "\\n", "?", "-", "--", "–", "—", "."),
    *("nat", "#n/a", "#na", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"),
    *("#spill!", "#calc!"),
)
MOST_WORDS = 8
_SAMPLE_CELLS = 1_000


class ColumnReading(Struct, frozen=True, tag_field="type", omit_defaults=True, forbid_unknown_fields=True):
    """How a column's cells become values of one type."""

    @property
    def kind(self) -> ColumnType:
        return cast(ColumnType, self.__struct_config__.tag)

    def describe(self) -> str:
        """For the summary. It is empty where there is nothing to say."""
        return ""


class Read(NamedTuple):
    values: pl.Series
    strays: Sequence[int] = ()
    """The rows whose cells are neither values, nor missing, nor known words."""
    words: pl.Series | None = None
    """For each row, the recurring word that stands in its cell, if any does."""


@dataclass(frozen=True, eq=False)
class RawColumn:
    cells: pl.Series
    stored_numbers: pl.Series | None = None
    """The cells of a text column that the file stored as numbers, to which no decimal mark applies."""

    @classmethod
    def of(cls, cells: pl.Series, stored_numbers: pl.Series | None, missing: Sequence[str]) -> "RawColumn":
        """Text, numbers, moments or lists, with null for the spellings that `missing` lists."""
        kind = cells.dtype
        if kind == pl.Binary:
            cells = cells.bin.encode("hex")
        elif isinstance(kind, pl.List) and kind.inner == pl.String:
            cells = cells.list.join("|")
        elif not (kind == pl.String or kind.is_numeric() or kind.is_temporal() or kind.is_nested()):
            cells = cells.cast(pl.String, strict=False)
        column = cls(cells, stored_numbers)
        if not missing or cells.dtype.is_nested():
            return column
        rows = column.spread(column.distinct["key"].is_in([*map(label_key, missing)])).arg_true()
        numbers = None if stored_numbers is None else stored_numbers.clone().scatter(rows, None)
        return cls(cells.clone().scatter(rows, None), numbers)

    def __len__(self) -> int:
        return len(self.cells)

    def __getitem__(self, rows: pl.Series | slice) -> "RawColumn":
        return RawColumn(self.cells[rows], None if self.stored_numbers is None else self.stored_numbers[rows])

    @property
    def is_text(self) -> bool:
        return self.cells.dtype == pl.String

    @cached_property
    def text(self) -> pl.Series:
        return _as_text(self.cells)

    @cached_property
    def plain_numbers(self) -> pl.Series:
        """Null for each cell that needs more than a cast."""
        return self.cells.cast(pl.Float64, strict=False)

    @cached_property
    def is_plain(self) -> bool:
        """Whether every cell that holds anything is a finite number, written as a program writes it."""
        long = self.is_text and len(self) > _SAMPLE_CELLS
        if long and (head := self.cells.head(20)).cast(pl.Float64, strict=False).count() < head.count():
            return False
        finite = np.count_nonzero(np.isfinite(self.plain_numbers.to_numpy()))
        return bool(finite == len(self.cells) - self.cells.null_count())

    @cached_property
    def distinct(self) -> pl.DataFrame:
        """Each different `cell`, in order of appearance, with its first `row`, its `count`, `text` and `key`."""
        frame = self.cells.alias("cell").to_frame().with_row_index("row")
        frame = frame.group_by("cell").agg(pl.col("row").min(), count=pl.len()).drop_nulls().sort("row")
        text = _as_text(frame["cell"])
        keys = pl.Series([label_key(cell or "") or None for cell in text.to_list()], dtype=pl.String)
        return frame.with_columns(text=text, key=keys)

    def spread(self, values: pl.Series) -> pl.Series:
        """From a value for each row of `distinct` to one for each cell."""
        return mapped(self.cells, self.distinct["cell"], values)

    @cached_property
    def sample(self) -> "RawColumn":
        """About a thousand cells from all over the column, none of them missing."""
        rows = self.cells.is_not_null().arg_true()
        spaced = rows.gather_every(max(1, len(rows) // _SAMPLE_CELLS))
        markers = is_marker(self[spaced].text)
        if markers.sum() > len(spaced) / 2:
            return self[(~is_marker(self.text)).arg_true().head(_SAMPLE_CELLS)]
        return self[spaced.filter(~markers)]


def mapped(cells: pl.Series, distinct: pl.Series, values: pl.Series) -> pl.Series:
    if not len(distinct):
        return pl.Series(dtype=values.dtype).extend_constant(None, len(cells))
    return cells.replace_strict(distinct, values, default=None, return_dtype=values.dtype)


def folded(cells: pl.Series) -> pl.Series:
    return cells.str.normalize("NFKC").str.strip_chars().str.to_lowercase()


def is_marker(cells: pl.Series) -> pl.Series:
    return cells.str.strip_chars().str.to_lowercase().is_in(MISSING_MARKERS).fill_null(True)


def recurring(words: pl.Series) -> tuple[str, ...]:
    """The few commonest of those that stand in more than one cell. A word in one cell alone is likely a slip."""
    counts = words.alias("word").drop_nulls().value_counts().filter(pl.col("count") > 1)
    return tuple(counts.sort("count", "word", descending=[True, False])["word"].head(MOST_WORDS))


def _as_text(cells: pl.Series) -> pl.Series:
    if cells.dtype == pl.Duration:
        cells = cells.dt.total_seconds(fractional=True)
    return (cells.fill_nan(None) if cells.dtype.is_float() else cells).cast(pl.String)
