"""Finds what stands between the fields of a text file, from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice, takewhile

import numpy as np
import polars as pl

from ...plan import Reading
from .headers import NUMBER, Fields, filled_cells, judge_first_row, stands_above_quantities
from .layout import Expected, are_row_names

SPACES = " "
_SEPARATORS = ("\t", ";", "|", ",")
_LONGEST_CELL = 16 << 20
_WIDEST_LINE = 1_000
_LINES_COMPARED = 100
_ENOUGH_ROWS = 10


def sample_records(lines: Sequence[str], separator: str, most: int) -> list[list[str]]:
    def records(lines: Sequence[str]) -> list[list[str]]:
        return list(islice(csv.reader(lines, delimiter=separator, skipinitialspace=separator != SPACES), most))

    csv.field_size_limit(_LONGEST_CELL)
    try:
        found = records(lines)
        spans_lines = any("\n" in "".join(record) for record in found)
        if spans_lines and len({line.count(separator) for line in lines if line.strip()}) == 1:
            # Every line is a whole row, so a stray quote mark must not swallow the sample.
            return [record for line in lines[:most] for record in records([line.rstrip("\n")])]
    except csv.Error:
        return [line.split(separator) for line in lines[:most]]
    return found


def find_separator(lines: Sequence[str], reading: Reading, expected: Expected) -> str:
    """The one that cuts the most rows into the same number of fields. Commas lose ties: they may be decimal."""
    lines = lines[max(0, (reading.header_row or 0) - 1) :][:_LINES_COMPARED]

    def regularity(separator: str) -> int:
        if not any(separator in line for line in lines):
            return 0
        counts = Counter(len(record) for record in sample_records(lines, separator, _LINES_COMPARED) if any(record))
        return max((rows for fields, rows in counts.items() if fields > 1 and 2 * rows >= counts.total()), default=0)

    rows = {separator: regularity(separator) for separator in _SEPARATORS}
    best = max(rows, key=rows.__getitem__)
    # Some tables are aligned with both spaces and tabs.
    padded = best == "\t" and all(re.search(r"\d  +[-\d]", line) for line in lines[1:] if line.strip()) and lines[1:]
    # A comma inside a quoted cell between spaces only seems to cut the row.
    enclosed = best not in re.sub(r'(?<!\S)"[^"\n]*"(?!\S)', "", "".join(lines))
    to_beat = max(0, rows[best] - 1) if padded or enclosed else rows[best]
    could_win = to_beat < sum(1 for line in lines if line.strip()) and len(reading.names) != 1
    if could_win and _rows_cut_by_spaces(lines, expected) > to_beat:
        return SPACES
    return best if rows[best] else ","


def is_aligned(lines: Sequence[str]) -> bool:
    """Whether a run of spaces is one separator. If each single space gives even rows, two enclose an empty cell."""
    single, runs = (
        {len(record) for record in sample_records(it, SPACES, _LINES_COMPARED) if any(record)}
        for it in (lines, _squeezed_lines(lines))
    )
    return len(single) > 1 or len(runs) == 1


def squeezed(block: str) -> str:
    """With one space between the fields, and none at the ends of a line."""
    block = _with_phrases_quoted(block)
    text = pl.Series([block])
    if '"' in block:
        text = text.str.replace_all(r'((?:"[^"\n]*"|[^ \t\n])+)[ \t]*', "${1} ")
    else:
        text = text.str.replace_all(r"[ \t]{2,}|\t", " ")
    return str(text.str.replace_all(r"(?m)^[ \t]+| $", "")[0])


def _with_phrases_quoted(block: str) -> str:
    """In columns of fixed width, only a space that every line has parts two cells. `Far North` is then one."""
    lines = block.splitlines()
    counts = {len(line.split()) for line in lines} - {0} if '"' not in block and "  " in block else set()
    if len(counts) < 2 or max(map(len, lines)) > _WIDEST_LINE:
        return block
    letters = np.array(lines).view(np.uint32).reshape(len(lines), -1)
    used = "".join("x" if it else " " for it in letters.max(axis=0) > ord(" "))
    spans = [found.span() for found in re.finditer("x+", used)]
    if len(spans) < 2 or len(spans) != len(lines[0].split()):
        return block
    return "".join(" ".join(f'"{line[start:end].strip()}"' for start, end in spans) + "\n" for line in lines)


def with_remarks_as_titles(records: list[list[str]]) -> list[list[str]]:
    """A first line that starts with # is one phrase, unless its words name the columns, as NumPy writes them."""
    remarks = list(takewhile(lambda record: record[:1] == ["#"], records[:-1]))
    fields = len(records[len(remarks)]) if remarks else 0
    if not remarks or len(remarks[-1]) == fields:
        return records
    titles = [[" ".join(record)] for record in remarks]
    if len(remarks[-1]) == fields + 1:
        titles[-1] = remarks[-1][1:]
    return titles + records[len(remarks) :]


def lacks_a_name_for_row_names(records: Sequence[Fields], quoted: bool) -> bool:
    """R writes a name before each row, and none above them, so its header is one field short."""
    header, *body = [record for record in records if any(record)] or [[]]
    if not body or any(len(record) != len(header) + 1 for record in body) or not any(it[-1].strip() for it in body):
        return False
    first_cells = [record[0].strip() for record in body]
    if not are_row_names(first_cells) or not all(first_cells) or (NUMBER.fullmatch(header[0]) and not quoted):
        return False
    if stands_above_quantities(body[0], body[1:]):
        # The second row is the header, under a title.
        return False
    named = len(header) > 1 and len(body) > 2 and stands_above_quantities(header, [record[1:] for record in body])
    return named or (quoted and (len(header) > 1 or first_cells[0].isdigit()))


def _squeezed_lines(lines: Sequence[str]) -> list[str]:
    return [line + "\n" for line in squeezed("".join(lines)).split("\n")[:-1]]


def _rows_cut_by_spaces(lines: Sequence[str], expected: Expected) -> int:
    """Phrases and vectors hold spaces too, so even rows are not enough: they must look like a table."""
    records = [it for it in sample_records(_squeezed_lines(lines), SPACES, _LINES_COMPARED) if any(it)]
    usual, rows = Counter(map(len, records)).most_common(1)[0] if records else (0, 0)
    if not records or expected.is_header([" ".join(records[0])]):
        return 0
    quoted = lines[0].lstrip().startswith('"')
    if lacks_a_name_for_row_names(records, quoted):
        return len(records)
    start = [len(record) for record in records].index(usual)
    first, body = records[start], [record for record in records[start + 1 :] if len(record) == usual]
    if usual < 2 or rows < 0.8 * (len(records) - start):
        return 0
    if expected.is_header(first):
        return rows
    columns = (filled_cells(body or [first], position) for position in range(usual))
    has_numbers = any(cells and all(map(NUMBER.fullmatch, cells)) for cells in columns)
    if any(not record[0].startswith("#") for record in records[:start]):
        return rows if has_numbers and stands_above_quantities(first, body) else 0
    aligned = 2 * sum("  " in line.strip() or '" "' in line for line in lines) > len(records)
    named = usual > 2 and rows == len(records) > _ENOUGH_ROWS and judge_first_row(first, body) == "names"
    return rows if has_numbers or aligned or named else 0
