"""Element-wise loops, reductions, and the loops that only move values."""

from ..calling import VALUES
from ..primitives import lanes_for
from .code import Matrix
from .frame import Frame
from .values import Value


def pointwise(frame: Frame) -> None:
    lanes = frame.lanes_at_once(-(-frame.width // frame.lanes))
    with frame.loop(0, frame.rows) as row, frame.loop(0, frame.width, lanes) as column:
        frame.compute(row, column, lanes)


def reduce(frame: Frame) -> None:
    (how, axis), lanes, result = frame.routine.detail, frame.lanes, frame.operands[-1]
    join, nothing = (Value.__add__, 0.0) if how == "add" else (Value.maximum, float("-inf"))
    start = frame.constant(nothing, "float32", lanes)
    if axis == 0:
        with frame.loop(0, frame.width, lanes) as column:
            total = frame.local(start)
            with frame.loop(0, frame.rows) as row:
                total.set(join(total.get(), frame.compute(row, column, lanes)))
            result.at(0, column).store(total.get())
        return
    with frame.loop(0, frame.rows) as row:
        total = frame.local(start)
        for column, count in frame.columns(frame.width, lanes, exact=True):
            total.set(
                join(total.get(), frame.compute(row, column, lanes).where(frame.first_lanes(count, lanes), start))
            )
        result.at(row).store(total.get().folded(join))


def transpose(frame: Frame) -> None:
    source, result = frame.operands
    height = lanes_for(frame.routine.whole[0], frame.target.lanes)
    with frame.loop(0, frame.rows, height) as row, frame.loop(0, frame.width, frame.lanes) as column:
        block, corner = source.at(column, row), result.at(row, column)
        for down, vector in enumerate(_transposed(frame, [block.at(at).load(height) for at in range(frame.lanes)])):
            corner.at(down).store(vector)


def _transposed(frame: Frame, vectors: list[Value]) -> list[Value]:
    """Riffling the two halves of a block, once for each halving of its rows, transposes it."""
    lanes = len(vectors)
    riffles = lanes.bit_length() - 1
    while vectors[0].lanes < lanes:
        vectors, riffles = _riffled(vectors, 2 * vectors[0].lanes), riffles - 1
    # As a loop, since LLVM takes long to search a chain of shuffles for shortcuts.
    block = list(map(frame.local, vectors))
    with frame.loop(0, riffles):
        for local, vector in zip(block, _riffled([it.get() for it in block], vectors[0].lanes), strict=False):
            local.set(vector)
    vectors = [it.get() for it in block]
    if vectors[0].lanes == lanes:
        return vectors
    return [it.shuffled(range(start, start + lanes)) for it in vectors for start in range(0, it.lanes, lanes)]


def _riffled(vectors: list[Value], lanes: int) -> list[Value]:
    width, half = vectors[0].lanes, len(vectors) // 2
    places = [at // 2 + at % 2 * width for at in range(2 * width)]
    pieces = [places[start : start + lanes] for start in range(0, len(places), lanes)]
    return [vectors[at].shuffled(piece, vectors[at + half]) for at in range(half) for piece in pieces]


def stack(frame: Frame) -> None:
    *sources, result = frame.operands
    for source in sources:
        _copy(frame, source, result, exact=False)
        result = result.at(source.shape[0])


def pack(frame: Frame) -> None:
    _copy(frame, frame.operands[0], frame.operands[1], exact=True)


def emit(frame: Frame) -> None:
    record, source = frame.operands
    rows, width = frame.routine.whole
    _copy(frame, source, frame.memory(record[VALUES], source.dtype, stride=width).at(frame.step * rows + frame.top))


def _copy(frame: Frame, source: Matrix, result: Matrix, exact: bool = True) -> None:
    with frame.loop(0, source.shape[0]) as row:
        for column, count in frame.columns(frame.width, frame.lanes, exact):
            result.at(row, column).store(source.at(row, column).load(frame.lanes), count)
