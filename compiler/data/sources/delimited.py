"""The reader for CSV and TSV files. Every cell is read as text, and typed later."""

import csv
import io
import re
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TextIO

import polars as pl

from ...common.diagnostics import MlpError, failure
from ...common.wording import plural
from ...plan import Reading
from ..table import Table
from .layout import NOTHING_EXPECTED, SAMPLE_RECORDS, Expected, Layout, find_layout
from .quotes import Quoting
from .separators import (
    SPACES,
    find_separator,
    is_aligned,
    lacks_a_name_for_row_names,
    sample_records,
    squeezed,
    with_remarks_as_titles,
)
from .text_files import open_text

_BLOCK_CHARACTERS = 8 << 20
_BLOCK_COLUMNS = 200
"""Each column of a block has a fixed cost, so a file with more columns is read several blocks at once."""
_MOST_BLOCKS = 16


def read_delimited(path: Path, reading: Reading, expected: Expected = NOTHING_EXPECTED) -> Iterator[Table]:
    with open_text(path, reading.encoding) as (text, share_read):
        block = _next_block(text, _BLOCK_CHARACTERS)
        head = _first_lines(block, reading)
        declared = re.fullmatch(r'"?sep=(.)"?\s*', head[0], re.IGNORECASE) if head else None
        separator = reading.separator or (declared[1] if declared else find_separator(head, reading, expected))
        if not separator.isascii() or separator in '"\n':
            raise failure("bad-file", path, f"{separator!r} cannot be a separator")
        aligned = separator == SPACES and (not reading.separator or is_aligned(head))
        if aligned:
            head = _first_lines(block := squeezed(block), reading)
        layout = _layout(["\n", *head[1:]] if declared else head, separator, reading, path, expected)
        records = _Records(text, separator, path, layout, Quoting(head[layout.start :], separator, layout.fields))
        block = records.after(block, layout.start)
        size = _BLOCK_CHARACTERS * min(max(1, layout.fields // _BLOCK_COLUMNS), _MOST_BLOCKS)
        following = _next_block(text, size - _BLOCK_CHARACTERS) if size > _BLOCK_CHARACTERS else ""
        while True:
            block += squeezed(following) if aligned else following
            first_row = records.count + 1
            table = layout.table(records.columns(block), path, reading, first_row)
            table.share_read, table.separator = share_read(), separator
            table.notes += records.notes
            yield table
            block, following = "", _next_block(text, size)
            if not following:
                return


def _first_lines(block: str, reading: Reading) -> list[str]:
    most = 4 * SAMPLE_RECORDS + (reading.header_row or 0)
    return [line[0] for line in islice(re.finditer(r".*\n", block), most)]


def _layout(head: list[str], separator: str, reading: Reading, path: Path, expected: Expected) -> Layout:
    sample = sample_records(head, separator, SAMPLE_RECORDS + (reading.header_row or 0))
    if separator == SPACES:
        sample = with_remarks_as_titles(sample)
    header = reading.header_row - 1 if reading.header_row else next((at for at, it in enumerate(sample) if any(it)), 0)
    has_header = bool(reading.header_row) or (reading.header_row is None and not reading.names)
    quoted = "".join(head[header : header + 1]).startswith('"')
    if not has_header or not lacks_a_name_for_row_names(sample[header:], quoted):
        return find_layout(sample, reading, path, expected)
    sample[header].insert(0, "")
    layout = find_layout(sample, reading, path, expected)
    note = "the header is one field short, so each row's first field is taken as its row name, as R writes it"
    return replace(layout, notes=[*layout.notes, note])


def _next_block(text: TextIO, characters: int) -> str:
    block = text.read(characters) + text.readline()
    return block if not block or block.endswith("\n") else block + "\n"


class _Records:
    """Polars parses blocks that follow the CSV standard to the letter. It misreads the rest in silence, so
    those go through the csv module, which can also say which row is wrong."""

    def __init__(self, text: TextIO, separator: str, path: Path, layout: Layout, quoting: Quoting) -> None:
        self.count = 0
        self.notes: list[str] = []
        self._layout = layout
        self._quoting = quoting
        self._text = text
        self._separator = separator
        self._path = path

    def after(self, block: str, records: int) -> str:
        # Without a quote mark, a record is a line.
        *above, rest = block.split("\n", records)
        if '"' not in "".join(above) and len(above) == records:
            self.count += records
            return rest
        lines = deque(io.StringIO(block))
        for _ in range(records):
            if lines:
                self._record(lines, None)
        return "".join(lines)

    def columns(self, block: str) -> list[pl.Series]:
        layout = self._layout
        if (frame := self._standard(block, layout.fields)) is not None:
            self.count += frame.height
            return frame.get_columns()
        lines, rows = deque(io.StringIO(block)), []
        while lines:
            rows.append(self._complete(self._record(lines, layout.fields), layout))
        columns = zip(*rows, strict=True) if rows else [()] * layout.fields
        return [pl.Series(cells, dtype=pl.String).replace("", None) for cells in columns]

    def _standard(self, block: str, fields: int) -> pl.DataFrame | None:
        bare, separator = block, re.escape(self._separator)
        if '"' in block:
            whole = pl.Series([block])
            cell = rf'(?:"(?:[^"]|"")*"|[^"\n{separator}]*)'
            if not whole.str.contains(rf"\A(?:{cell}[\n{separator}])*\z")[0]:
                return None
            bare = whole.str.replace_all('"[^"]*"', "")[0]
        rows = bare.count("\n")
        if not rows or bare.count(self._separator) != rows * (fields - 1) or block.startswith("\n"):
            return None
        try:
            schema = {str(position): pl.String for position in range(fields)}
            frame = pl.read_csv(
                block.encode(), has_header=False, separator=self._separator, schema=schema, truncate_ragged_lines=False
            )
        except pl.exceptions.PolarsError:
            return None
        if rows < block.count("\n") and self._quoting.fuses_any(frame):
            return None
        return frame.with_columns(pl.all().replace("", None)) if '""' in block else frame

    def _record(self, lines: deque[str], fields: int | None) -> list[str]:
        """A quoted cell may run on past the block, into the rest of the file."""
        self.count += 1
        if '"' not in lines[0]:
            return lines.popleft().rstrip("\n").split(self._separator)
        taken: list[str] = []

        def pull() -> Iterator[str]:
            while line := lines.popleft() if lines else self._text.readline():
                taken.append(line)
                yield line

        try:
            record = next(
                csv.reader(pull(), delimiter=self._separator, skipinitialspace=self._separator != SPACES, strict=True)
            )
        except csv.Error as error:
            # Files that never quote, as tab-separated ones often do not, may have a quote mark anywhere.
            is_text = self._separator == "\t" or not taken[0].count('"') % 2 or self._quoting.is_never_needed
            if not is_text or fields not in (None, taken[0].count(self._separator) + 1):
                raise self._error("has a quote mark that is never closed, or text after a closing one") from error
        else:
            if len(taken) == 1 or fields is None or not self._stray(record, taken):
                return record
        self.notes = self.notes or [f"quote marks that enclose no cell are read as text, first in row {self.count}"]
        lines.extendleft(reversed(taken[1:]))
        return self._quoting.as_text(taken[0])

    def _stray(self, record: list[str], lines: list[str]) -> bool:
        """Whether the quote mark that made these lines one record is only text."""
        if len(record) == self._layout.fields:
            return self._quoting.fuses(record)
        return all(line.count(self._separator) == self._layout.fields - 1 for line in lines)

    def _complete(self, record: list[str], layout: Layout) -> list[str]:
        """Empty fields may be added or dropped at the end of a row, as long as no named column is cut."""
        if len(record) == layout.fields:
            return record
        if not "".join(record).strip().strip("`"):
            return [""] * layout.fields
        if len(record) > max(layout.names) and not "".join(record[layout.fields :]).strip():
            return (record + [""] * layout.fields)[: layout.fields]
        model = "first row" if layout.headerless else "header"
        hint = (
            f"a cell that holds {self._separator!r} goes in double quotes"
            if len(record) > layout.fields
            else "the file may be cut short, or this row may be a note"
        )
        raise self._error(
            f"has {plural(len(record), 'field')}, and the {model} has {layout.fields}",
            hint,
            "if the table was not found right, set `separator` or `header_row` in data { }",
        )

    def _error(self, problem: str, *hints: str) -> MlpError:
        return failure("bad-row", self._path, f"row {self.count} {problem}", *hints, line=self.count)
