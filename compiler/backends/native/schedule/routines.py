"""A kernel's work on one box of its shape, in a form that names no memory. Equal routines share their code."""

from typing import Any, NamedTuple

from ..primitives import Extent, Node, lanes_for
from .fusion import HEADS, Kernel

Box = tuple[range, range]


class Access(NamedTuple):
    """Memory that a kernel uses. Each of its axes follows one of the kernel's axes, or is used whole."""

    node: Node
    axes: tuple[int | None, int | None]
    written: bool = False

    def box(self, of_kernel: Box) -> Box:
        rows, columns = (
            range(length) if axis is None else of_kernel[axis]
            for axis, length in zip(self.axes, self.node.shape, strict=True)
        )
        return rows, columns

    def offset(self, of_kernel: Box) -> int:
        rows, columns = self.box(of_kernel)
        return self.node.offset + rows.start * self.node.stride + columns.start


class Operand(NamedTuple):
    shape: Extent
    stride: int
    dtype: str


class Step(NamedTuple):
    """`head` is the main primitive's vector. `load` and `write` have an operand's position as their detail."""

    op: str
    inputs: tuple[int, ...]
    dtype: str
    detail: Any = None


class Routine(NamedTuple):
    """Its operands are the main primitive's inputs, then those of the steps, and last the main primitive's result."""

    loops: str
    detail: Any
    shape: Extent
    whole: Extent
    """The kernel's shape, of which this routine may do only a part."""
    lanes: int
    operands: tuple[Operand, ...]
    steps: tuple[Step, ...]


class Outline:
    """What a kernel reads, computes and writes."""

    def __init__(self, kernel: Kernel) -> None:
        self.kernel, main = kernel, kernel.main
        self.accesses = _main_accesses(main) if main else []
        self._steps: list[Step] = []
        self._places: dict[Node, int] = {}
        is_head = kernel.op in HEADS
        if main and is_head:
            self._add(main, Step("head", (), main.dtype))
        for node in kernel.body:
            op = "copy" if node.op in ("broadcast", "store") else node.op
            self._add(node, Step(op, tuple(map(self._place, node.inputs)), node.dtype))
        if main and main.op == "reduce":
            self._place(main.inputs[0])
        for node in kernel.results:
            if node is not main or is_head:
                self._steps.append(Step("write", (self._places[node],), node.dtype, len(self.accesses)))
            self.accesses.append(_alike(node.detail if node.op == "store" else node, written=True))

    def _add(self, node: Node, step: Step) -> None:
        self._places[node] = len(self._steps)
        self._steps.append(step)

    def _place(self, node: Node) -> int:
        if node in self._places:
            return self._places[node]
        if node.op == "constant":
            self._add(node, Step("constant", (), node.dtype, repr(node.detail)))
        else:
            self._add(node, Step("load", (), node.dtype, len(self.accesses)))
            self.accesses.append(_alike(node))
        return self._places[node]

    def routine(self, box: Box, lanes: int) -> Routine:
        main, whole = self.kernel.main, self.kernel.shape
        operands = [Operand(_extent(it.box(box)), it.node.stride, it.node.dtype) for it in self.accesses]
        detail, lanes = main.detail if main else None, lanes_for(whole[1], lanes)
        return Routine(self.kernel.op, detail, _extent(box), whole, lanes, tuple(operands), tuple(self._steps))


def _extent(box: Box) -> Extent:
    return len(box[0]), len(box[1])


def _alike(node: Node, written: bool = False) -> Access:
    """At the kernel's own place, but for an axis that is broadcast or reduced."""
    return Access(node, (0 if node.shape[0] > 1 else None, 1 if node.shape[1] > 1 else None), written)


def _main_accesses(main: Node) -> list[Access]:
    whole, by_column = (None, None), (None, 1)
    axes: list[tuple[int | None, int | None]]
    match main.op:
        case "product":
            axes = [(None, 0) if main.detail else (0, None), by_column]
        case "transpose":
            axes = [(1, 0)]
        case "pack":
            axes = [(0, 1)]
        case "emit":
            axes = [whole, (0, 1)]
        case "stack":
            axes = [by_column] * len(main.inputs)
        case "take" | "spread" | "block_product":
            axes = [whole, by_column]
        case "block_dots":
            axes = [whole, whole]
        case "reduce":
            return []
        case _:
            axes = [whole]
    return [Access(*pair) for pair in zip(main.inputs, axes, strict=True)]
