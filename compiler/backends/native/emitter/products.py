"""The matrix product, a tile of registers at a time. Its element-wise steps take each tile while it is at hand."""

from collections.abc import Iterator
from contextlib import contextmanager
from math import gcd
from typing import NamedTuple

from .code import Index, Matrix
from .frame import Frame
from .values import Value

_MOST_VECTORS = 6
_MOST_ROWS = 14
_LATENCY = 8
"""So many multiplications must be under way at once to keep a core busy."""
_LINE_FLOATS = 16
_CACHED_FLOATS = 1 << 15
_MOST_UNROLLED_STEPS = 8


class Tile(NamedTuple):
    rows: int
    vectors: int


def choose_tile(rows: int, vectors: int, registers: int, evenly: bool) -> Tile:
    """The one that covers the result in the least time. Besides its sums it holds a row of the right, and a value.

    The weights were measured: tall tiles of about 16 sums are the fastest. `evenly` asks for pairs of vectors.
    """

    def time(tile: Tile) -> float:
        sums = tile.rows * tile.vectors
        each = (max(sums, _LATENCY) + 0.1 * tile.rows + 0.5 * tile.vectors + 0.5) * (1.03 if sums > 16 else 1)
        return -(-rows // tile.rows) * -(-vectors // tile.vectors) * each

    step = 2 if evenly and vectors % 2 == 0 else 1
    fitting = [
        Tile(height, width)
        for width in range(step, min(vectors, _MOST_VECTORS) + 1, step)
        for height in range(1, min(rows, _MOST_ROWS, (registers - 1 - width) // width) + 1)
    ]
    return min(fitting, key=time)


class Factors(NamedTuple):
    left: Matrix
    right: Matrix
    left_transposed: bool
    depth: int


def product(frame: Frame) -> None:
    left, right, *_ = frame.operands
    multiply(frame, Factors(left, right, frame.routine.detail, right.shape[0]), 0, frame.rows)


def multiply(frame: Frame, factors: Factors, top: Index, rows: int) -> None:
    """The product makes so many of the routine's rows, from `top` on."""
    lanes = frame.lanes
    vectors = -(-frame.width // lanes)
    tile = choose_tile(rows, vectors, frame.target.registers, evenly=frame.has_functions)
    with (
        _tiles(frame, vectors * lanes, tile.vectors * lanes) as (column, old_columns),
        _tiles(frame, rows, tile.rows) as (own_row, old_rows),
    ):
        row = own_row + top if top else own_row
        _prefetch(frame, tile, row, column)
        sums = _sums(frame, factors, tile, own_row, column)
        places = [(down, across * lanes) for down in range(tile.rows) for across in range(tile.vectors)]
        is_short = len(frame.routine.steps) <= _MOST_UNROLLED_STEPS and not frame.has_functions
        if is_short and old_rows == old_columns == 0:
            for (down, across), total in zip(places, sums, strict=True):
                frame.compute(row + down, column + across, lanes, total)
            return
        spilled = frame.scratch((tile.rows, tile.vectors * lanes))
        for place, total in zip(places, sums, strict=True):
            spilled.at(*place).store(total)
        wide = frame.lanes_at_once(gcd(vectors, tile.vectors))
        with frame.loop(old_rows, tile.rows) as i, frame.loop(old_columns, tile.vectors * lanes, wide) as j:
            frame.compute(row + i, column + j, wide, spilled.at(i, j).load(wide))


@contextmanager
def _tiles(frame: Frame, length: int, size: int) -> Iterator[tuple[Value, Index]]:
    """Where each starts, and how much of it is already done: the last one overlaps the one before."""
    with frame.loop(0, length, size) as wanted:
        start = wanted.unless(wanted > length - size, length - size) if length % size else wanted
        yield start, wanted - start if length % size else 0


def _sums(frame: Frame, of: Factors, tile: Tile, row: Value, column: Value) -> list[Value]:
    (left, right, left_transposed, _), lanes = of, frame.lanes
    left, right = left.at(0, row) if left_transposed else left.at(row), right.at(0, column)
    sums = [[frame.local(frame.constant(0, "float32", lanes)) for _ in range(tile.vectors)] for _ in range(tile.rows)]
    with frame.loop(0, of.depth) as depth:
        factors, across = left.at(depth) if left_transposed else left.at(0, depth), right.at(depth)
        vectors = [across.at(0, lanes * at).load(lanes) for at in range(tile.vectors)]
        for down, totals in enumerate(sums):
            factor = (factors.at(0, down) if left_transposed else factors.at(down)).load().splat(lanes)
            for total, vector in zip(totals, vectors, strict=True):
                total.set(factor * vector + total.get())
    return [total.get() for totals in sums for total in totals]


def _prefetch(frame: Frame, tile: Tile, row: Value, column: Value) -> None:
    """What the steps will read of a large matrix can arrive while the sums are made."""
    large: list[Matrix] = frame.streamed() if frame.rows * frame.width > _CACHED_FLOATS else []
    if large:
        with frame.loop(0, tile.rows) as down:
            for start in (it.at(row + down, column) for it in large):
                for across in range(0, tile.vectors * frame.lanes, _LINE_FLOATS):
                    start.at(0, across).prefetch(2)
