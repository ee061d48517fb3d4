"""The errors for cells that a reading cannot read, or could read in two ways."""

import json
import re
from collections.abc import Sequence

from ...common.diagnostics import MlpError
from ...common.wording import either, listing, plural, shorten
from ...plan import ColumnType
from ..table import Table
from .dates import DateReading
from .deciding import AnyReading
from .lists import TagReading, VectorReading, as_lists
from .numbers import NumberReading
from .raw import RawColumn

_DECIMAL_HINT = 'say which mark is decimal: decimal = "," or "." in data { }, or --set data.decimal=,'
_DATE_PARTS = re.compile(r"\d\d?([-/.])\d\d?[-/.](\d+)( \d\d?:\d\d(:\d\d)?)?")


def doubt_error(table: Table, name: str, kind: ColumnType, row: int) -> MlpError:
    if kind == "date":
        problem = "could be read in more than one order of day, month and year"
        return table.cell_error("ambiguous-date", row, name, problem, _date_hint(table.columns[name][row]))
    problem = "could have a decimal mark or a thousands mark"
    return table.cell_error("ambiguous-number", row, name, problem, _DECIMAL_HINT)


def stray_error(table: Table, name: str, reading: AnyReading, rows: Sequence[int]) -> MlpError:
    row = rows[0]
    match reading:
        case NumberReading():
            return _number_error(table, name, reading, rows)
        case DateReading():
            read_as = [f"this column is read as {reading.order}"] if reading.order else []
            return table.cell_error(
                "bad-date", row, name, "is not a date", *read_as, _date_hint(table.columns[name][row])
            )
        case VectorReading():
            found = as_lists(RawColumn(table.columns[name][row : row + 1])).list.len()[0]
            problem = f"has {plural(found, 'value')}" if found is not None else "is no list of numbers"
            return table.cell_error(
                "column-type", row, name, f"{problem}, and the column's rows have {reading.width:,}"
            )
        case _:
            tags = [f"its tags are {listing(map(shorten, reading.tags))}"] if isinstance(reading, TagReading) else []
            return table.cell_error("unknown-label", row, name, "has a tag that the model lacks", *tags)


def _date_hint(cell: object) -> str:
    """With formats that fit the cell, where it has the usual three numbers."""
    parts = _DATE_PARTS.fullmatch(str(cell).strip())
    orders = ["dmy", "mdy", "ymd"] if parts and len(parts[2]) == 2 else ["dmY", "mdY"]
    clock = "" if not parts or not parts[3] else " %H:%M:%S" if parts[4] else " %H:%M"
    formats = ((parts[1] if parts else "/").join(f"%{it}" for it in order) + clock for order in orders)
    return f"say how dates are written: date_format = {either(map(json.dumps, formats))} in data {{ }}"


def _number_error(table: Table, name: str, reading: NumberReading, rows: Sequence[int]) -> MlpError:
    cells, row = table.columns[name], rows[0]
    if cells.dtype.is_temporal():
        return table.cell_error("bad-number", row, name, "is a date, not a number")
    cell = str(cells[row])
    hints = [f"{plural(len(rows), 'cell')} of this column are not numbers"] if len(rows) > 1 else []
    hints += [f"the column is read as: {reading.describe()}"] if reading.describe() else []
    hints += [f'correct the cell, or count it as missing: missing = ["{shorten(cell)}"] in data {{ }}']
    if len(rows) > 1 and cell.replace(",", "").replace(".", "").strip(" +-").isdigit():
        hints.append(_DECIMAL_HINT)
    if row == 0 and len(rows) == 1 < len(cells):
        hints.append("if this row holds units or notes, remove it")
    wanted = "a time of day" if reading.form == "time of day" else "a duration" if reading.form else "a number"
    return table.cell_error("bad-number", row, name, f"is not {wanted}", *hints)
