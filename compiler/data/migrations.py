"""Gives the encoders of format version 1 a reading for each column, so that they read cells as they did then."""

import re
from typing import Any

import msgspec
import polars as pl

from ..plan import ColumnType, ModelPlan
from ..plan.names import label_key
from .columns.categories import CategoryReading
from .columns.cells import Readings
from .columns.dates import DateReading
from .columns.deciding import AnyReading
from .columns.lists import VectorReading
from .columns.marks import Mark
from .columns.numbers import NumberReading
from .columns.raw import RawColumn, is_marker
from .columns.tokens import TextReading
from .encoders.features import FittedFeature
from .encoders.numbers import Fill
from .encoders.vocabularies import Categories, Ordinals
from .fitted import Fitted

_CENTURY_START = 1969


class _Spellings(msgspec.Struct):
    """All that version 1 stored of how its columns were written."""

    day_first: dict[str, bool] = {}
    decimal: dict[str, Mark] = {}


def fitted_from(document: Any, model: ModelPlan) -> Fitted:
    """Of stored encoders of any version. It raises msgspec.ValidationError if they are malformed."""
    if not isinstance(document, dict) or "spellings" not in document:
        return msgspec.convert(document, Fitted)
    fitted = msgspec.convert(document | {"readings": {}}, Fitted)
    spellings = msgspec.convert(document["spellings"], _Spellings)
    readings: Readings = {}

    def add(column: str, reading: AnyReading) -> None:
        if all(it.kind != reading.kind for it in readings.setdefault(column, [])):
            readings[column].append(reading)

    for feature in (feature for features in fitted.inputs.values() for feature in features):
        known = feature.lookup.categories if isinstance(feature.lookup, Categories | Ordinals) else []
        for column in feature.columns:
            add(column, _reading(column, feature.type, spellings, known, feature.read_width, feature.seen))
    for output in model.outputs:
        for index, column in enumerate(output.columns):
            known = [label_key(it) for it in output.labels[index]] if output.labels else []
            add(column, _reading(column, output.target_type, spellings, known, output.width, None))
    inputs = {name: [*map(_with_gaps, features)] for name, features in fitted.inputs.items()}
    return Fitted(inputs, fitted.targets, readings)


def _reading(
    column: str, kind: ColumnType, spellings: _Spellings, known: list[str], width: int, seen: tuple[float, float] | None
) -> AnyReading:
    match kind:
        case "number":
            return NumberReading(spellings.decimal.get(column) or _mark_of_the_table(spellings, seen))
        case "date":
            day_first = spellings.day_first.get(column)
            return DateReading(
                _CENTURY_START, None if day_first is None else "day first" if day_first else "month first"
            )
        case "category":
            return _category_reading(known)
        case "text":
            return TextReading()
        case _:
            return VectorReading(width)


def _mark_of_the_table(spellings: _Spellings, seen: tuple[float, float] | None) -> Mark | None:
    """Only a column that showed its own mark stored it. 51.494 beside 7,1 did not, and was read as a whole number."""
    if set(spellings.decimal.values()) == {","} and (seen is None or all(it.is_integer() for it in seen)):
        return ","
    return None if seen is None or all(it.is_integer() for it in seen) else "."


def _category_reading(known: list[str]) -> CategoryReading:
    """Version 1 took `NA` among any numbers for missing, and took 5,000 for the category 5."""
    keys = RawColumn(pl.Series(known, dtype=pl.String))
    numbers = not is_marker(keys.cells).any() and any(not NumberReading(mark).read(keys).strays for mark in (".", ","))
    short = [key for key in known if re.fullmatch(r"-?[1-9]\d{0,2}", key)]
    return CategoryReading(None, numbers, {f"{key}{mark}000": key for key in short for mark in ".,"})


def _with_gaps(feature: FittedFeature) -> FittedFeature:
    flagged = [index for step in feature.steps if isinstance(step, Fill) for index in step.flagged]
    gaps = [feature.columns[index] for index in flagged if feature.type == "number" and index < len(feature.columns)]
    return msgspec.structs.replace(feature, gaps=gaps)
