"""Columns of plain Python values, as the Polars types that a Parquet file would give them."""

import datetime
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any

import numpy as np
import polars as pl

from ...common.diagnostics import failure
from ...common.wording import shorten
from ...plan import Reading
from ..table import EXACT_WHOLE_NUMBERS, Table

_PLAIN = {type(None), str, int, float, bool, list}
_KEEP_THEIR_TYPE = (datetime.datetime, datetime.date, datetime.time, datetime.timedelta, Decimal, bytes)


def table_of_values(columns: Mapping[str, pl.Series | Sequence[Any]], file: object, reading: Reading) -> Table:
    typed = {name: (it, None) if isinstance(it, pl.Series) else _column(it) for name, it in columns.items()}
    table = Table.of({name: cells for name, (cells, _) in typed.items()}, file, reading)
    table.stored_numbers = {name: numbers for name, (_, numbers) in typed.items() if numbers is not None}
    return table


def refuse_twins(names: Iterable[str], file: object, line: int = 0) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            message = f"{f'line {line}: ' if line else ''}{count} columns are called `{shorten(name)}`"
            raise failure("bad-header", file, message, "give each a name of its own", line=line)


def zone_name(zone: datetime.tzinfo | None) -> str | None:
    """Polars keeps only a named zone. It would move a time with a bare offset to another clock."""
    return "UTC" if str(zone) == "UTC" else getattr(zone, "key", None)


def _column(values: Sequence[Any]) -> tuple[pl.Series, pl.Series | None]:
    """A mix becomes text, as it would be in a CSV file. It then comes with those of its cells that were numbers."""
    kinds = set(map(type, values))
    if not kinds <= _PLAIN or (float in kinds and kinds - {float, type(None)}):
        values = list(map(_plain, values))
        kinds = set(map(type, values))
    kinds.discard(type(None))
    if kinds and (cells := _typed(values, kinds)) is not None:
        return cells, None
    text = pl.Series([it if it is None else _text(it) for it in values], dtype=pl.String)
    if kinds.isdisjoint({int, float, Decimal}):
        return text, None
    numbers = [float(it) if type(it) in (float, Decimal) or _is_small_whole(it) else None for it in values]
    stored = pl.Series(numbers, dtype=pl.Float64)
    return text, stored if stored.count() else None


def _plain(value: Any) -> Any:
    """Python's own type for one of NumPy's or pandas's, and None for each of their ways to leave a gap."""
    if isinstance(value, np.datetime64 | np.timedelta64):
        return value.astype(f"{value.dtype.kind}8[us]").item()
    if isinstance(value, np.generic):
        value = float(str(value)) if isinstance(value, np.floating) else value.item()
    if isinstance(value, float | Decimal):
        return None if value != value else value
    if isinstance(value, np.ndarray):
        return value.ravel().tolist() if value.ndim else _plain(value[()])
    if isinstance(value, tuple | pl.Series):
        return list(value)
    return None if type(value).__name__ in ("NAType", "NaTType") else value


def _typed(values: Sequence[Any], kinds: set[type]) -> pl.Series | None:
    """If one type holds every value exactly."""
    if kinds == {int}:
        return pl.Series(values, dtype=pl.Int64) if all(it is None or abs(it) < 2**63 for it in values) else None
    if kinds <= {int, float}:
        exact = int not in kinds or all(type(it) is not int or abs(it) <= EXACT_WHOLE_NUMBERS for it in values)
        return pl.Series(values, dtype=pl.Float64, strict=False) if exact else None
    if kinds == {list}:
        return _lists(values)
    bases = {next((base for base in _KEEP_THEIR_TYPE if issubclass(kind, base)), None) for kind in kinds}
    if len(bases) > 1 or None in bases:
        return None
    zones = {getattr(it, "tzinfo", None) for it in values if it is not None}
    if zones == {None} or (len(zones) == 1 and bases == {datetime.datetime} and zone_name(*zones)):
        with suppress(pl.exceptions.PolarsError, TypeError, ValueError, OverflowError, RuntimeError):
            return pl.Series(values)
    return None


def _lists(values: Sequence[Any]) -> pl.Series | None:
    kinds = {type(item) for cell in values for item in cell or ()} - {type(None)}
    if all(issubclass(kind, int | float | np.number) for kind in kinds):
        return pl.Series(values, dtype=pl.List(pl.Float64), strict=False)
    if all(issubclass(kind, str) for kind in kinds):
        words = [cell and [None if item is None else _text(item) for item in cell] for cell in values]
        return pl.Series(words, dtype=pl.List(pl.String))
    return None


def _is_small_whole(value: object) -> bool:
    return type(value) is int and abs(value) <= EXACT_WHOLE_NUMBERS


def _text(value: object) -> str:
    """JSON can spell half of a surrogate pair, which UTF-8 cannot."""
    text = str(value).lower() if isinstance(value, bool) else str(value)
    return text if text.isascii() else text.encode(errors="replace").decode()
