"""Cells to dates, in seconds since 1970 on the clock that they were written in."""

from typing import NamedTuple

import polars as pl

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_TIME = (
    r"(?:[t, ]+(?P<h>\d{1,2}):(?P<n>\d{2})(?::(?P<s>\d{2})(?:[.,]\d+)?)?"
    r"\s*(?P<half>am|pm)?\s*(?:z|utc|[+-]\d{2}:?\d{0,2})?)?$"
)
_NAME = rf"(?P<m>{'|'.join(_MONTHS)})[a-z]{{0,6}}\.?"
_PLAIN_SPELLINGS = (
    r"^(?P<y>\d{4})\s?[-/.年년]\s?(?P<m>\d{1,2})\s?[-/.月월]\s?(?P<d>\d{1,2})[.日일]?",
    rf"^(?P<d>\d{{1,2}})\.?[- ]?{_NAME},?[- ]?(?P<y>\d{{4}}|\d{{2}})",
    rf"^{_NAME} (?P<d>\d{{1,2}})(?:st|nd|rd|th)?,? (?P<y>\d{{4}})",
    r"^(?P<d>\d{1,2})\.\s?(?P<m>\d{1,2})\.\s?(?P<y>\d{4})",
)
_DAY_FIRST = r"^(?P<d>\d{1,2})[-/](?P<m>\d{1,2})[-/](?P<y>\d{4}|\d{2})"
_MONTH_FIRST = r"^(?P<m>\d{1,2})[-/](?P<d>\d{1,2})[-/](?P<y>\d{4}|\d{2})"
_YEAR_FIRST = r"^(?P<y>\d{2})[-/](?P<m>\d{2})[-/](?P<d>\d{2})"
_SPREADSHEET_1970 = 25_569
_DAY = 86_400


class Dates(NamedTuple):
    seconds: pl.Series
    day_first: bool | None = None
    """How spellings such as 03/04/2024 were read, if there were any."""
    ambiguous_row: int | None = None


def parse_dates(cells: pl.Series, date_format: str | None, day_first: bool | None) -> Dates:
    """A cell that is no date gives null. `day_first` settles a column that does not settle itself."""
    if cells.dtype.is_temporal():
        return Dates(_seconds(cells))
    if cells.dtype.is_numeric():
        return Dates(_from_numbers(cells.cast(pl.Float64)))
    distinct = cells.drop_nulls().unique()
    text = distinct.str.normalize("NFKC").str.strip_chars()
    seconds = pl.Series([None] * len(text), dtype=pl.Float64)
    if date_format:
        seconds = _seconds(text.str.to_datetime(date_format, strict=False))
    text = text.str.to_lowercase().str.replace(r"(오전|午前|上午)\s*([\d:]+)$", "${2} am")
    text = text.str.replace(r"(오후|午後|下午)\s*([\d:]+)$", "${2} pm")
    for spelling in _PLAIN_SPELLINGS:
        if seconds.has_nulls():
            seconds = seconds.fill_null(_spelled(text, spelling))
    order, ambiguous = None, None
    if seconds.has_nulls() and not date_format:
        by_day, by_month = _spelled(text, _DAY_FIRST), _spelled(text, _MONTH_FIRST)
        doubtful = pl.repeat(False, len(text), eager=True)
        if by_day.null_count() != by_month.null_count():
            order = by_day.null_count() < by_month.null_count()
            # A column that has changed its order since training may only hold a slip.
            doubtful = by_day.is_null() != by_month.is_null() if day_first == (not order) else doubtful
        elif (differ := by_day.ne_missing(by_month)).any():
            order, doubtful = day_first, differ & (day_first is None)
        by_year = _spelled(text, _YEAR_FIRST)
        if day_first is None and by_year.count() >= max(1, by_day.count(), by_month.count()):
            doubtful = by_year.is_not_null()
        if doubtful.any():
            ambiguous = int(cells.is_in(distinct.filter(doubtful).implode()).arg_true()[0])
        seconds = seconds.fill_null(by_month if order is False else by_day)
    return Dates(cells.replace_strict(distinct, seconds, default=None, return_dtype=pl.Float64), order, ambiguous)


def _seconds(moments: pl.Series) -> pl.Series:
    if isinstance(moments.dtype, pl.Datetime):
        moments = moments.dt.replace_time_zone(None)
    return moments.cast(pl.Datetime("ms")).dt.epoch("s").cast(pl.Float64)


def _from_numbers(numbers: pl.Series) -> pl.Series:
    """20240131, or a spreadsheet's count of days."""
    digits = numbers.cast(pl.Int64, strict=False).cast(pl.String)
    compact = _spelled(digits, r"^(?P<y>\d{4})(?P<m>\d{2})(?P<d>\d{2})")
    serial = pl.when(pl.first().is_between(3_000, 110_000)).then(((pl.first() - _SPREADSHEET_1970) * _DAY).round())
    return compact.fill_null(numbers.to_frame().select(serial).to_series())


def _spelled(text: pl.Series, spelling: str) -> pl.Series:
    parts = text.str.extract_groups(spelling + _TIME).struct.unnest()

    def number(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Int64, strict=False)

    century = pl.when(number("y") >= 100).then(0).when(number("y") < 69).then(2000).otherwise(1900)
    month = pl.col("m").replace({name: str(index + 1) for index, name in enumerate(_MONTHS)})
    hour = (
        pl.when(pl.col("half").is_null()).then(number("h")).otherwise(number("h") % 12 + 12 * (pl.col("half") == "pm"))
    )
    day = pl.format("{}-{}-{}", number("y") + century, month, "d").str.to_date("%Y-%m-%d", strict=False)
    clock = (hour * 3600 + number("n") * 60 + number("s").fill_null(0)).fill_null(0)
    return parts.select((day.cast(pl.Int64) * _DAY + clock).cast(pl.Float64)).to_series()
