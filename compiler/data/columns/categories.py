"""Cells to categories and labels: which spellings are one value, and which stay apart."""

from typing import Literal

import polars as pl
from msgspec import field
from msgspec.structs import replace

from ...common.wording import listing, plural, shorten
from ...plan.names import MISSING_WORDS, label_key, marker_meaning
from .dates import DateReading
from .numbers import NUMBER_LIKE, NumberReading
from .raw import MISSING_MARKERS, ColumnReading, RawColumn, Read

_MARKER_KEYS = [label_key(marker) for marker in MISSING_MARKERS]
_ANSWERS = ("none", "nil")
"""Among a few numbers, such as a count of children, these say how many rather than that nobody knows."""
_FEWEST_COMMON = 3
_COMMON_SHARE = 0.05
_MOST_EXAMPLES = 3


class CategoryReading(ColumnReading, frozen=True, tag="category"):
    values: NumberReading | DateReading | None = None
    """Numbers and dates are told apart by their values, so 2.5 and 2.50 are one category."""
    markers_missing: bool = False
    """Among words and codes, `NA` is a value like any other. Among numbers and dates, it is missing."""
    spellings: dict[str, str] = field(default_factory=dict)
    """The spellings that have a key of their own. Any other is folded, and then looked up here again."""
    blank: str | None = None
    """The key of a column that writes NA for every gap. In an input, an empty cell is that too, as pandas makes it."""

    def read(self, column: RawColumn) -> Read:
        """Its strays are numbers or dates in another convention. They are no error, only unknown categories."""
        frame = self.keys(column)
        strays = column.spread(frame["stray"]).arg_true().to_list() if frame["stray"].any() else []
        return Read(column.spread(frame["key"]), strays)

    def keys(self, column: RawColumn) -> pl.DataFrame:
        """`column.distinct`, with each cell's `spelling`, its `folded` form and its final `key`."""
        frame = column.distinct.with_columns(folded="key", stray=False)
        if self.values is None:
            frame = frame.with_columns(spelling=pl.col("text").str.normalize("NFC").str.strip_chars())
            whole = pl.col("key").str.contains("^-?[0-9]+$")
            frame = frame.with_columns(spelling=pl.when(whole).then("key").otherwise("spelling"))
        else:
            frame = self._by_value(frame, column[frame["row"]], self.values)
        key = pl.col("folded")
        if self.markers_missing:
            key = pl.when(~key.is_in(_MARKER_KEYS)).then(key)
        if self.spellings:
            listed = (pl.col(it).replace_strict(self.spellings, default=None) for it in ("spelling", "folded"))
            key = pl.coalesce(*listed, key)
        return frame.with_columns(key=key)

    def _by_value(self, frame: pl.DataFrame, cells: RawColumn, reading: NumberReading | DateReading) -> pl.DataFrame:
        if cells.cells.dtype.is_float():
            # A 32-bit 0.1 is 0.1 as text, but not as a 64-bit number.
            cells = RawColumn(frame["text"].cast(pl.Float64))
        read = reading.read(cells)
        values = read.values if read.words is None else read.values.set(read.words.is_not_null(), None)
        # A long whole number keeps the digits that a float would lose.
        long = frame["key"].str.contains("^-?[0-9]{15,}$")
        keys = pl.Series([None if it is None else f"{it + 0:.15g}" for it in values.set(long, None)], dtype=pl.String)
        frame = frame.with_columns(folded=keys.fill_null(frame["key"]))
        unread = pl.int_range(pl.len()).is_in(list(read.strays))
        if isinstance(reading, DateReading):
            return frame.with_columns(spelling="folded", stray=unread)
        return frame.with_columns(spelling="key", stray=unread & pl.col("key").str.contains(NUMBER_LIKE))

    @property
    def apart(self) -> list[str]:
        """The spellings that stay apart from another spelling of the same word."""
        return [it for it, key in self.spellings.items() if it == key and not (self.markers_missing and it in _ANSWERS)]

    def describe(self) -> str:
        return f"{listing(map(shorten, self.apart), 6)} stay apart" if self.apart else ""


def decide_categories(
    column: RawColumn, values: NumberReading | DateReading | None, spellings: Literal["keep", "merge"] | None
) -> CategoryReading:
    reading = CategoryReading(values)
    frame = reading.keys(column).drop_nulls("folded")
    if values is not None and not values.words:
        answers = frame.filter(pl.col("folded").is_in(_ANSWERS) & (pl.col("count") > 1))["folded"]
        reading = CategoryReading(values, True, {word: word for word in answers})
        frame = frame.filter(~pl.col("folded").is_in(_MARKER_KEYS))
    elif not column.cells.has_nulls():
        reading = replace(reading, blank=_marker_for_gaps(frame))
    if spellings == "merge":
        return reading
    listed = dict(reading.spellings)
    for folded, names, counts in _spelled_in_several_ways(frame).iter_rows():
        if spellings == "keep" or counts[1] >= max(_FEWEST_COMMON, _COMMON_SHARE * sum(counts)):
            # Once case or spacing is known to matter in a word, even its rare spellings are real.
            kept = [name for name, count in zip(names, counts, strict=True) if count > 1 or spellings == "keep"]
            listed |= {folded: names[0]} | {name: name for name in kept}
    return replace(reading, spellings=listed)


def _marker_for_gaps(frame: pl.DataFrame) -> str | None:
    markers = frame.filter(pl.col("folded").is_in(MISSING_WORDS)).sort("count", descending=True, maintain_order=True)
    if markers.is_empty():
        return None
    rows = dict(frame.select("spelling", "count").iter_rows())
    return None if marker_meaning(markers["spelling"][0], rows) == "value" else markers["folded"][0]


def describe_joins(column: RawColumn, reading: CategoryReading) -> str | None:
    """Which spellings are read as another."""
    groups = _spelled_in_several_ways(reading.keys(column).drop_nulls("key").with_columns(folded="key"))
    if not len(groups):
        return None
    joins = [f"`{shorten(name)}` as `{shorten(names[0])}`" for names in groups["spelling"] for name in names[1:]]
    rows = sum(sum(counts[1:]) for counts in groups["count"].to_list())
    return f"{plural(rows, 'cell')} read in a commoner spelling: {listing(joins, _MOST_EXAMPLES)}"


def _spelled_in_several_ways(frame: pl.DataFrame) -> pl.DataFrame:
    """For each such folded form, its spellings and their counts, the commonest first."""
    frame = frame.filter(frame["folded"].is_duplicated())
    if frame.is_empty():
        return frame.select("folded", "spelling", "count")
    counts = frame.group_by("folded", "spelling", maintain_order=True).agg(pl.col("count").sum())
    groups = counts.sort("count", descending=True, maintain_order=True).group_by("folded", maintain_order=True).all()
    return groups.filter(pl.col("count").list.len() > 1)
