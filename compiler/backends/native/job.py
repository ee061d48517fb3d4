"""A program that is linked to memory, and ready to run on rows."""

import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ...data.matrices import Array
from . import calling, memory
from .emitter.library import driver
from .primitives import Key, Node
from .program import Program
from .schedule.phases import Task

_SLEEP_SECONDS = 5e-5


class Source(NamedTuple):
    """Rows for a program to read, or room for its results. The arrays are contiguous."""

    values: Array
    picks: Array | None = None
    """Those of every step, and `PICKS_AHEAD` more."""
    starts: Array | None = None
    columns: Array | None = None

    def words(self) -> list[int]:
        values, picks, starts, columns = (0 if it is None else it.ctypes.data for it in self)
        rows = len(self.values) if self.starts is None else len(self.starts) - 1
        return [values, picks, rows, starts, columns, len(self.values)]


class Job:
    def __init__(self, program: Program, variables: Sequence[Array], dials: Sequence[float]) -> None:
        """`variables` is the memory of each."""
        self.program, self._drive = program, driver(program.target)
        self.parts, self._phases = len(program.schedule.phases[0]), len(program.schedule.phases)
        self._memory = self._memory_by_part(variables)
        self._buffers = {
            node.detail: memory.matrix_in(block, node.shape, node.stride, node.dtype)
            for node, block in self._memory[0].items()
            if node.op == "buffer"
        }
        self.fill({Key("literal", number): it for number, it in enumerate(program.literals)})
        self.fill({Key("dial", number): np.array(it) for number, it in enumerate(dials)})
        self._sources: Mapping[Key, Source] = {}
        self._calls = [
            np.array([*(word for task in tasks for word in self._call(task, part)), 0], np.int64)
            for phase in program.schedule.phases
            for part, tasks in enumerate(phase)
        ]
        self._table = np.array([it.ctypes.data for it in self._calls], np.int64)
        sizes = [8 * calling.JOB_WORDS, 8 * calling.COUNTER_WORDS * self.parts]
        self._record, self._counters = (it.view(np.int64) for it in memory.allocate(sizes))
        self._record[:] = self.parts, self._phases, self._table.ctypes.data, self._counters.ctypes.data, 0
        self._address = self._record.ctypes.data

    def _memory_by_part(self, variables: Sequence[Array]) -> list[dict[Node, Array]]:
        sizes, homes = self.program.sizes, self.program.homes
        common = {it: variables[it.detail.number] for it in sizes if it.op == "buffer" and it.detail.role == "variable"}
        assert all(len(block) >= sizes[node] for node, block in common.items())
        wanted = [[it for it in sizes if it not in common and not any(it in own for own in homes)]]
        wanted += [list(dict.fromkeys(own.values())) for own in homes]
        blocks = iter(memory.allocate([sizes[node] for nodes in wanted for node in nodes]))
        shared, *by_part = ({node: next(blocks) for node in nodes} for nodes in wanted)
        return [
            common | shared | {node: own_blocks[home] for node, home in own.items()}
            for own, own_blocks in zip(homes, by_part, strict=True)
        ]

    def _call(self, task: Task, part: int) -> list[int]:
        operands = [
            self._memory[part][it.node.base].ctypes.data + it.offset(task.box) * np.dtype(it.node.dtype).itemsize
            for it in task.accesses
        ]
        top, left = (stretch.start for stretch in task.box)
        return [self.program.code[task.routine].address, calling.OPERANDS + len(operands), top, left, *operands]

    def fill(self, values: Mapping[Key, Array]) -> None:
        """A buffer that the program has no use for is passed over."""
        for key in values.keys() & self._buffers.keys():
            self._buffers[key][...] = values[key]

    def start(self, sources: Mapping[Key, Source]) -> None:
        """No thread may be in `work`."""
        self._sources = sources
        self.fill({key: np.array(source.words()) for key, source in sources.items()})
        self._counters[:] = self._record[calling.FAULT] = 0

    def work(self, steps: range, thread: int = 0) -> None:
        """Returns when those steps are done, by this thread or by others. They follow on from the last ones."""
        turn, end = steps.start * self._phases, steps.stop * self._phases
        while (turn := self._drive(self._address, thread, turn, end)) < end:
            time.sleep(_SLEEP_SECONDS)

    def skip_to(self, step: int) -> None:
        self._counters[:] = step * self._phases

    @property
    def met_a_bad_index(self) -> bool:
        return bool(self._record[calling.FAULT])
