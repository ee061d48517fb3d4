"""The reader for CSV and TSV files. Every cell is read as text, and typed later."""

import csv
import io
import re
from collections import Counter, deque
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TextIO

import polars as pl

from ...diagnostics import MlpError, failure
from ...plan import Reading
from ...wording import plural
from ..numbers import decimal_evidence
from ..table import Marks, Table
from .layout import SAMPLE_RECORDS, Layout, find_layout
from .text_files import open_text

_SEPARATORS = ("\t", ";", "|", ",")
_BLOCK_CHARACTERS = 8 << 20
_BLOCK_COLUMNS = 200
"""Each column of a block has a fixed cost, so a file with more columns is read several blocks at once."""
_MOST_BLOCKS = 16
_FEW_CELLS = 3
_LONGEST_CELL = 16 << 20


def read_delimited(path: Path, reading: Reading) -> Iterator[Table]:
    with open_text(path, reading.encoding) as (text, share_read):
        block = _next_block(text, _BLOCK_CHARACTERS)
        head = list(islice(io.StringIO(block), 4 * SAMPLE_RECORDS + (reading.header_row or 0)))
        declared = re.fullmatch(r'"?sep=(.)"?\s*', head[0], re.IGNORECASE) if head else None
        separator = reading.separator or (declared[1] if declared else _find_separator(head))
        if not separator.isascii() or separator in '"\n':
            raise failure("bad-file", path, f"{separator!r} cannot be a separator")
        records = _Records(text, separator, path)
        sample = _sample(head, separator, SAMPLE_RECORDS + (reading.header_row or 0))
        layout = find_layout([[], *sample[1:]] if declared else sample, reading, path)
        block = records.after(block, layout.header + 1)
        size = _BLOCK_CHARACTERS * min(max(1, layout.fields // _BLOCK_COLUMNS), _MOST_BLOCKS)
        if size > _BLOCK_CHARACTERS:
            block += _next_block(text, size - _BLOCK_CHARACTERS)
        marks = None
        while True:
            first_row = records.count + 1
            cells = records.columns(block, layout)
            columns = {name: cells[position] for position, name in layout.names.items()}
            table = Table.of(columns, path, reading, first_row)
            marks = marks if marks and marks.decimal else _marks(table, separator, block)
            table.share_read, table.marks, table.separator = share_read(), marks, separator
            yield table
            if not (block := _next_block(text, size)):
                return


def _marks(table: Table, separator: str, block: str) -> Marks:
    """Semicolons between fields are the habit where 1.250 means thousands, and commas where it does not."""
    if separator == "," and '"' not in block:
        return Marks(".")
    points, commas = decimal_evidence(pl.concat([cells.head(100) for cells in table.columns.values()]))
    if separator == ",":
        return Marks(".") if commas < _FEW_CELLS else Marks(None, ",") if points else Marks(",", ".")
    if max(points, commas) > 10 * min(points, commas):
        return Marks("." if points > commas else ",")
    return Marks(None, ".," if separator == ";" else ",")


def _next_block(text: TextIO, characters: int) -> str:
    block = text.read(characters) + text.readline()
    return block if not block or block.endswith("\n") else block + "\n"


def _sample(lines: list[str], separator: str, most: int) -> list[list[str]]:
    csv.field_size_limit(_LONGEST_CELL)
    try:
        return list(islice(csv.reader(lines, delimiter=separator, skipinitialspace=separator != " "), most))
    except csv.Error:
        return [line.split(separator) for line in lines[:most]]


def _find_separator(lines: list[str]) -> str:
    """The one that cuts the most rows into the same number of fields. Commas lose ties: they may be decimal."""

    def regularity(separator: str) -> int:
        counts = Counter(len(record) for record in _sample(lines[:100], separator, 50) if any(record))
        return max((rows for fields, rows in counts.items() if fields > 1 and 2 * rows >= counts.total()), default=0)

    best = max(_SEPARATORS, key=regularity)
    return best if regularity(best) else ","


class _Records:
    """Polars parses blocks that follow the CSV standard to the letter. It misreads the rest in silence, so
    those go through the csv module, which can also say which row is wrong."""

    def __init__(self, text: TextIO, separator: str, path: Path) -> None:
        self.count = 0
        self._text = text
        self._separator = separator
        self._path = path

    def after(self, block: str, records: int) -> str:
        lines = deque(io.StringIO(block))
        for _ in range(records):
            self._record(lines, None)
        return "".join(lines)

    def columns(self, block: str, layout: Layout) -> list[pl.Series]:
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
            return next(
                csv.reader(pull(), delimiter=self._separator, skipinitialspace=self._separator != " ", strict=True)
            )
        except csv.Error as error:
            # Files that never quote, as tab-separated ones often do not, may have a quote mark anywhere.
            lines.extendleft(reversed(taken[1:]))
            plain = taken[0].rstrip("\n").split(self._separator)
            if fields in (None, len(plain)) and (self._separator == "\t" or not taken[0].count('"') % 2):
                return [cell.strip()[1:-1] if re.fullmatch(r'\s*"[^"]*"\s*', cell) else cell for cell in plain]
            raise self._error("has a quote mark that is never closed, or text after a closing one") from error

    def _complete(self, record: list[str], layout: Layout) -> list[str]:
        """Empty fields may be added or dropped at the end of a row, as long as no named column is cut."""
        if len(record) == layout.fields:
            return record
        if not "".join(record).strip().strip("`"):
            return [""] * layout.fields
        if len(record) > max(layout.names) and not "".join(record[layout.fields :]).strip():
            return (record + [""] * layout.fields)[: layout.fields]
        hint = (
            f"a cell that holds {self._separator!r} goes in double quotes"
            if len(record) > layout.fields
            else "the file may be cut short, or this row may be a note"
        )
        raise self._error(
            f"has {plural(len(record), 'field')}, and the header has {layout.fields}",
            hint,
            "if the table was not found right, set `separator` or `header_row` in data { }",
        )

    def _error(self, problem: str, *hints: str) -> MlpError:
        return failure("bad-row", self._path, f"row {self.count} {problem}", *hints, line=self.count)
