"""Finds the table in a sheet or a text file: its header, its columns and its decimal mark."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from ...diagnostics import failure
from ...plan import Reading
from ...wording import shorten
from ..numbers import MISSING_MARKERS

SAMPLE_RECORDS = 300
_MOST_TITLE_ROWS = 30
_NUMBER = re.compile(r"[+-]?\d[\d.,]*(e[+-]?\d+)?", re.IGNORECASE)

Record = Sequence[str]


@dataclass(frozen=True)
class Layout:
    header: int
    """How many records come before it."""
    names: dict[int, str]
    """By position. A column with neither a name nor values is left out."""
    fields: int


def find_layout(records: Sequence[Record], reading: Reading, file: object) -> Layout:
    records = [[cell.strip() for cell in record] for record in records]
    if not any(map(any, records)):
        raise failure("no-rows", file, "the file is empty")
    header = _find_header(records) if reading.header_row is None else reading.header_row - 1
    if header >= len(records) or not any(records[header]):
        raise failure("bad-header", file, f"`header_row` is {header + 1}, but that row is empty", line=header + 1)
    cells, body = records[header], records[header + 1 :]
    names = {
        position: name or f"column_{position + 1}"
        for position, name in enumerate(cells)
        if name or any(any(record[position : position + 1]) for record in body)
    }
    hint = "if the names are in another row, say which: header_row = 2 in data { }"
    numbers = [name for name in cells if _NUMBER.fullmatch(name)]
    if reading.header_row is None and 2 * len(numbers) > len(names) and not _are_numbered_columns(numbers):
        message = f"row {header + 1} holds numbers where the column names should be"
        raise failure("bad-header", file, message, "add a row of names above the data", hint, line=header + 1)
    for name, count in Counter(names.values()).items():
        if count > 1:
            message = f"row {header + 1}: {count} columns are called `{shorten(name)}`"
            raise failure("bad-header", file, message, "give each a name of its own", hint, line=header + 1)
    return Layout(header, names, len(cells))


def _are_numbered_columns(names: list[str]) -> bool:
    """Names such as 0, 1, 2 or 2019, 2020 rise, and are whole."""
    numbers = [int(name) for name in names if name.isascii() and name.isdigit() and len(name) < 10]
    return (
        len(numbers) == len(names) > 1
        and numbers == sorted(set(numbers))
        and (len(names) > 4 or numbers[-1] - numbers[0] == len(names) - 1)
    )


def _find_header(records: Sequence[Record]) -> int:
    """The first row that names every column. Titles, export details and group names above it name fewer."""
    filled = [(index, record) for index, record in enumerate(records) if any(record)]
    usual = Counter(map(len, (record for _, record in filled[len(filled) // 2 :]))).most_common(1)[0][0]
    body = [record for _, record in filled[len(filled) // 2 :] if len(record) == usual]
    used = sorted({position for record in body for position, cell in enumerate(record) if cell})

    def names_all(record: Record) -> bool:
        """The first column may be an index with no name."""
        needed = used[1:] if len(used) > 2 or (len(used) == 2 and not record[0]) else used
        return all(any(record[position : position + 1]) for position in needed)

    def is_words(record: Record) -> bool:
        cells = [cell for cell in record if cell]
        plain = not any(_NUMBER.fullmatch(cell) or cell.lower() in MISSING_MARKERS for cell in cells)
        return plain and len(set(cells)) == len(cells)

    candidates = [index for index, record in filled[:_MOST_TITLE_ROWS] if names_all(record)]
    for index in candidates:
        below = records[index + 1] if index + 1 < len(records) else []
        set_apart = index > 0 and not any(records[index - 1])
        if set_apart and is_words(records[index]) and any(map(_NUMBER.fullmatch, below)):
            return index
    for index in candidates[:1]:
        repeats = len(set(records[index])) < len(records[index]) and not is_words(records[index])
        if (
            repeats
            and index + 1 in candidates
            and is_words(records[index + 1])
            and not any(map(_NUMBER.fullmatch, records[index]))
        ):
            return index + 1
    words = [
        index
        for index, record in filled[:_MOST_TITLE_ROWS]
        if is_words(record) and 2 * sum(map(bool, record)) > len(used)
    ]
    if candidates and (is_words(records[candidates[0]]) or not words or words[0] > candidates[0]):
        return candidates[0]
    return words[0] if words else filled[0][0]
