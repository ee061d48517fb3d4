"""The loops that follow indices: to the rows of a batch, and to the rows of a table."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..calling import COLUMNS, ENTRIES, PICKS, PICKS_AHEAD, ROWS, STARTS, VALUES
from .code import Matrix
from .frame import Frame
from .values import Value

_MOST_SUMS = 8


def fetch(frame: Frame) -> None:
    record, (batch, width) = frame.operands[0], frame.routine.whole
    values, count = frame.memory(record[VALUES], frame.routine.steps[0].dtype, stride=width), record[ROWS]
    picks = frame.memory(record[PICKS]).at(frame.step * batch + frame.top)
    with frame.loop(0, frame.rows) as row:
        source, coming = values.at(frame.checked(picks[row], count)), values.at(picks[row + PICKS_AHEAD])
        coming.at(0, width - 1).prefetch(2)
        for column, valid in frame.columns(width, frame.lanes, exact=True):
            coming.at(0, column).prefetch(2)
            frame.compute(row, column, frame.lanes, source.at(0, column).load(frame.lanes, valid))


def take(frame: Frame) -> None:
    _, table, result = frame.operands
    lanes, vectors = frame.lanes, -(-frame.width // frame.lanes)
    group = max(size for size in range(1, _MOST_SUMS + 1) if vectors % size == 0)
    with frame.loop(0, frame.rows) as row, frame.loop(0, frame.width, group * lanes) as column:
        sums = [frame.local(frame.constant(0, "float32", lanes)) for _ in range(group)]
        with _entries(frame, frame.top + row, frame.routine.whole[0], table.shape[0]) as (place, value):
            picked, factor = table.at(place, column), value.splat(lanes)
            for at, total in enumerate(sums):
                total.set(factor * picked.at(0, at * lanes).load(lanes) + total.get())
        for at, total in enumerate(sums):
            result.at(row, column + at * lanes).store(total.get())


def spread(frame: Frame) -> None:
    _, source, table = frame.operands
    batch, lanes, (table_rows, _) = source.shape[0], frame.lanes, frame.routine.whole
    _clear(frame, table)
    with frame.loop(0, batch) as row, _entries(frame, row, batch, table_rows) as (place, value):
        place, factor = place - frame.top, value.splat(lanes)
        with frame.when((place >= 0) & (place < frame.rows)), frame.loop(0, frame.width, lanes) as column:
            total = table.at(place, column)
            total.store(factor * source.at(row, column).load(lanes) + total.load(lanes))


def densify(frame: Frame) -> None:
    result = frame.operands[1]
    _clear(frame, result)
    with frame.loop(0, frame.rows) as row, _entries(frame, frame.top + row, *frame.routine.whole) as (place, value):
        result.at(row, place).store(value)


def _clear(frame: Frame, matrix: Matrix) -> None:
    with frame.loop(0, frame.rows) as row, frame.loop(0, frame.width, frame.lanes) as column:
        matrix.at(row, column).store(frame.constant(0, "float32", frame.lanes))


@contextmanager
def _entries(frame: Frame, row: Value, batch: int, width: int) -> Iterator[tuple[Value, Value]]:
    """Each place and value in a row of the first operand: a sparse source, or one index for each row."""
    record = frame.operands[0]
    if frame.routine.detail == "indices":
        yield frame.checked(record[row], width), frame.constant(1, "float32")
        return
    starts, picks = frame.memory(record[STARTS]), frame.memory(record[PICKS]).at(frame.step * batch + row)
    places, values = frame.memory(record[COLUMNS], "int32"), frame.memory(record[VALUES], "float32")
    picked = frame.checked(picks[0], record[ROWS])
    first, end = (frame.checked(starts[picked + at], record[ENTRIES] + 1) for at in (0, 1))
    following = starts[frame.checked(picks[1], record[ROWS])] - first
    with frame.loop(first, end) as entry:
        places.at(entry + following).prefetch(1)
        values.at(entry + following).prefetch(1)
        yield frame.checked(places[entry], width), values[entry]
