"""Readers for JSON and JSON Lines, and for columns of plain Python values."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ...diagnostics import failure
from ...plan import Reading
from ..table import Table
from .text_files import open_text

_BLOCK_CHARACTERS = 8 << 20


def read_json(path: Path, reading: Reading) -> Iterator[Table]:
    with open_text(path, reading.encoding) as (text, _):
        content = text.read()
    if re.match(r"\s*\{.*\}\s*\n\s*\{", content):
        yield from read_json_lines(path, reading)
        return
    document = _parse(content, path)
    if isinstance(document, dict):
        if {"columns", "data"} <= document.keys() and all(isinstance(row, list) for row in document["data"]):
            document = [dict(zip(document["columns"], row, strict=False)) for row in document["data"]]
        elif (
            len(lists := [it for it in document.values() if isinstance(it, list) and it and isinstance(it[0], dict)])
            == 1
        ):
            document = lists[0]
        else:
            document = _records_of_columns(document)
    if not isinstance(document, list):
        raise failure("bad-file", path, "this JSON is no table", 'write a list of objects: [{"a": 1}, {"a": 2}]')
    yield table_of_records(document, path, reading)


def read_json_lines(path: Path, reading: Reading) -> Iterator[Table]:
    with open_text(path, reading.encoding) as (text, share_read):
        seen, known = 0, list[str]()
        while (lines := text.readlines(_BLOCK_CHARACTERS)) or not seen:
            numbers = [number for number, line in enumerate(lines, seen + 1) if line.strip()]
            table = table_of_records([_parse(lines[it - seen - 1], path, it) for it in numbers], path, reading, known)
            table.row_numbers, table.share_read = np.array(numbers, np.int64), share_read()
            seen, known = seen + max(1, len(lines)), list(table.columns)
            yield table


def table_of_records(records: Sequence[Any], file: object, reading: Reading, known: Iterable[str] = ()) -> Table:
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise failure("bad-row", file, f"record {number} is not an object of named values")
    flat = [_flattened(record) for record in records]
    names = dict.fromkeys([*known, *(name for record in flat for name in record)])
    parents = {name.rpartition(".")[0] for name in names}
    names = {name: None for name in names if name not in parents or any(it.get(name) is not None for it in flat)}
    return table_of_values({name: [record.get(name) for record in flat] for name in names}, file, reading)


def table_of_values(columns: Mapping[str, pl.Series | Sequence[Any]], file: object, reading: Reading) -> Table:
    typed = {name: it if isinstance(it, pl.Series) else series_of(it) for name, it in columns.items()}
    table = Table.of(typed, file, reading)
    for name, values in columns.items():
        if not isinstance(values, pl.Series) and typed[name].dtype == pl.String:
            numbers = [float(it) if type(it) in (int, float) and abs(it) < 1e308 else None for it in values]
            if any(it is not None for it in numbers):
                table.stored_numbers[name] = pl.Series(numbers, dtype=pl.Float64)
    return table


def series_of(values: Sequence[Any]) -> pl.Series:
    """Numbers and vectors of numbers keep their type. A mix becomes text, as it would be in a CSV file."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {int} and all(it is None or abs(it) < 2**63 for it in values):
        return pl.Series(values, dtype=pl.Int64)
    if float in kinds and kinds <= {int, float}:
        return pl.Series(values, dtype=pl.Float64, strict=False)
    if kinds and kinds <= {list, tuple, np.ndarray}:
        vectors = [None if it is None else list(it) for it in values]
        if all(isinstance(item, int | float | np.number) for vector in vectors for item in vector or ()):
            return pl.Series(vectors, dtype=pl.List(pl.Float64), strict=False)
    return pl.Series([it if it is None else _text(it) for it in values], dtype=pl.String)


def _text(value: object) -> str:
    """JSON can spell half of a surrogate pair, which UTF-8 cannot."""
    text = str(value).lower() if isinstance(value, bool) else str(value)
    return text if text.isascii() else text.encode(errors="replace").decode()


def _flattened(record: dict[str, Any]) -> dict[str, Any]:
    if dict not in map(type, record.values()):
        return record
    flat, pending = {}, list(record.items())[::-1]
    while pending:
        name, value = pending.pop()
        if isinstance(value, dict):
            pending += [(f"{name}.{inner}", it) for inner, it in value.items()][::-1]
        else:
            flat[name] = value
    return flat


def _records_of_columns(document: dict[str, Any]) -> list[dict[str, Any]] | None:
    """{"a": [1, 2]}, or pandas's {"a": {"0": 1, "1": 2}}. An object of plain values is one record."""
    if not all(isinstance(column, list | dict) for column in document.values()):
        return [document]
    columns = [list(it.values()) if isinstance(it, dict) else it for it in document.values()]
    return (
        [dict(zip(document, row, strict=True)) for row in zip(*columns, strict=True)]
        if len(set(map(len, columns))) == 1
        else None
    )


def _parse(content: str, path: Path, line: int | None = None) -> Any:
    try:
        return json.loads(content)
    except json.JSONDecodeError as error:
        line = line or error.lineno
        raise failure("bad-file", path, f"line {line} is not valid JSON: {error.msg}", line=line) from error
    except (RecursionError, ValueError) as error:
        raise failure(
            "bad-file", path, "this JSON nests too deeply, or holds too long a number", line=line or 0
        ) from error
