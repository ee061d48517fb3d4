"""Cells to numbers, as people write them: grouped, with a unit, as a time, or with a few words among them."""

import math
from functools import reduce

import numpy as np
import polars as pl
from msgspec.structs import replace

from ...common.wording import listing, shorten
from .clocks import Form, form_of, seconds_of
from .marks import Mark
from .raw import ColumnReading, RawColumn, Read, folded, is_marker, mapped, recurring
from .units import CURRENCY, CURRENCY_SIGNS, MULTIPLES, NO_UNIT, factors, main_unit

_DIGITS = r"(?:[0-9][0-9.,'’ ]*[0-9]|[0-9]|[.,][0-9]+)[.,]?(?:e[+-]?[0-9]+)?"
_UNIT = r"""[^0-9\s.,:;+*=<>~()\[\]|_-][^0-9,:;+*=<>~()\[\]|_]*?(?:[23]|100 ?km)?"""
_QUANTITY = (
    rf"^(?P<sign>[+-]?)(?:(?P<before>{CURRENCY})\.? ?)?(?P<number>[+-]?{_DIGITS})"
    rf" ?(?:(?P<after>{CURRENCY})|(?P<unit>{_UNIT})(?:(?: |\b)(?P<last>{CURRENCY}))?)?$"
)
_PLAINER = (
    ("^[−–]", "-"),
    (r"^([^0-9(]*?) ?\((.*[0-9].*)\)$", "-${1}${2}"),
    ("[.,]-+( ?[^0-9]*)$", "${1}"),
    ("^(.*[0-9])-$", "-${1}"),
    ("^[~≈] ?", ""),
)
"""Other ways to write a sign, a whole amount or an estimate: `$ (5)`, `5,-`, `5-` and `~5`."""
_GROUPED = r"^[+-]?[1-9]\d{0,2}(([, '’]\d{3})+|(,\d\d)+,\d{3})(\.\d*)?$"
_FEET_AND_INCHES = r"""^(\d) ?(?:'|ft|feet) ?(\d\d?(?:\.\d+)?) ?(?:"|''|in|inches)?$"""
_LONGEST_UNIT = 12
_MOST_OTHER_UNITS = 3
NUMBER_LIKE = r"^[+-]?[\d\s.,:]+$"


class NumberReading(ColumnReading, frozen=True, tag="number"):
    decimal: Mark | None = None
    """None reads a point, and says that the training table showed neither mark."""
    form: Form | None = None
    unit: str = ""
    currency: str = ""
    words: tuple[str, ...] = ()
    """Words that recur among the numbers, and units that do not convert. Each is a category beside the number."""
    percent: bool = False
    """Whether a number with no sign is a percentage too, as 20 is beside 25%."""

    def read(self, column: RawColumn) -> Read:
        read = self._read(column)
        return read._replace(values=read.values / 100) if self.percent else read

    def _read(self, column: RawColumn) -> Read:
        if column.cells.dtype.is_temporal():
            return self._read_temporal(column.cells)
        if not column.is_text or (self.decimal != "," and column.is_plain):
            values = column.plain_numbers
            if self.form == "time of day":
                return Read(values, values.is_not_nan().arg_true().to_list())
            return Read(values) if column.is_plain else Read(values.fill_nan(None), _rows(values.is_infinite()))
        values, odd = _cast(column, self.decimal)
        if self.form == "time of day":
            odd = column.cells.is_not_null().arg_true()
        if not len(odd):
            return Read(values)
        dressed = column.cells.gather(odd)
        distinct = dressed.unique()
        found = self._undressed(folded(distinct))
        found = found.select(pl.all().gather(mapped(dressed, distinct, pl.int_range(len(distinct), eager=True))))
        words = None
        if found["word"].count():
            words = pl.repeat(None, len(column), dtype=pl.String, eager=True).scatter(odd, found["word"])
        return Read(values.scatter(odd, found["value"]), odd.filter(found["stray"]).to_list(), words)

    def _read_temporal(self, cells: pl.Series) -> Read:
        if cells.dtype == pl.Time:
            return Read(cells.cast(pl.Int64) / 1e9)
        if cells.dtype == pl.Duration:
            return Read(cells.dt.total_seconds(fractional=True) * factors(self.unit or "s").get("s", 1))
        return Read(pl.repeat(None, len(cells), dtype=pl.Float64, eager=True), _rows(cells.is_not_null()))

    def _undressed(self, text: pl.Series) -> pl.DataFrame:
        """Each cell's `value` and `word`, and whether it is a `stray`."""
        frame = self.quantities(text).with_columns(text=text, marker=is_marker(text))
        value = pl.when(pl.col("other").is_null() | pl.col("other").is_in(self.words)).then("value")
        word = pl.when(pl.coalesce("other", "text").is_in(self.words)).then(pl.coalesce("other", "text"))
        return frame.select(value=value, word=word, stray=value.is_null() & word.is_null() & ~pl.col("marker"))

    def quantities(self, text: pl.Series) -> pl.DataFrame:
        """Each cell's `value`. It is in this reading's unit and currency, unless `other` names the cell's own."""
        if self.form:
            return pl.DataFrame({"value": seconds_of(text, self.form)}).with_columns(other=pl.lit(None, pl.String))
        sizes = {"": 1.0, **(factors(self.unit) if self.unit else {})}
        unit, currency, number = pl.col("unit"), pl.col("currency"), pl.col("number")
        size = unit.replace_strict(sizes, default=None, return_dtype=pl.Float64)
        foreign = (currency != "") & (currency != self.currency) & bool(self.currency)
        return _split(text, self.decimal).select(
            value=pl.when(unit == "%")
            .then(number / (1 if self.percent else 100))
            .otherwise(number * size.fill_null(1)),
            other=pl.when(foreign).then(currency).when(size.is_null() & (unit != "%")).then(unit),
        )

    def describe(self) -> str:
        said = [f"{self.form}, in seconds"] if self.form else []
        if self.unit:
            said.append("with multiples such as k and M" if self.unit == NO_UNIT else f"unit `{shorten(self.unit)}`")
        said += ["percentages, with or without the sign"] if self.percent else []
        said += [f"in {self.currency}"] if self.currency else []
        said += ["decimal comma"] if self.decimal == "," and not self.form else []
        return ", ".join(said + describe_words(self.words))


def describe_words(words: tuple[str, ...]) -> list[str]:
    return [f"some cells say {listing(f'`{shorten(word, 20)}`' for word in words)}"] if words else []


def decide_numbers(column: RawColumn, decimal: Mark | None) -> NumberReading:
    reading = NumberReading(decimal)
    if not column.is_text:
        forms: dict[object, Form] = {pl.Time: "time of day", pl.Duration: "duration"}
        return replace(reading, form=forms.get(column.cells.dtype.base_type()))
    if decimal != "," and column.is_plain:
        return reading
    values, odd = _cast(column, decimal)
    counts = column.cells.gather(odd).alias("text").value_counts()
    counts = counts.with_columns(text=folded(counts["text"])).filter(~is_marker(counts["text"]))
    if not len(counts):
        return reading
    dressed = counts.filter(pl.col("text").str.contains(r"\d"))
    if dressed["count"].sum() > values.count() and (form := form_of(dressed["text"])):
        reading = replace(reading, form=form)
    elif len(dressed):
        reading = _with_unit(reading, _split(dressed["text"], decimal).with_columns(dressed["count"]), values)
    found = reading.quantities(counts["text"]).with_columns(counts)
    unread = pl.col("value").is_null() & ~pl.col("text").str.contains(NUMBER_LIKE)
    word = pl.when(unread).then("text").otherwise("other")
    return replace(reading, words=recurring(found.select(word.repeat_by("count").explode()).to_series()))


def _with_unit(reading: NumberReading, cells: pl.DataFrame, plain: pl.Series) -> NumberReading:
    """`cells` has the parts of each different cell that is no plain number, and its `count`."""
    cells = cells.drop_nulls("number")

    def counted(part: str) -> dict[str, int]:
        return dict(cells.filter(~pl.col(part).is_in(["", "%"])).group_by(part).agg(pl.col("count").sum()).iter_rows())

    currencies, units = counted("currency"), counted("unit")
    reading = replace(reading, currency=max(sorted(currencies), key=currencies.__getitem__, default=""))
    bare = pl.concat([plain.drop_nulls(), cells.filter(pl.col("unit") == "")["number"]])
    if not units:
        return replace(reading, percent=_usual_size(bare) > _usual_size(cells.filter(unit="%")["number"]) / 10)
    with_unit = cells.filter(pl.col("unit") != "")
    multiplied = currencies or len(units) > 1 or _usual_size(bare) > 30 * _usual_size(with_unit["number"])
    if units.keys() <= MULTIPLES.keys() and sum(units.values()) > 1 and multiplied:
        return replace(reading, unit=NO_UNIT)
    unit = main_unit(units)
    converted = with_unit.filter(pl.col("unit").is_in(list(factors(unit))))
    # Seats such as 12A to 12F, and grades such as 1st, 2nd and 3rd, are no quantities.
    others = units.keys() - factors(unit).keys()
    if converted.n_unique(["number", "unit"]) < 3 or len(others) > _MOST_OTHER_UNITS:
        return reading
    if 2 * converted["count"].sum() <= sum(units.values()) or (others and len(unit) == 1):
        return reading
    return replace(reading, unit=unit)


def _usual_size(numbers: pl.Series) -> float:
    """NaN if there are none but zeros, so that no comparison holds."""
    sizes = numbers.filter(numbers != 0).abs().to_numpy()
    return float(np.median(sizes)) if len(sizes) else math.nan


def _cast(column: RawColumn, decimal: Mark | None) -> tuple[pl.Series, pl.Series]:
    """The numbers that need no closer look, and the rows of the cells that do."""
    if decimal == ",":
        values = column.cells.str.replace_many([".", ","], [",", "."]).cast(pl.Float64, strict=False)
    else:
        values = column.plain_numbers.clone()
    if column.stored_numbers is not None:
        values = column.stored_numbers.fill_null(values)
    odd = (column.cells.is_not_null() & ~values.is_finite().fill_null(False)).arg_true()
    return values.scatter(odd, None), odd


def _split(text: pl.Series, decimal: Mark | None) -> pl.DataFrame:
    """Each lower-case cell's `number`, `unit` and `currency`. The number is null if the cell is no quantity."""
    cell = reduce(lambda it, change: it.str.replace(*change), _PLAINER, pl.first())
    feet, inches = (cell.str.extract(_FEET_AND_INCHES, group).cast(pl.Float64) for group in (1, 2))
    parts = text.to_frame().select(cell.str.extract_groups(_QUANTITY).struct.unnest(), height=12 * feet + inches)
    digits = pl.col("sign") + pl.col("number")
    if decimal == ",":
        digits = digits.str.replace_many([".", ","], [",", "."])
    digits = pl.when(digits.str.contains(_GROUPED)).then(digits.str.replace_all(r"[, '’]", "")).otherwise(digits)
    number, unit = digits.cast(pl.Float64, strict=False), pl.col("unit").fill_null("").str.replace_all(r"[. ]", "")
    known = number.is_finite() & (unit.str.len_chars() <= _LONGEST_UNIT)
    return parts.select(
        number=pl.coalesce("height", pl.when(known).then(number)),
        unit=pl.when(pl.col("height").is_not_null()).then(pl.lit("in")).when(known).then(unit),
        currency=pl.when(known).then(pl.coalesce("before", "after", "last").replace(CURRENCY_SIGNS)).fill_null(""),
    )


def _rows(mask: pl.Series) -> list[int]:
    return mask.arg_true().to_list()
