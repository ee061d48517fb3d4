"""Many small products of one shape in one loop, so that the code does not grow with their number."""

from ..primitives import lanes_for
from .code import Matrix
from .frame import Frame
from .products import Factors, multiply
from .values import Value

_MOST_SUMS = 8
_MOST_LEFT_ROWS = 4


def block_product(frame: Frame) -> None:
    (count, flipped), (left, right, *_) = frame.routine.detail, frame.operands
    rows, depth = frame.rows // count, right.shape[0] // count
    # A result that takes few products is limited by memory, which is fastest when it is written row by row.
    tall = 1 if depth < rows and frame.has_functions else rows
    with frame.loop(0, count) as block, frame.loop(0, rows, tall) as row:
        own = left.at(0, block * (left.shape[1] // count))
        factors = Factors(own.at(0, row) if flipped else own.at(row), right.at(block * depth), flipped, depth)
        multiply(frame, factors, block * rows + row, tall)


def block_dots(frame: Frame) -> None:
    """The vectors run along the depth, so neither matrix has to be transposed."""
    left, right, result = frame.operands
    width = frame.width // frame.routine.detail
    tall = _largest_divisor(frame.rows, _MOST_SUMS if width == 1 else _MOST_LEFT_ROWS)
    wide = _largest_divisor(width, _MOST_SUMS // tall)
    with (
        frame.loop(0, frame.routine.detail) as block,
        frame.loop(0, width, wide) as across,
        frame.loop(0, frame.rows, tall) as row,
    ):
        column = block * width + across
        places = [(i, j) for i in range(tall) for j in range(wide)]
        sums = _dots(frame, left.at(block * frame.rows + row), right.at(column), places)
        for place, total in zip(places, sums, strict=True):
            result.at(row, column).at(*place).store(total.folded(Value.__add__))


def _dots(frame: Frame, left: Matrix, right: Matrix, pairs: list[tuple[int, int]]) -> list[Value]:
    """For each pair of rows, a vector whose lanes add up to their dot product."""
    depth = left.shape[1]
    lanes = lanes_for(depth, frame.target.lanes)
    sums = [frame.local(frame.constant(0, "float32", lanes)) for _ in pairs]
    for column, count in frame.columns(depth, lanes, exact=True):
        lefts, rights = (
            {row: matrix.at(0, column).at(row).load(lanes, count) for row in dict.fromkeys(rows)}
            for matrix, rows in zip((left, right), zip(*pairs, strict=True), strict=True)
        )
        for (i, j), total in zip(pairs, sums, strict=True):
            total.set(lefts[i] * rights[j] + total.get())
    return [total.get() for total in sums]


def _largest_divisor(number: int, most: int) -> int:
    return max(it for it in range(1, most + 1) if number % it == 0)
