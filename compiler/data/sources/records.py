"""Readers for JSON and JSON Lines, and for lists of records."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...common.diagnostics import failure
from ...plan import Reading
from ..table import Table
from .text_files import open_text
from .values import refuse_twins, table_of_values

_BLOCK_CHARACTERS = 8 << 20


def read_json(path: Path, reading: Reading, wanted: Sequence[str]) -> Iterator[Table]:
    with open_text(path, reading.encoding) as (text, _):
        content = text.read()
    if re.match(r"\s*\{.*\}\s*\n\s*\{", content):
        yield from read_json_lines(path, reading, wanted)
        return
    document = _parse(content, path)
    if isinstance(document, dict):
        if {"columns", "data"} <= document.keys() and all(isinstance(row, list) for row in document["data"]):
            refuse_twins(names := list(map(str, document["columns"])), path)
            document = [dict(zip(names, row, strict=False)) for row in document["data"]]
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


def read_json_lines(path: Path, reading: Reading, wanted: Sequence[str]) -> Iterator[Table]:
    """A key that a whole batch lacks is an empty column of it, if any record of the file has it."""
    tables = _batches_of_lines(path, reading)
    first = next(tables)
    lacking = first.with_columns(wanted)[1]
    if not lacking or not path.is_file():
        yield first
        yield from tables
        return
    for table in tables:
        if not table.with_columns(lacking)[1]:
            yield from _batches_of_lines(path, reading, list(table.columns))
            return
    yield from _batches_of_lines(path, reading)


def _batches_of_lines(path: Path, reading: Reading, known: Sequence[str] = ()) -> Iterator[Table]:
    with open_text(path, reading.encoding) as (text, share_read):
        seen = 0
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
    flat = [_flattened(record, file) for record in records]
    names = dict.fromkeys([*known, *(name for record in flat for name in record)])
    parents = {name.rpartition(".")[0] for name in names}
    names = {name: None for name in names if name not in parents or any(it.get(name) is not None for it in flat)}
    return table_of_values({name: [record.get(name) for record in flat] for name in names}, file, reading)


def _flattened(record: dict[str, Any], file: object) -> dict[str, Any]:
    if dict not in map(type, record.values()):
        return record
    flat, pending = [], list(record.items())[::-1]
    while pending:
        name, value = pending.pop()
        if isinstance(value, dict):
            pending += [(f"{name}.{inner}", it) for inner, it in value.items()][::-1]
        else:
            flat.append((name, value))
    if len(named := dict(flat)) < len(flat):
        refuse_twins((name for name, _ in flat), file)
    return named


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


class _RepeatedKeyError(Exception):
    """It holds the object's keys."""


def _object_of(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        raise _RepeatedKeyError(*(key for key, _ in pairs))
    return found


_DECODER = json.JSONDecoder(object_pairs_hook=_object_of)


def _parse(content: str, path: Path, line: int | None = None) -> Any:
    try:
        return _DECODER.decode(content)
    except _RepeatedKeyError as error:
        refuse_twins(error.args, path, line or 0)
    except json.JSONDecodeError as error:
        line = line or error.lineno
        raise failure("bad-file", path, f"line {line} is not valid JSON: {error.msg}", line=line) from error
    except (RecursionError, ValueError) as error:
        raise failure(
            "bad-file", path, "this JSON nests too deeply, or holds too long a number", line=line or 0
        ) from error
