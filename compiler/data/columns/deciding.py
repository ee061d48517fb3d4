"""Decides a column's type and its readings, from the training table."""

import re
from collections.abc import Callable
from functools import cached_property

import polars as pl

from ...plan import ColumnType, Reading
from .categories import CategoryReading, decide_categories
from .dates import ORDERS, DateReading, decide_dates
from .lists import TagReading, VectorReading, decide_tags, decide_vectors, look_like_vectors
from .marks import Decimal, TableMarks, decide_decimal
from .numbers import NumberReading, decide_numbers
from .raw import MOST_WORDS, RawColumn, folded
from .tokens import TextReading, tokenize

AnyReading = NumberReading | DateReading | CategoryReading | TextReading | VectorReading | TagReading

_LONGEST_DATE = 80
_FEW_VALUES = 12
_DIGIT = re.compile(r"\d")
_LETTERED = re.compile(r"[A-Za-z]\d[\d.]*")
_CODE = re.compile(r"[A-Za-z]+\d")


class Decisions:
    """Of one column. Each is made when it is first asked for, and once."""

    def __init__(self, column: RawColumn, settings: Reading, table_marks: Callable[[], TableMarks]) -> None:
        self._column, self._settings, self._table_marks = column, settings, table_marks

    def reading(self, kind: ColumnType) -> AnyReading:
        match kind:
            case "number":
                return self.numbers
            case "date":
                return self._dates[0]
            case "category":
                by_value = self.type in ("number", "date") and self.doubtful_row(self.type) is None
                values = (self.numbers if self.type == "number" else self._dates[0]) if by_value else None
                return decide_categories(self._column, values, self._settings.spellings)
            case "vector":
                return decide_vectors(self._column)
            case "tags":
                return decide_tags(self._column)
            case "text":
                return TextReading()

    def doubtful_row(self, kind: ColumnType) -> int | None:
        """A row that could be read in two ways, where nothing in the table settles which."""
        return self._decimal.doubtful_row if kind == "number" else self._dates[1] if kind == "date" else None

    @cached_property
    def type(self) -> ColumnType:
        column = self._column
        if column.cells.dtype.is_nested():
            return "vector"
        if column.cells.dtype in (pl.Date, pl.Datetime) or (self._settings.date_format and self._looks_like_dates()):
            return "date"
        if self.is_numeric:
            return "category" if self._has_leading_zeros() else "number"
        if self._has_digits and self._looks_like_dates():
            return "date"
        if self._has_digits and look_like_vectors(column.sample):
            return "vector"
        return "text" if _looks_like_text(column.sample.cells) else "category"

    @cached_property
    def is_numeric(self) -> bool:
        """A few stray cells do not turn numbers into categories, but grades such as 1, 2, 3+ are categories."""
        column = self._column
        if not column.is_text or column.is_plain or not len(column.sample):
            return column.cells.dtype not in (pl.Date, pl.Datetime) and not column.cells.dtype.is_nested()
        if not self._has_digits or _are_bytes(column.sample.cells):
            return False
        sample = RawColumn(column.sample.cells.str.head(100), column.sample.stored_numbers)
        reading = decide_numbers(sample, self._decimal.mark)
        values, strays, words = reading.read(sample)
        worded = 0 if words is None else words.filter(values.is_null()).count()
        odd, numbers = (
            sample.cells.gather(list(strays)),
            values.filter(words.is_null()) if words is not None else values,
        )
        different = numbers.drop_nulls().n_unique()
        if different + len(reading.words) + odd.n_unique() <= _FEW_VALUES:
            rare = worded + len(odd) <= max(1, 0.02 * len(sample))
            return rare and 2 * numbers.count() > len(sample)
        # Codes, such as V27 among 250.8 and 401, are too many to be words, and recur too often to be slips.
        if sum(bool(_LETTERED.fullmatch(it)) for it in {*reading.words, *odd}) > 2:
            return False
        recur = len(reading.words) == MOST_WORDS and odd.n_unique() < len(odd)
        codes = recur or (odd.n_unique() > MOST_WORDS and (values == values.round()).all())
        measured = 2 * (values != values.round()).sum() > values.count()
        share = 0.02 if codes else 0.5 if measured else 0.2
        return different > len(reading.words) and len(odd) <= max(1, share * (len(sample) - worded))

    @property
    def has_numbers_among_words(self) -> bool:
        """True of grades such as 1, 2, 3+, which an encoder of numbers can read too."""
        sample = self._column.sample
        if 2 * sample.plain_numbers.count() < len(sample) or sample.cells.n_unique() > _FEW_VALUES:
            return False
        return bool(self.numbers.words) and not self.numbers.read(sample).strays

    @cached_property
    def numbers(self) -> NumberReading:
        return decide_numbers(self._column, self._decimal.mark)

    @cached_property
    def _decimal(self) -> Decimal:
        if self._settings.decimal:
            return Decimal(self._settings.decimal)
        return decide_decimal(self._column, self._table_marks)

    @cached_property
    def _dates(self) -> tuple[DateReading, int | None]:
        return decide_dates(self._column, self._settings)

    @cached_property
    def _has_digits(self) -> bool:
        """Whether some cell could be a number, a date or a list. It spares words, and codes like B2, a closer look."""
        cells = self._column.sample.cells.unique().str.head(40)
        return any(_DIGIT.search(cell) and not _CODE.fullmatch(cell) for cell in cells.to_list())

    def _has_leading_zeros(self) -> bool:
        column = self._column
        if not column.is_text:
            return False
        cells = column.cells if column.is_plain else column.cells.str.strip_chars()
        if not cells.filter(cells.str.starts_with("0")).str.contains("^0[0-9]+$").any():
            return False
        return not column.sample.cells.str.contains(self._decimal.mark or ".", literal=True).any()

    def _looks_like_dates(self) -> bool:
        """A few cells that went wrong leave them dates. Many different ones, such as spans of days, do not."""
        text = folded(self._column.sample.text.str.head(60))
        has_digits = text.str.contains("[1-9]")
        words, text = text.filter(~has_digits).n_unique(), text.filter(has_digits)
        if not len(text) or words > min(MOST_WORDS, text.n_unique()):
            return False
        date_format = self._settings.date_format
        if not date_format and (text.str.len_chars() > _LONGEST_DATE).sum() > len(text) / 2:
            return False
        if not date_format and text.str.contains(r"\d{4}|\d\d?\D.*\d\d|^[a-z]{3}-\d\d$").sum() < 0.8 * len(text):
            return False
        # Seasons such as 2011-12 and 2012-13 are not months.
        share = 1 if text.str.contains(r"^\d{4}-\d\d$").all() else 0.8
        if len(_no_dates(head := text.head(30), date_format)) > len(head) / 2:
            return False
        unread = _no_dates(text, date_format)
        return len(unread) <= (1 - share) * len(text) + 1e-9 and unread.n_unique() <= max(MOST_WORDS, 0.02 * len(text))


def _are_bytes(cells: pl.Series) -> bool:
    """120,200,255 is a colour and 192.168.100.200 an address, since the groups of real numbers go past 255."""
    if len(cells) <= _FEW_VALUES or not cells.str.contains("^[0-9]{1,3}([., ][0-9]{1,3}){2,}$").all():
        return False
    groups = cells.str.extract_all("[0-9]+").list.slice(1).explode()
    return bool((groups.cast(pl.Int64) <= 255).all()) and not groups.eq("000").any()


def _no_dates(text: pl.Series, date_format: str | None) -> pl.Series:
    """The cells that are no date in any order."""
    for order in ORDERS:
        if len(text):
            text = text.filter(DateReading(1950, order, date_format).parsed(text)["seconds"].is_null())
    return text


def _looks_like_text(sample: pl.Series) -> bool:
    """Ids such as 2024-AB-17 split into several tokens too, but they have neither spaces nor words."""
    if sample.n_unique() <= min(100, len(sample) / 2):
        return False
    head = sample.head(200)
    phrases = head.str.contains(r"\S\s+\S|[^\x00-\x7f]{6}|(?:\b[a-zA-Z]*[g-zG-Z][a-zA-Z]{2,}\b.*){3}").sum()
    return 2 * phrases >= len(head) and tokenize(head).list.len().sum() >= 3 * len(head)
