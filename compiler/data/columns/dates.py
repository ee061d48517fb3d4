"""Cells to dates, in seconds since 1970 on the clock that they were written in."""

from datetime import date
from typing import Literal

import polars as pl
from msgspec.structs import replace

from ...plan import Reading
from ...plan.date_formats import MONTH_NAME, MONTHS, date_pattern
from .clocks import CLOCK, ZONE, clock_seconds, part
from .numbers import describe_words
from .raw import ColumnReading, RawColumn, Read, folded, is_marker, mapped, recurring

Order = Literal["day first", "month first", "year first"]

_TIME = rf"(?:(?:[t,: ]+|,? at ){CLOCK}\s*(?:{ZONE})?)?$"
_DAY_NAME = r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6}\.?,? +"
_NTH = r"(?P<d>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?P<y>\d{4}|\d\d)"
_PLAIN_SPELLINGS = (
    r"^(?P<y>\d{4})\s?[-/.年년]\s?(?P<m>\d\d?)\s?[-/.月월]\s?(?P<d>\d\d?)[.日일]?" + _TIME,
    rf"^{_NTH}\.?(?:[-/ ]| of )?{MONTH_NAME},?[-/ ]?{_YEAR}{_TIME}",
    rf"^{MONTH_NAME}[- ]+{_NTH},?[- ]{_YEAR}{_TIME}",
    r"^(?P<d>\d\d?)\.\s?(?P<m>\d\d?)\.\s?(?P<y>\d{4})" + _TIME,
    rf"^{MONTH_NAME} +{_NTH} {CLOCK}\s*(?:{ZONE} )?(?P<y>\d{{4}})$",
    rf"^(?P<y>\d{{4}})[-/ ]{MONTH_NAME}[-/ ]{_NTH}{_TIME}",
    rf"^{MONTH_NAME},?[- ](?P<y>\d{{4}})$",
    rf"^{MONTH_NAME}-(?P<y>\d\d)$",
    r"^(?P<y>\d{4})-(?P<m>\d\d)$",
    r"^(?P<y>\d{4})[- ]?q(?P<q>[1-4])$",
    r"^q(?P<q>[1-4])[- ]?(?P<y>\d{4})$",
)
_COMPACT = r"^(?P<y>\d{4})(?P<m>\d\d)(?P<d>\d\d)(?:\.0+)?$"
ORDERS: dict[Order, tuple[str, ...]] = {
    "day first": (rf"^(?P<d>\d\d?)[-/](?P<m>\d\d?)[-/]{_YEAR}{_TIME}", rf"^(?P<d>\d\d)\.(?P<m>\d\d)\.{_YEAR}{_TIME}"),
    "month first": (rf"^(?P<m>\d\d?)[-/](?P<d>\d\d?)[-/]{_YEAR}{_TIME}",),
    "year first": (rf"^(?P<y>\d\d)[-/.](?P<m>\d\d)[-/.](?P<d>\d\d){_TIME}",),
}
_GROUPS = ("y", "m", "d", "j", "q", "h", "n", "s", "half", "epoch")
_SPREADSHEET_1970 = 25_569
DAY = 86_400
_YEARS_AHEAD = 10
_YEARS_APART = 3


class DateReading(ColumnReading, frozen=True, tag="date"):
    century_start: int
    """The first of the hundred years in which a two-digit year lies."""
    order: Order | None = None
    """Of spellings such as 03/04/2024. None where the training table had none."""
    format: str | None = None
    words: tuple[str, ...] = ()
    short_years: bool = False
    """Whether the training table had two-digit years."""

    def read(self, column: RawColumn) -> Read:
        cells = column.cells
        if cells.dtype in (pl.Date, pl.Datetime):
            moments = cells.dt.replace_time_zone(None) if cells.dtype == pl.Datetime else cells
            return Read(moments.cast(pl.Datetime("ms")).dt.epoch("s").cast(pl.Float64))
        distinct = column.text.drop_nulls().unique()
        text = folded(distinct)
        seconds = self.parsed(text)["seconds"]
        if not seconds.has_nulls():
            return Read(mapped(column.text, distinct, seconds))
        seconds = seconds.fill_null(_from_numbers(text, self.century_start))
        known = text.is_in(self.words)
        strays = mapped(column.text, distinct, seconds.is_null() & ~known & ~is_marker(text)).arg_true().to_list()
        words = mapped(column.text, distinct.filter(known), text.filter(known)) if known.any() else None
        return Read(mapped(column.text, distinct, seconds), strays, words)

    def parsed(self, text: pl.Series) -> pl.DataFrame:
        """The `seconds` of each lower-case cell, and its `year` as it is written. Both are null if it is no date."""
        found = pl.DataFrame(schema={"seconds": pl.Float64, "year": pl.Float64}).clear(len(text))
        if self.format:
            found = _spelled(text, date_pattern(self.format), self.century_start)
        text = text.str.replace(_DAY_NAME, "").str.replace(r"(오전|午前|上午)\s*([\d:]+)$", "${2} am")
        text = text.str.replace(r"(오후|午後|下午)\s*([\d:]+)$", "${2} pm")
        for pattern in (*_PLAIN_SPELLINGS[:1], *(ORDERS[self.order] if self.order else ()), *_PLAIN_SPELLINGS[1:]):
            if not len(rows := (found["seconds"].is_null() & text.str.contains(r"\d")).arg_true()):
                break
            more = _spelled(text.gather(rows), pattern, self.century_start)
            found = pl.DataFrame([it.scatter(rows, more[it.name]) for it in found])
        return found

    def describe(self) -> str:
        said = [self.format] if self.format else [self.order] if self.order else []
        said += [f"years from {self.century_start} to {self.century_start + 99}"] if self.short_years else []
        return ", ".join(said + describe_words(self.words))


def decide_dates(column: RawColumn, settings: Reading) -> tuple[DateReading, int | None]:
    """Also the first row whose date could be read in more than one order, if no row settles it."""
    reading = DateReading(settings.century_start or date.today().year + _YEARS_AHEAD - 99, format=settings.date_format)
    if column.cells.dtype in (pl.Date, pl.Datetime):
        years = column.cells.dt.year().cast(pl.Float64)
        return replace(reading, century_start=settings.century_start or _century_start(years)), None
    counts = column.text.alias("cell").drop_nulls().value_counts()
    text = folded(counts["cell"])
    found, doubtful_row = reading.parsed(text), None
    if not settings.date_format and len(rest := (found["seconds"].is_null() & text.str.contains(r"\d")).arg_true()):
        tried = {order: replace(reading, order=order).parsed(text.gather(rest)) for order in ORDERS}
        most = max(it["seconds"].count() for it in tried.values())
        able = [order for order, it in tried.items() if it["seconds"].count() == most]
        best, *equals = [order for order in able if not _are_days(tried[order]["year"])] or able
        for other in equals:
            differing = counts["cell"].gather(rest).filter(tried[best]["seconds"].ne_missing(tried[other]["seconds"]))
            if len(differing) and doubtful_row is None:
                doubtful_row = int(column.text.is_in(differing.implode()).arg_true()[0])
        if most:
            reading = replace(reading, order=best)
            found = pl.DataFrame([it.scatter(rest, tried[best][it.name]) for it in found])
    # A cell with a digit in it is a date that went wrong, but 0000-00-00 is a database's word for none.
    wordy = found["seconds"].is_null() & ~is_marker(text) & ~text.str.contains("[1-9]")
    words = counts.with_columns(cell=text).filter(wordy).select(pl.col("cell").repeat_by("count").explode())
    return replace(
        reading,
        century_start=settings.century_start or _century_start(found["year"]),
        words=recurring(words.to_series()),
        short_years=bool((found["year"] < 100).any()),
    ), doubtful_row


def _are_days(years: pl.Series) -> bool:
    """Nearly all of 1 to 31, and nothing else."""
    written = set(years.drop_nulls().unique())
    return len(written) >= 25 and written <= set(range(1, 32))


def _century_start(years: pl.Series) -> int:
    """The hundred years that end a decade from now, moved so that they do not cut a run of the column's years."""
    written = {int(year) for year in years.drop_nulls().unique()}
    today = date.today().year
    end, short = today + _YEARS_AHEAD, {year for year in written if year < 100}
    if written and not short and max(written) - min(written) < 100:
        return min(max(end - 99, max(written) - 99), min(written))

    def last_of_run(year: int, step: int) -> int:
        for _ in range(100):
            nearby = (year + step * it for it in range(1, _YEARS_APART + 1))
            if (following := next((it for it in nearby if it % 100 in short), None)) is None:
                break
            year = following
        return year

    first, last = last_of_run(end + 1, -1), last_of_run(end, 1)
    if first > end or last == end:
        return end - 99
    if last - first >= 99:
        return today - 99
    # Loans that fall due from last year on run ahead. Births that reach back so far are in the century before.
    return last - 99 if first <= today and last <= today + 2 * _YEARS_AHEAD else first - 100


def _from_numbers(text: pl.Series, century_start: int) -> pl.Series:
    """20240131, a spreadsheet's count of days, or the seconds or milliseconds since 1970 that JSON often holds."""
    days = pl.first().str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    serial = pl.coalesce(
        pl.when(days.is_between(3_000, 110_000)).then(((days - _SPREADSHEET_1970) * DAY).round()),
        pl.when(days.abs().is_between(1e8, 1e10)).then(days.floor()),
        pl.when(days.abs().is_between(1e10, 1e13)).then((days / 1000).floor()),
    )
    return _spelled(text, _COMPACT, century_start)["seconds"].fill_null(text.to_frame().select(serial).to_series())


def _spelled(text: pl.Series, pattern: str, century_start: int) -> pl.DataFrame:
    parts = text.str.extract_groups(pattern).struct.unnest()
    parts = parts.with_columns(pl.lit(None, pl.String).alias(name) for name in _GROUPS if name not in parts.columns)
    short = pl.col("y").str.len_bytes() == 2
    year = pl.when(short).then(century_start + (part("y") - century_start) % 100).otherwise(part("y")).cast(pl.Int64)
    month = pl.col("m").replace({name: str(index + 1) for index, name in enumerate(MONTHS)})
    month = pl.coalesce(month, (3 * part("q") - 2).cast(pl.Int64).cast(pl.String), pl.lit("1"))
    day = pl.format("{}-{}-{}", year, month, pl.col("d").fill_null("1")).str.to_date("%Y-%m-%d", strict=False)
    days = day.cast(pl.Int64) + part("j").fill_null(1) - 1
    clock = pl.when(pl.col("h").is_null()).then(0).otherwise(clock_seconds())
    seconds = pl.coalesce(part("epoch"), days * DAY + clock)
    return parts.select(seconds=seconds, year=pl.when(seconds.is_not_null()).then(part("y")))
