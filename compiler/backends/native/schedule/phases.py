"""Shares each kernel among the parts of a step, and sorts the shares into phases.

Within a phase no part touches memory that another one writes, so the parts can run in any order, or all at once.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..primitives import Graph, Node
from ..sharing import shares
from .fusion import Kernel
from .routines import Access, Box, Outline, Routine
from .touches import Touch, touch_of

_WORTH_SHARING = 3_000
"""In vector operations. Each part computes a smaller kernel for itself, which saves waiting for the others."""


class Task(NamedTuple):
    routine: Routine
    accesses: list[Access]
    box: Box


class Schedule(NamedTuple):
    phases: list[list[list[Task]]]
    """For each phase and each part, its tasks in order."""
    shared: set[Node]
    """The results that pass between parts. Each part keeps all others in memory of its own."""


def arrange(kernels: Sequence[Kernel], graph: Graph) -> Schedule:
    scheduler = _Scheduler(graph)
    for kernel in kernels:
        scheduler.place(Outline(kernel))
    return Schedule(scheduler.phases, scheduler.shared)


class _Scheduler:
    def __init__(self, graph: Graph) -> None:
        self.phases: list[list[list[Task]]] = []
        self.shared: set[Node] = set()
        self._repeated: set[Node] = set()
        self._graph, self._parts = graph, graph.sharing.parts
        self._by_batch = graph.sharing.by == "batch"
        self._touches: dict[Node, list[tuple[int, Touch]]] = defaultdict(list)
        self._written_in: dict[Node, int] = {}

    def place(self, outline: Outline) -> None:
        """In the first phase in which all that it needs is done."""
        boxes = self._boxes(outline)
        phase = max((self._phase_after(access) for access in outline.accesses), default=0)
        for earlier, node in self._clashes(outline, boxes):
            phase = max(phase, earlier + 1)
            self.shared.add(node)
        while len(self.phases) <= phase:
            self.phases.append([[] for _ in range(self._parts)])
        for part, box in boxes.items():
            self.phases[phase][part].append(Task(outline.routine(box, self._graph.lanes), outline.accesses, box))
        for node, touch in self._shared_touches(outline, boxes):
            self._touches[node].append((phase, touch))
        self._written_in |= {access.node: phase for access in outline.accesses if access.written}

    def _phase_after(self, access: Access) -> int:
        if access.written:
            return max((phase for phase, _ in self._touches[access.node]), default=0)
        return self._written_in.get(access.node.base, 0)

    def _shared_touches(self, outline: Outline, boxes: dict[int, Box]) -> Iterator[tuple[Node, Touch]]:
        for access in outline.accesses:
            if self._parts > 1 and access.node.base not in self._repeated:
                yield from ((access.node.base, touch_of(part, access, box)) for part, box in boxes.items())

    def _clashes(self, outline: Outline, boxes: dict[int, Box]) -> Iterator[tuple[int, Node]]:
        """The phase of each earlier task that these would have to wait for, and the memory that they would wait on."""
        for node, touch in self._shared_touches(outline, boxes):
            if touch.written or node in self._written_in:
                yield from ((phase, node) for phase, earlier in self._touches[node] if touch.clashes(earlier))

    def _boxes(self, outline: Outline) -> dict[int, Box]:
        kernel = outline.kernel
        whole = (range(kernel.shape[0]), range(kernel.shape[1]))
        owner = kernel.main.owner if kernel.main else None
        if self._parts == 1 or owner is not None:
            return {owner or 0: whole}
        splits = [it for axis in self._axes(kernel) if len(it := self._split(kernel, axis)) > 1]
        if splits and not self._is_cheaper_again(kernel):
            has_shared_input = any(node in self._written_in for node, _ in self._shared_touches(outline, {0: whole}))
            for split in splits if has_shared_input else ():
                if next(self._clashes(outline, split), None) is None:
                    return split
            if self._is_worth_splitting(kernel):
                return splits[0]
        if kernel.op == "emit" or kernel.stores:
            return {0: whole}
        self._repeated.update(kernel.results)
        return dict.fromkeys(range(self._parts), whole)

    def _is_worth_splitting(self, kernel: Kernel) -> bool:
        graph = self._graph
        is_suited = graph.batch in kernel.shape if self._by_batch else kernel.shape[0] >= self._parts * graph.lanes
        return is_suited or _work(kernel, graph.lanes) >= _WORTH_SHARING

    def _is_cheaper_again(self, kernel: Kernel) -> bool:
        """Parts that share the units each need the whole of a layer's input, and of the few units that a loss takes."""
        is_of_a_batch = kernel.shape[0] > 1 and kernel.shape[1] == self._graph.batch and not kernel.stores
        is_narrow = is_of_a_batch and not self._is_worth_splitting(kernel)
        return not self._by_batch and (is_narrow or kernel.op in ("fetch", "densify", "transpose"))

    def _axes(self, kernel: Kernel) -> list[int]:
        """Those that it can be split along, the better one first."""
        if kernel.main and kernel.op == "reduce":
            return [1 - kernel.main.detail.axis]
        if kernel.op in ("fetch", "densify", "emit"):
            return [0]
        if kernel.op in ("stack", "block_product"):
            return [1]
        if kernel.op == "block_dots":
            return []
        return [1, 0] if self._by_batch and kernel.shape[1] == self._graph.batch else [0, 1]

    def _split(self, kernel: Kernel, axis: int) -> dict[int, Box]:
        lanes = self._graph.lanes
        along_batch = self._by_batch and kernel.shape[axis] == self._graph.batch
        grain = lanes if axis == 1 or along_batch or kernel.op == "transpose" else 4 if kernel.op == "random" else 1
        whole = (range(kernel.shape[0]), range(kernel.shape[1]))
        stretches = enumerate(shares(kernel.shape[axis], self._parts, lanes, grain))
        return {part: (it, whole[1]) if axis == 0 else (whole[0], it) for part, it in stretches if it}


def _work(kernel: Kernel, lanes: int) -> int:
    (rows, columns), main = kernel.shape, kernel.main
    each = 2 + len(kernel.body)
    if main and main.op == "product":
        each += main.inputs[1].shape[0]
    elif main and main.op == "block_product":
        each += main.inputs[1].shape[0] // main.detail.how_many
    elif kernel.op in ("random", "take", "spread"):
        each += 30
    return rows * -(-columns // lanes) * each
