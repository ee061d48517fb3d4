"""Times of day and durations, in seconds."""

from typing import Literal

import polars as pl

Form = Literal["time of day", "duration", "minutes:seconds"]
"""The last is a duration too, in which 3:45 is three minutes and not three hours."""

ZONE = r"(?:z|(?:utc|gmt)?\s?[+-]\d\d?(?::?\d\d)?|utc?|gmt|[a-z]{1,3}t|msk)(?:\s?\([a-z ]+\))?"
CLOCK = r"(?P<h>\d\d?):(?P<n>\d\d)(?::(?P<s>\d\d)(?P<f>[.,]\d+)?)?\s*(?P<half>[ap]\.?m\.?)?"
# A spreadsheet stores a time as a moment on its day zero.
_TIME_OF_DAY = rf"^(?:1899-12-3[01][ t])?{CLOCK}\s*(?:{ZONE})?$"
_PARTS = {
    "years": (31_557_600, "y|yrs?|years?"),
    "months": (2_629_800, "mo|months?"),
    "weeks": (604_800, "w|wks?|weeks?"),
    "days": (86_400, "d|days?"),
    "hours": (3_600, "h|hrs?|hours?"),
    "minutes": (60, "m|mins?|minutes?"),
    "seconds": (1, "s|secs?|seconds?"),
    "milliseconds": (0.001, "ms"),
}
_DURATION = (
    "^(?P<sign>-)?p?"
    + "".join(rf"(?:t?(?P<{name}>\d+(?:[.,]\d+)?) ?(?:{words}),? ?)?" for name, (_, words) in _PARTS.items())
    + r"(?:\+?(?P<a>\d+):(?P<b>[0-5]\d)(?::(?P<c>[0-5]\d))?(?P<f>[.,]\d+)?)?$"
)
_FEW_CELLS = 12
_MORE_THAN_A_UNIT = r"\d:\d\d|^-?pt?\d|\d ?[a-z]+,? ?\d|\d ?[ap]\.?m\.?$"


def part(name: str) -> pl.Expr:
    return pl.col(name).str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)


def clock_seconds() -> pl.Expr:
    """Of the groups of `CLOCK`. It is null for a time that no clock shows."""
    hour, minute, second, half = part("h"), part("n").fill_null(0), part("s").fill_null(0), pl.col("half")
    seconds = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * half.str.starts_with("p")) * 3_600
    seconds += minute * 60 + second
    return pl.when((minute < 60) & (second <= 60) & (hour <= 24) & (seconds <= 86_400)).then(seconds)


def seconds_of(text: pl.Series, form: Form) -> pl.Series:
    """Of lower-case text. A cell that is not of this form gives null."""
    text = text.str.replace("^([0-9]{1,2}) ?h ?([0-9]{2})$", "${1}:${2}")
    if form == "time of day":
        text = text.str.replace(r"^(\d\d?)\s*([ap]\.?m\.?)$", "${1}:00 ${2}")
        parts = text.str.extract_groups(_TIME_OF_DAY).struct.unnest()
        return parts.select(clock_seconds() + part("f").fill_null(0)).to_series()
    first, second, third = part("a"), part("b"), part("c")
    two_parts = (first * 60 + second) * (1 if form == "minutes:seconds" else 60)
    clock = (first * 3_600 + second * 60 + third).fill_null(two_parts) + part("f").fill_null(0)
    named = [part(name) * size for name, (size, _) in _PARTS.items()]
    # Python and pandas write an hour ago as "-1 days +23:00:00", where the sign is the days' alone.
    sign = pl.when(pl.col("sign").is_null()).then(1).otherwise(-1)
    total = sign * pl.sum_horizontal(named) + clock.fill_null(0) * pl.when(part("days") > 0).then(1).otherwise(sign)
    parts = text.str.extract_groups(_DURATION).struct.unnest()
    return parts.select(pl.when(pl.coalesce(*named, clock).is_not_null()).then(total)).to_series()


def form_of(text: pl.Series) -> Form | None:
    """Of different lower-case cells. A number with one unit, such as 90 min, is left to the units."""
    if not text.str.contains(_MORE_THAN_A_UNIT).any():
        return None
    times, durations = (seconds_of(text, form).count() for form in ("time of day", "duration"))
    if 2 * max(times, durations) <= len(text):
        return None
    # One 25:10 among times of day is a slip, and a day does not end before ten.
    songs = len(text) > _FEW_CELLS and text.str.contains("^[0-9]:[0-9]{2}$").sum() > 0.95 * len(text)
    if durations - times <= min(1, times / 10) and not songs:
        return "time of day"
    leading = text.str.extract(r"^-?(\d+):\d\d(?:[.,]\d+)?$").cast(pl.Float64).drop_nulls()
    return "minutes:seconds" if len(leading) and (leading < 60).all() else "duration"
