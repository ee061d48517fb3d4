"""Finds the table in a sheet or a text file: where its rows start, and what its columns are called."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl
from msgspec import structs

from ...common.diagnostics import failure
from ...common.wording import listing, plural, shorten
from ...plan import Reading
from ...plan.names import column_key
from ..table import Table
from .headers import NUMBER, Fields, filled_cells, is_missing, is_quantity, judge_first_row

SAMPLE_RECORDS = 300
_MOST_TITLE_ROWS = 30
_NO_HEADER = "if it is data, write header_row = none in data { }, or --set data.header_row=none"


@dataclass(frozen=True)
class Expected:
    """What is known of a file's columns before it is read."""

    wanted: Sequence[str] = ()
    """The columns that will be used."""
    may_lack: Sequence[str] = ()
    """Those of the reading's `names` that the file may be without, as new rows are without their targets."""

    def is_header(self, record: Fields) -> bool:
        keys = set(map(column_key, record)) if self.wanted else set()
        return 2 * sum(column_key(name) in keys for name in self.wanted) > len(self.wanted)


NOTHING_EXPECTED = Expected()


@dataclass(frozen=True)
class Layout:
    start: int
    """How many records come before the first row of data."""
    names: dict[int, str]
    """By position. A column with neither a name nor values is left out."""
    fields: int
    headerless: bool = False
    notes: list[str] = field(default_factory=list)
    bookkeeping: frozenset[str] = frozenset()

    def table(
        self, cells: Sequence[pl.Series] | Mapping[int, pl.Series], file: object, reading: Reading, first_row: int
    ) -> Table:
        if self.headerless:
            reading = structs.replace(reading, header_row=0, names=reading.names or tuple(self.names.values()))
        table = Table.of({name: cells[position] for position, name in self.names.items()}, file, reading, first_row)
        table.headerless, table.notes = self.headerless, list(self.notes)
        table.bookkeeping |= self.bookkeeping
        return table


def find_layout(records: Sequence[Fields], reading: Reading, file: object, expected: Expected) -> Layout:
    records = [[cell.strip() for cell in record] for record in records]
    first = next((index for index, record in enumerate(records) if any(record)), None)
    if first is None:
        raise failure("no-rows", file, "the file is empty")
    if reading.header_row:
        header = reading.header_row - 1
        if header >= len(records) or not any(records[header]):
            raise failure("bad-header", file, f"`header_row` is {header + 1}, but that row is empty", line=header + 1)
        if reading.names and not _holds_the_given_names(records[header], reading):
            return _by_position(records, header + 1, header, reading, file, expected)
        return _by_header(records, header, file, [])
    if reading.header_row == 0 or reading.names:
        return _without_header(records, first, reading, file, expected)
    return _by_its_look(records, reading, file, expected)


def _without_header(
    records: Sequence[Fields], first: int, reading: Reading, file: object, expected: Expected
) -> Layout:
    if _holds_the_given_names(records[first], reading):
        return _by_header(records, first, file, [f"row {first + 1} holds the columns' names, so it is the header"])
    start = _below_titles(records)
    return _by_position(records, start, start, reading, file, expected, _title_notes(records, start))


def _by_its_look(records: Sequence[Fields], reading: Reading, file: object, expected: Expected) -> Layout:
    header = _find_header(records)
    row = header + 1
    verdict = "names" if expected.is_header(records[header]) else judge_first_row(records[header], records[row:])
    if verdict == "unclear":
        shown = listing([f"`{shorten(cell)}`" for cell in records[header][:4] if cell])
        message = f"row {row} could be the header or a row of data: it starts with {shown}"
        hint = f"if it holds the names, write header_row = {row}"
        raise failure("bad-header", file, message, _NO_HEADER, hint, line=row)
    if verdict == "data":
        start = min(header, _below_titles(records, padded=True))
        note = (
            f"row {start + 1} looks like data, so the file is read with no header, as column_1, column_2 and so on. "
            f"Name the columns with names = […] in data {{ }}, or write header_row = {start + 1} if that row names them"
        )
        return _by_position(records, start, start, reading, file, expected, [*_title_notes(records, start), note])
    doubts = [f"row {row} is taken as the header; {_NO_HEADER}"] if verdict == "probably names" else []
    return _by_header(records, header, file, [*_title_notes(records, header), *doubts])


def _holds_the_given_names(record: Fields, reading: Reading) -> bool:
    keys = [column_key(cell) for cell in record if cell]
    given = set(map(column_key, reading.names or map(_numbered, range(len(record) + 1))))
    return len(set(keys)) == len(keys) and 2 * len(given.intersection(keys)) > len(keys)


def _numbered(position: int) -> str:
    return f"column_{position + 1}"


def _below_titles(records: Sequence[Fields], padded: bool = False) -> int:
    """Above rows with no header, a title is a remark that starts with #, or one phrase above several columns.

    A `padded` title has empty fields beside it, so it could also be a row with gaps.
    """
    filled = [(index, record) for index, record in enumerate(records) if any(record)]
    usual = Counter(len(record) for _, record in filled).most_common(1)[0][0]

    def is_title(record: Fields) -> bool:
        lone = len(record) == 1 or (padded and usual > 2 and not any(record[1:]))
        return record[0] == "#" or record[0].startswith("# ") or (usual > 1 and lone and not is_quantity(record[0]))

    return next((index for index, record in filled if not is_title(record)), filled[0][0])


def _title_notes(records: Sequence[Fields], start: int) -> list[str]:
    titles = [record for record in records[:start] if any(record)]
    if not titles:
        return []
    words = shorten(" ".join(filter(None, titles[0])))
    return [f"{plural(len(titles), 'row')} above the table left out, as a title (`{words}`); `header_row` overrules it"]


def _by_header(records: Sequence[Fields], header: int, file: object, notes: list[str]) -> Layout:
    cells, body = records[header], records[header + 1 :]
    names = {
        position: name or _numbered(position)
        for position, name in enumerate(cells)
        if name or any(any(record[position : position + 1]) for record in body)
    }
    for name, count in Counter(names.values()).items():
        if count > 1:
            message = f"row {header + 1}: {count} columns are called `{shorten(name)}`"
            hint = "if the names are in another row, say which: header_row = 2 in data { }"
            raise failure("bad-header", file, message, "give each a name of its own", hint, line=header + 1)
    is_index = 0 in names and not cells[0] and are_row_names(filled_cells(body, 0))
    return Layout(header + 1, names, len(cells), False, notes, frozenset([names[0]] if is_index else []))


def are_row_names(cells: Sequence[str]) -> bool:
    """Each is different, and none is a measurement or a date. R numbers the copies of row 7 as 7.1, 7.2."""
    quantities = [cell for cell in cells if is_quantity(cell) and not cell.isdigit()]
    copies = [cell for cell in quantities if re.fullmatch(r"\d+\.\d+", cell)]
    return len(set(cells)) == len(cells) and len(quantities) == len(copies) <= len(cells) / 2


def _by_position(
    records: Sequence[Fields],
    start: int,
    model_row: int,
    reading: Reading,
    file: object,
    expected: Expected,
    notes: Sequence[str] = (),
) -> Layout:
    """The columns are numbered, or take the reading's `names`. The model row says how many fields a row has."""
    fields = len(records[model_row])
    used = max(
        next((at + 1 for at in reversed(range(len(record))) if record[at]), 0)
        for record in records[model_row:]
        if len(record) == fields
    )
    # Last fields that are always empty are a separator at the end of each line, unless unseen rows may fill them.
    names = list(reading.names or map(_numbered, range(used if len(records) < SAMPLE_RECORDS else fields)))
    if twins := [name for name, count in Counter(names).items() if count > 1]:
        raise failure("bad-header", file, f"`names` has `{shorten(twins[0])}` twice", "give each a name of its own")
    if not used <= len(names) <= fields:
        lacking = set(expected.may_lack).intersection(names)
        spelled = listing(f"`{shorten(name)}`" for name in names if name in lacking)
        if not used <= len(names) - len(lacking) <= fields:
            count = used if used > len(names) else fields
            message = f"row {model_row + 1} has {plural(count, 'field')}, and there are names for {len(names):,}"
            hints = [f"the columns are taken in this order: {listing(map(shorten, names), 20)}"]
            hints += [f"a file may be without {spelled}, or have a header of these names"] if lacking else []
            raise failure("bad-header", file, message, *hints, line=model_row + 1)
        names = [name for name in names if name not in lacking]
        notes = [*notes, f"the file has {plural(len(names), 'column')}, so it is taken to be without {spelled}"]
    return Layout(start, dict(enumerate(names)), fields, start == model_row, list(notes))


def _find_header(records: Sequence[Fields]) -> int:
    """The first row that names every column. Titles, export details and group names above it name fewer."""
    filled = [(index, record) for index, record in enumerate(records) if any(record)]
    usual = Counter(map(len, (record for _, record in filled[len(filled) // 2 :]))).most_common(1)[0][0]
    body = [record for _, record in filled[len(filled) // 2 :] if len(record) == usual]
    used = sorted({position for record in body for position, cell in enumerate(record) if cell})

    def names_all(record: Fields) -> bool:
        """The first column may be an index with no name."""
        needed = used[1:] if len(used) > 2 or (len(used) == 2 and not record[0]) else used
        return all(position < len(record) and record[position] for position in needed)

    def is_words(record: Fields) -> bool:
        cells = [cell for cell in record if cell]
        plain = not any(NUMBER.fullmatch(cell) or is_missing(cell) for cell in cells)
        return plain and len(set(cells)) == len(cells)

    candidates = [index for index, record in filled[:_MOST_TITLE_ROWS] if names_all(record)]
    for index in candidates:
        below = records[index + 1] if index + 1 < len(records) else []
        set_apart = index > 0 and not any(records[index - 1]) and records[index] not in records[:index]
        if set_apart and is_words(records[index]) and any(map(NUMBER.fullmatch, below)):
            return index
    for index in candidates[:1]:
        repeats = len(set(records[index])) < len(records[index]) and not is_words(records[index])
        if (
            repeats
            and index + 1 in candidates
            and is_words(records[index + 1])
            and not any(map(NUMBER.fullmatch, records[index]))
        ):
            return index + 1
    if candidates and is_words(records[candidates[0]]):
        return candidates[0]
    words = [
        index
        for index, record in filled[:_MOST_TITLE_ROWS]
        if is_words(record) and 2 * sum(map(bool, record)) > len(used)
    ]
    if candidates and (not words or words[0] > candidates[0]):
        return candidates[0]
    return words[0] if words else filled[0][0]
