"""The reader for xlsx workbooks."""

from collections.abc import Iterator
from pathlib import Path

import fastexcel
import polars as pl

from ...diagnostics import failure
from ...plan import Reading
from ...wording import listing, shorten
from ..table import Table
from .layout import SAMPLE_RECORDS, Expected, find_layout
from .text_files import read_bytes


def read_workbook(path: Path, reading: Reading, expected: Expected) -> Iterator[Table]:
    try:
        book = fastexcel.read_excel(read_bytes(path))
        sheet = _sheet(book, reading, path)
        text, numbers, truths = (
            book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=kind).to_polars()
            for kind in ("string", "float", "boolean")
        )
    except fastexcel.FastExcelError as error:
        raise failure("bad-file", path, "this is not a whole xlsx workbook") from error
    sample = text.head(SAMPLE_RECORDS + (reading.header_row or 0)).fill_null("").rows()
    layout = find_layout(sample, reading, path, expected)
    columns = {
        position: _exact(text.to_series(position), numbers.to_series(position))[layout.start :]
        for position in layout.names
    }
    table = layout.table(columns, path, reading, layout.start + 1)
    for position, name in layout.names.items():
        # The reader parses text cells as floats too, but gives a truth value only to numbers and to true and false.
        is_number = truths.to_series(position).is_not_null() & ~text.to_series(position).is_in(["true", "false"])
        stored = numbers.to_series(position).set(~is_number.fill_null(False), None)[layout.start :]
        if stored.count():
            table.stored_numbers[name] = stored
    yield table


def _sheet(book: fastexcel.ExcelReader, reading: Reading, path: Path) -> int:
    """With no setting, the first visible sheet that holds anything."""
    names = [name.casefold() for name in book.sheet_names]
    if reading.sheet is None:
        sheets = (book.load_sheet(index, header_row=None, dtypes="string") for index in range(len(names)))
        return next((index for index, it in enumerate(sheets) if it.height and it.visible == "visible"), 0)
    if str(reading.sheet).casefold() in names:
        return names.index(str(reading.sheet).casefold())
    if isinstance(reading.sheet, int) and reading.sheet <= len(names):
        return reading.sheet - 1
    message = f"the workbook has no sheet `{shorten(str(reading.sheet))}`"
    raise failure("bad-file", path, message, f"its sheets are {listing(map(shorten, book.sheet_names))}")


def _exact(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """The reader rounds numbers when it gives them as text."""
    rounded = (text.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    return numbers.cast(pl.String).zip_with(rounded, text)
