"""The reader for workbooks. Every cell is given as text, as it would be in a CSV file."""

import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Literal
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

import fastexcel
import numpy as np
import polars as pl

from ...common.diagnostics import failure
from ...common.wording import listing, plural, shorten
from ...plan import Reading
from ..table import Table
from .layout import SAMPLE_RECORDS, Expected, Layout, find_layout
from .sheet_xml import Place, SheetXml, cell_name
from .text_files import read_bytes

_DAY_ZERO = "1899-12-31 "
"""The date that fastexcel gives to a time of day."""


def read_workbook(path: Path, reading: Reading, expected: Expected) -> Iterator[Table]:
    try:
        sheet, notes = _chosen_sheet(read_bytes(path), reading, path)
        sheet.read_values()
    except (fastexcel.FastExcelError, BadZipFile, ParseError, zlib.error, KeyError, ValueError) as error:
        raise failure("bad-file", path, "this is not a whole xlsx workbook") from error
    merged = sheet.xml.merged_ranges()
    # A title that is merged across the columns must not look like a header, so sideways repeats wait for the layout.
    sheet.repeat([(first, (last[0], first[1])) for first, last in merged])
    rows = SAMPLE_RECORDS + (reading.header_row or 0)
    sample = list(zip(*(cells.head(rows).fill_null("").to_list() for cells in sheet.text), strict=True))
    layout = find_layout(sample, reading, path, expected)
    # A remark below the table is merged across all of it, and is no value of each column.
    widest = max(2, len(layout.names) - 1)
    sheet.repeat(
        [(first, last) for first, last in merged if first[0] >= layout.start and 0 < last[1] - first[1] < widest]
    )
    table = layout.table([cells[layout.start :] for cells in sheet.text], path, reading, layout.start + 1)
    stored = {name: sheet.numbers[position][layout.start :] for position, name in layout.names.items()}
    table.stored_numbers = {name: numbers for name, numbers in stored.items() if numbers.count()}
    table.notes = [*notes, *table.notes, *_notes_on_cells(sheet, layout)]
    yield table


class _Sheet:
    def __init__(self, content: bytes, book: fastexcel.ExcelReader, index: int) -> None:
        self.xml = SheetXml(content, book.sheet_names[index])
        mended = self.xml.readable_workbook()
        self._book, self._index = fastexcel.read_excel(mended) if mended else book, index
        loaded = self._load("string")
        self.holds_anything = bool(loaded.height) and loaded.visible == "visible"
        self.text = loaded.to_polars().get_columns()
        self.numbers: list[pl.Series] = []
        self.first_column = loaded.available_columns()[0].absolute_index if self.text else 0

    def read_values(self) -> None:
        floats, truths = (self._load(kind).to_polars().get_columns() for kind in ("float", "boolean"))
        for position, text in enumerate(self.text):
            # fastexcel parses text as floats too, but gives a truth value only to numbers and to true and false.
            is_number = (truths[position].is_not_null() & ~text.is_in(["true", "false"])).fill_null(False)
            self.numbers.append(numbers := floats[position].set(~is_number, None))
            # It also rounds numbers when it gives them as text.
            rounded = (text.cast(pl.Float64, strict=False) != numbers).fill_null(False)
            self.text[position] = _without_day_zero(numbers.cast(pl.String).zip_with(rounded, text))
        times: dict[int, dict[int, str]] = defaultdict(dict)
        for (row, column), days in self.xml.times().items():
            times[column - self.first_column][row] = _clock(days)
        for position, cells in times.items():
            self.text[position].scatter(list(cells), list(cells.values()))
            self.numbers[position].scatter(list(cells), None)

    def repeat(self, ranges: list[tuple[Place, Place]]) -> None:
        """Each range takes the value of its first cell."""
        height = len(self.text[0]) if self.text else 0
        copies: dict[tuple[int, int], list[tuple[int, int]]] = defaultdict(list)
        for (top, left), (bottom, right) in ranges:
            source = left - self.first_column
            for target in range(source, min(right - self.first_column + 1, len(self.text))) if source >= 0 else ():
                copies[source, target] += [(top, row) for row in range(top, min(bottom + 1, height))]
        for (source, target), pairs in copies.items():
            origins, rows = np.array(sorted(pairs, key=lambda pair: pair[1]), np.int64).reshape(-1, 2).T
            for columns in (self.text, self.numbers):
                columns[target].scatter(rows, columns[source].gather(origins))

    def _load(self, kind: Literal["string", "float", "boolean"]) -> fastexcel.ExcelSheet:
        return self._book.load_sheet(self._index, header_row=None, skip_rows=0, dtypes=kind)


def _chosen_sheet(content: bytes, reading: Reading, path: Path) -> tuple[_Sheet, list[str]]:
    """With no setting, the first visible sheet that holds anything, and a note if there are others."""
    book = fastexcel.read_excel(content)
    names, listed = [name.casefold() for name in book.sheet_names], listing(map(shorten, book.sheet_names))
    if reading.sheet is None:
        for index, name in enumerate(book.sheet_names):
            if (sheet := _Sheet(content, book, index)).holds_anything:
                note = f"the sheet `{shorten(name)}` is read, out of {listed}; `sheet` chooses another"
                return sheet, [note] if len(names) > 1 else []
        return _Sheet(content, book, 0), []
    if str(reading.sheet).casefold() in names:
        return _Sheet(content, book, names.index(str(reading.sheet).casefold())), []
    if isinstance(reading.sheet, int) and reading.sheet <= len(names):
        return _Sheet(content, book, reading.sheet - 1), []
    message = f"the workbook has no sheet `{shorten(str(reading.sheet))}`"
    raise failure("bad-file", path, message, f"its sheets are {listed}")


def _without_day_zero(text: pl.Series) -> pl.Series:
    """For the kinds of workbook whose styles are not read. An ods file writes 27:30:00 as PT27H30M00S."""
    return text.str.strip_prefix(_DAY_ZERO).str.replace(r"^PT(\d+)H(\d\d)M(\d\d(?:\.\d+)?)S$", "${1}:${2}:${3}")


def _clock(days: float) -> str:
    seconds, milliseconds = divmod(round(abs(days) * 86_400_000), 1_000)
    fraction = f".{milliseconds:03}" if milliseconds else ""
    return f"{'-' if days < 0 else ''}{seconds // 3_600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}{fraction}"


def _notes_on_cells(sheet: _Sheet, layout: Layout) -> Iterator[str]:
    def by_column(cells: Mapping[Place, str]) -> Iterator[tuple[str, int, str]]:
        found: dict[str, list[Place]] = defaultdict(list)
        for row, column in cells:
            if row >= layout.start and (name := layout.names.get(column - sheet.first_column)):
                found[name].append((row, column))
        for name, places in found.items():
            examples = ", ".join(cell_name(place) + cells[place] for place in places[:3])
            yield shorten(name), len(places), examples + (", …" if len(places) > 3 else "")

    for name, count, examples in by_column(dict.fromkeys(sheet.xml.formulas_with_no_value(), "")):
        yield (
            f"column `{name}`: {plural(count, 'formula')} with no stored value, read as missing ({examples}). "
            "To store the values, open the workbook in a spreadsheet program and save it"
        )
    for name, count, examples in by_column({place: f" is {it}" for place, it in sheet.xml.errors().items()}):
        yield f"column `{name}`: {plural(count, 'cell')} with an error in place of a value ({examples})"
