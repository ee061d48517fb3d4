"""The native compiler's driver: from a traced step to machine code, and the memory that the code needs."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...data.matrices import Array
from ..traces import Trace
from .emitter.library import Compiled, compile_routines
from .lowering.lower import Form, lower
from .lowering.tensors import Space
from .memory import bytes_reached
from .primitives import Extent, Graph, Node
from .schedule.fusion import fuse
from .schedule.phases import Schedule, Task, arrange
from .schedule.routines import Routine
from .sharing import Sharing
from .target import Target


@dataclass(frozen=True)
class Program:
    """It holds no state, so any number of jobs can run it at once."""

    target: Target
    batch: int
    schedule: Schedule
    code: dict[Routine, Compiled]
    literals: list[Array]
    sizes: dict[Node, int]
    """The bytes of each node's memory."""
    homes: list[dict[Node, Node]]
    """For each part, its own results, each with the one that had its memory first. The parts share all other memory."""


def compile_step(
    trace: Trace, forms: Sequence[Form], tables: frozenset[Extent], sharing: Sharing, target: Target
) -> Program:
    graph = Graph(target.lanes, trace.arguments[0].shape[0], sharing)
    effects = lower(trace, forms, Space(graph, tables))
    schedule = arrange(fuse(effects), graph)
    tasks = [task for phase in schedule.phases for part in phase for task in part]
    code = compile_routines((task.routine for task in tasks), target)
    sizes = _sizes(tasks, target.lanes)
    by_part = ([task for phase in schedule.phases for task in phase[part]] for part in range(sharing.parts))
    homes = [_homes(own, sizes, schedule.shared) for own in by_part]
    return Program(target, graph.batch, schedule, code, graph.literals, sizes, homes)


def _sizes(tasks: list[Task], lanes: int) -> dict[Node, int]:
    sizes: dict[Node, int] = defaultdict(int)
    for task in tasks:
        for node in (access.node for access in task.accesses):
            reach = bytes_reached(node.shape, node.stride, node.dtype, lanes, task.routine.loops == "transpose")
            sizes[node.base] = max(sizes[node.base], node.offset * np.dtype(node.dtype).itemsize + reach)
    return dict(sizes)


def _homes(tasks: list[Task], sizes: dict[Node, int], shared: set[Node]) -> dict[Node, Node]:
    """A result takes the memory of one that is no longer needed, which is likely to be in the cache still."""
    last_use = {access.node.base: task for task in tasks for access in task.accesses}
    homes: dict[Node, Node] = {}
    spare: dict[int, list[Node]] = defaultdict(list)
    for task in tasks:
        used = dict.fromkeys(access.node.base for access in task.accesses)
        nodes = [it for it in used if it.op != "buffer" and it not in shared]
        for node in (it for it in nodes if it not in homes):
            homes[node] = spare[sizes[node]].pop() if spare[sizes[node]] else node
        for node in (it for it in nodes if last_use[it] is task):
            spare[sizes[node]].append(homes[node])
    return homes
