"""What the lints look at."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from ...common.diagnostics import Findings
from ...plan.facts import DataFacts, Evidence
from ..model.declared_widths import Sized
from ..model.draft import Draft
from ..resolve.program import Node, Program, Tensor, Use


@dataclass
class Subject:
    draft: Draft
    sized: Sized
    facts: DataFacts | None
    evidence: Evidence | None
    findings: Findings

    @property
    def program(self) -> Program:
        return self.draft.program

    @cached_property
    def live(self) -> set[Tensor]:
        return self.program.graph.live()

    @cached_property
    def readers(self) -> dict[Tensor, list[Node]]:
        """The layers that take each tensor."""
        readers = defaultdict(list)
        for node in self.program.graph.nodes:
            for source in node.inputs if node in self.live else ():
                readers[source].append(node)
        return readers

    @cached_property
    def ends(self) -> set[Tensor]:
        return {output.tensor for output in self.program.graph.outputs}

    def layers(self) -> Iterator[tuple[Node, Use]]:
        """The layers of the model that have no mistake."""
        for node in self.program.graph.nodes:
            if node in self.live and node.use and not node.use.failed:
                yield node, node.use

    def dense_layers(self) -> Iterator[tuple[Node, Use]]:
        return ((node, use) for node, use in self.layers() if node.is_dense)

    def only_reader(self, tensor: Tensor) -> Node | None:
        """The next layer, where the graph neither branches nor ends."""
        readers = self.readers[tensor]
        return readers[0] if len(readers) == 1 and tensor not in self.ends else None
