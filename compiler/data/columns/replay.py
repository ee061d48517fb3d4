"""Reads new rows as the training table was read."""

from collections.abc import Callable, Iterable

from ...common.wording import shorten
from ...plan import ColumnType
from ..table import Table
from .categories import CategoryReading
from .cells import Cells, Column, Convention, Readings
from .dates import ORDERS
from .marks import first_with_lone_mark
from .numbers import NumberReading
from .problems import doubt_error

_MARKS = {".": "a decimal point", ",": "a decimal comma"}


class Replay:
    """Of one source, a batch at a time.

    The stored readings apply. Only if some column cannot be read so, and exactly one other convention reads all the
    columns, is the source read by that one.
    """

    def __init__(self, readings: Readings, earlier: Callable[[], Iterable[Table]] = tuple) -> None:
        """`earlier` gives the batches before the latest again. They must mean the same in a new convention."""
        self.notes: list[str] = []
        self._readings, self._earlier = readings, earlier
        self._convention = Convention()

    def cells(self, table: Table) -> Cells:
        cells = Cells(table, self._readings, self._convention)
        if not (table.reading.decimal or self._convention.decimal):
            others = {self._convention._replace(decimal=mark): said for mark, said in _MARKS.items()}  # type: ignore[arg-type]
            cells = self._settled(cells, "number", others)
        if not (table.reading.date_format or self._convention.order):
            others = {self._convention._replace(order=order): f"the {order}" for order in ORDERS}
            cells = self._settled(cells, "date", others)
        return cells

    def _settled(self, cells: Cells, kind: ColumnType, others: dict[Convention, str]) -> Cells:
        table = cells.table
        columns = [
            (name, reading.kind)
            for name, readings in self._readings.items()
            for reading in readings
            if name in table.columns
            and ((reading.values or reading) if isinstance(reading, CategoryReading) else reading).kind == kind
        ]
        unread = next(((it[0], row) for it in columns if (row := _first_unread(cells, it)) is not None), None)
        if unread is None:
            return cells
        tried = {convention: Cells(table, self._readings, convention) for convention in others}
        able = [convention for convention, it in tried.items() if not any(it.read(*each).strays for each in columns)]
        if not able:
            return cells
        if not all(_agree(tried[able[0]], tried[other], columns) for other in able[1:]):
            raise doubt_error(table, unread[0], kind, unread[1])
        if len(able) > 1:
            return tried[able[0]]
        for batch in self._earlier():
            before, after = (Cells(batch, self._readings, it) for it in (self._convention, able[0]))
            if not _agree(before, after, columns):
                return cells
        self._convention, cell = able[0], shorten(str(table.columns[unread[0]][unread[1]]))
        self.notes.append(
            f"the {kind}s are read with {others[able[0]]}, as `{cell}` in column `{shorten(unread[0])}` needs. "
            "The training table did not write them so"
        )
        return tried[able[0]]


def _first_unread(cells: Cells, column: Column) -> int | None:
    """Where training showed no mark, 50.000 in a file with semicolons may well be fifty thousand."""
    if strays := cells.read(*column).strays:
        return strays[0]
    reading, raw = cells.reading(*column), cells.column(column[0])
    if isinstance(reading, NumberReading) and not reading.decimal and cells.table.separator == ";":
        return first_with_lone_mark(raw, ".,")
    return None


def _agree(first: Cells, second: Cells, columns: list[Column]) -> bool:
    return all(first.read(*column).values.equals(second.read(*column).values) for column in columns)
