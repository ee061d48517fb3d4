"""Cells that hold several values: a vector of numbers, or tags."""

import numpy as np
import polars as pl

from ...common.wording import plural, shorten
from .raw import ColumnReading, RawColumn, Read, folded, is_marker

_NUMBER = r"[+-]?(?:(?:0|[1-9]\d*)(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?|nan|NaN"
_LIST = rf"^[\s\[({{]*(?:{_NUMBER})(?:[\s,;|\[\]()]+(?:{_NUMBER}))+[\s,\])}}]*$"
_TAG_SEPARATORS = ("|", ";", ",", "/")
_FEW_VALUES = 12
_MOST_TAGS = 1_000


class VectorReading(ColumnReading, frozen=True, tag="vector"):
    width: int

    def read(self, column: RawColumn) -> Read:
        """A missing row is NaN throughout."""
        if isinstance(column.cells.dtype, pl.Array):
            cells = column.cells
            cells = cells.reshape((len(cells), -1)) if column.cells.dtype.inner.is_nested() else cells
            if cells.dtype.size == self.width:  # type: ignore[attr-defined]
                return Read(cells)
        lists = as_lists(column)
        fits = (lists.list.len() == self.width).fill_null(False)
        present = lists.is_not_null() if column.cells.dtype.is_nested() else ~is_marker(column.text)
        if fits.all():
            return Read(lists.list.to_array(self.width))
        values = np.full((len(lists), self.width), np.nan)
        values[fits.to_numpy()] = lists.filter(fits).list.to_array(self.width).to_numpy()
        return Read(pl.Series(values), (present & ~fits).arg_true().to_list())

    def describe(self) -> str:
        return plural(self.width, "number")


def holds_vectors(cells: pl.Series) -> bool:
    """Of a column whose type is nested."""
    kind: pl.DataType = cells.dtype
    while isinstance(kind, pl.List | pl.Array):
        kind = kind.inner  # type: ignore[assignment]
    flat = not isinstance(cells.dtype, pl.List) or not cells.dtype.inner.is_nested()
    return kind.is_numeric() and flat


def as_lists(column: RawColumn) -> pl.Series:
    """Null for a cell that is no list of numbers."""
    if isinstance(column.cells.dtype, pl.Array):
        return column.cells.reshape((len(column), -1)).arr.to_list()
    if column.cells.dtype.is_nested():
        return column.cells
    numbers = pl.first().str.extract_all(r"[^\s,;|\[\](){}]+").cast(pl.List(pl.Float64), strict=False)
    return column.text.to_frame().select(pl.when(pl.first().str.contains(_LIST)).then(numbers)).to_series()


def decide_vectors(column: RawColumn) -> VectorReading:
    lengths = as_lists(column.sample if column.is_text else column[:1_000]).list.len().drop_nulls()
    lengths = lengths if len(lengths) else as_lists(column).list.len().drop_nulls()
    return VectorReading(max(1, int(lengths.mode().max() or 0)))  # type: ignore[arg-type]


def look_like_vectors(sample: RawColumn) -> bool:
    """A few different lists with no brackets, such as 1;2 and 2;3, are categories."""
    head = sample[:100]
    lengths = as_lists(head).list.len()
    usual = lengths.drop_nulls().mode()
    if not len(usual) or (lengths == usual[0]).sum() < max(0.95 * len(head), min(len(head), 2)) - (len(head) > 5):
        return False
    return sample.cells.n_unique() > min(_FEW_VALUES, len(sample) - 1) or head.cells.str.contains(r"^\s*\[").all()


class TagReading(ColumnReading, frozen=True, tag="tags"):
    """Labels that are joined in one cell, as a 0 or a 1 for each."""

    separator: str
    tags: tuple[str, ...]
    """Each in its commonest spelling."""

    def read(self, column: RawColumn) -> Read:
        """A row with an empty cell is NaN throughout. A tag that is not known makes its row a stray."""
        found = _each_tag(column, self.separator)
        known = folded(pl.Series(self.tags, dtype=pl.String))
        places = found["key"].cast(pl.Enum(known), strict=False).to_physical()
        values = np.zeros((len(column), len(self.tags)), np.float32)
        values[found["row"].filter(places.is_not_null()), places.drop_nulls()] = 1
        values[(column.text.str.strip_chars().fill_null("") == "").to_numpy()] = np.nan
        return Read(pl.Series(values), found["row"].filter(places.is_null()).unique(maintain_order=True).to_list())

    def describe(self) -> str:
        return f"{plural(len(self.tags), 'tag')}, joined by `{shorten(self.separator)}`"


def decide_tags(column: RawColumn) -> TagReading:
    """With no separator in the column, each cell is one tag."""
    separator = next((it for it in _TAG_SEPARATORS if joins_tags(column.sample, it)), None)
    separator = separator or max(_TAG_SEPARATORS[:3], key=lambda it: column.text.str.contains(it, literal=True).sum())
    counts = _each_tag(column, separator).group_by("key", "tag").len().sort("len", "tag", descending=[True, False])
    return TagReading(separator, tuple(counts.unique("key", keep="first").sort("key")["tag"]))


def may_hold_tags(sample: RawColumn) -> bool:
    """Sentences have commas too, but their pieces do not recur."""
    if sample.text.str.contains_any(list(_TAG_SEPARATORS)).sum() < 2 or sample.text.str.len_bytes().median() > 200:  # type: ignore[operator]
        return False
    return len(decide_tags(sample).tags) <= min(_MOST_TAGS, max(_FEW_VALUES, len(sample) / 2))


def look_like_tags(sample: RawColumn) -> bool:
    return any(joins_tags(sample, separator) for separator in _TAG_SEPARATORS)


def joins_tags(sample: RawColumn, separator: str) -> bool:
    """Tags make more combinations than there are tags, and a cell may have any number. `Paris, France` does neither."""
    if sample.text.str.contains(separator, literal=True).sum() < max(2, len(sample) / 20):
        return False
    found = _each_tag(sample, separator)
    tags, sizes = found["key"].n_unique(), found["row"].unique_counts()
    return tags < min(sample.cells.n_unique(), _MOST_TAGS) and sizes.n_unique() > 1


def _each_tag(column: RawColumn, separator: str) -> pl.DataFrame:
    """The `row`, the `tag` and its `key`. A list as Python or JSON prints it loses its brackets and quotes."""
    tag = pl.col("tag").str.strip_chars(" \t[]{}'\"")
    frame = column.text.str.split(separator).alias("tag").to_frame().with_row_index("row").explode("tag")
    frame = frame.with_columns(tag).filter(pl.col("tag") != "")
    return frame.with_columns(key=folded(frame["tag"]))
