"""Groups primitives into kernels. A kernel is one nest of loops, and what only it uses never reaches memory."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from ..arithmetic import ELEMENTWISE
from ..primitives import Extent, Node

POINTWISE = ELEMENTWISE | {"broadcast", "store"}
_FREE = frozenset({"buffer", "constant", "view"})
HEADS = frozenset({"product", "block_product", "fetch"})
"""Their loops can pass each vector on to element-wise work."""


@dataclass(eq=False)
class Kernel:
    shape: Extent
    position: int
    main: Node | None = None
    """The primitive whose loops it has. With none, it only goes over its shape."""
    body: list[Node] = field(default_factory=list)
    """The element-wise work: after a head, or before a reduction."""
    results: list[Node] = field(default_factory=list)
    """Those of its nodes that are written to memory."""

    @property
    def op(self) -> str:
        return self.main.op if self.main else "pointwise"

    @property
    def stores(self) -> bool:
        return any(node.op == "store" for node in self.body)


def fuse(effects: Sequence[Node]) -> list[Kernel]:
    """Going backwards, each node joins the first kernel that needs it if it can, and otherwise starts its own."""
    nodes = _needed(effects)
    users = defaultdict(list)
    for node in nodes:
        for source in () if node.op == "view" else node.inputs:
            users[source.base].append((node, source is source.base))
    homes = _store_kernels(nodes)
    overwriters = {store.detail: kernel for store, kernel in homes.items()}
    for node in reversed(nodes):
        if node.op in _FREE or node.op == "store":
            continue
        needing = {homes[user] for user, _ in users[node]}
        first = min(needing, key=lambda it: it.position, default=None)
        uses = [(user, direct) for user, direct in users[node] if homes[user] is first]
        if first and _can_join(node, first, uses, len(needing) > 1) and _reads_in_time(node, first, overwriters):
            kernel = first
        else:
            kernel = Kernel(node.inputs[0].shape if node.op == "reduce" else node.shape, node.number)
        homes[node] = kernel
        if node.op in POINTWISE:
            kernel.body.append(node)
        else:
            kernel.main = node
        if needing - {kernel}:
            kernel.results.append(node)
    kernels = sorted(set(homes.values()), key=lambda it: it.position)
    for kernel in kernels:
        kernel.body.sort(key=lambda it: it.number)
    return kernels


def _needed(effects: Sequence[Node]) -> list[Node]:
    found, waiting = set(effects), list(effects)
    while waiting:
        new = set(waiting.pop().inputs) - found
        found |= new
        waiting += new
    return sorted(found, key=lambda it: it.number)


def _can_join(node: Node, kernel: Kernel, uses: list[tuple[Node, bool]], needed_later: bool) -> bool:
    if node.shape != kernel.shape or not all(direct for _, direct in uses):
        return False
    if kernel.op == "reduce":
        return node.op in POINTWISE and not needed_later
    if not all(user.op in POINTWISE for user, _ in uses):
        return False
    return node.op in POINTWISE or (node.op in HEADS and not kernel.main and node.owner is None)


def _reads_in_time(node: Node, kernel: Kernel, overwriters: dict[Node, Kernel]) -> bool:
    """A variable must be read before its store, or in the same kernel and at the same place."""
    return all(
        kernel.position < overwriters[source.base].position
        or (kernel is overwriters[source.base] and node.op in POINTWISE and source is source.base)
        for source in node.inputs
        if source.base in overwriters
    )


def _store_kernels(nodes: list[Node]) -> dict[Node, Kernel]:
    """Stores that element-wise work connects, such as a weight's and its moments', share a kernel. They come last."""
    leaders: dict[Node, Node] = {}

    def leader(node: Node) -> Node:
        while node in leaders:
            leaders[node], node = leaders.get(leaders[node], leaders[node]), leaders[node]
        return node

    for node in (it for it in nodes if it.op in POINTWISE):
        for source in (*node.inputs, node.detail) if node.op == "store" else node.inputs:
            if source.shape == node.shape and source.op != "constant" and leader(source) is not leader(node):
                leaders[leader(source)] = leader(node)
    kernels: dict[Node, Kernel] = {}
    homes = {}
    for store in (it for it in reversed(nodes) if it.op == "store"):
        homes[store] = kernels.setdefault(leader(store), Kernel(store.shape, nodes[-1].number + store.number))
        homes[store].body.append(store)
        homes[store].results.append(store)
    return homes
