"""A spec after its names are resolved and its chains expanded, before any data is seen."""

from dataclasses import dataclass, field
from typing import cast

from ...common.diagnostics import Fix, Source, Span
from ...language.arguments import Arguments
from ...language.catalogue import Entry
from ...language.syntax import tree
from ...plan import Construct, Value
from ...plan.layer_kinds import LayerKind, kind_of


@dataclass(eq=False)
class Use(Arguments):
    """A construct as the spec uses it: checked arguments, defaults filled in, and where each stands."""

    entry: Entry
    span: Span
    written: str
    values: "dict[str, UseValue]"
    spans: dict[str, Span] = field(default_factory=dict)
    failed: set[str] = field(default_factory=set)
    """Arguments that were reported as wrong. They hold their defaults."""

    @property
    def name(self) -> str:
        return self.entry.name

    @property
    def layer_kind(self) -> LayerKind:
        return kind_of(self.name)

    def __getitem__(self, argument: str) -> "UseValue":
        return self.values[argument]

    @property
    def chain(self) -> tree.Expression:
        """What `repeat` or `residual` is given, as it was written."""
        chain = self["chain"]
        assert isinstance(chain, tree.Expression)
        return chain

    def span_of(self, argument: str) -> Span:
        return self.spans.get(argument, self.span)

    def construct(self, **replaced: Value) -> Construct:
        values = {name: it.construct() if isinstance(it, Use) else it for name, it in self.values.items()}
        # Columns and chains are the only values that a plan cannot hold, and no planned construct has them.
        return Construct(self.name, cast(dict[str, Value], values) | replaced)


@dataclass(frozen=True)
class ColumnRef:
    name: str
    span: Span
    otherwise: "tuple[ColumnRef, ...]" = ()
    """What a `let` of this name lists. A real column of the name comes first."""


UseValue = bool | int | float | str | Use | ColumnRef | tree.Expression | list[object] | None


@dataclass(eq=False)
class Input:
    name: str
    span: Span
    columns: list[ColumnRef] = field(default_factory=list)
    selection: Use | None = None
    encoders: list[Use] = field(default_factory=list)
    width: int | None = None
    width_span: Span | None = None
    broken: bool = False
    end: Span | None = None
    """The statement's last column or encoder, or all of it if it has no `=`."""

    def append_encoder(self, encoder: str) -> Fix:
        end = self.end or self.span
        columns = "" if end.start > self.span.start else f" = {self.name}"
        return Fix(Span(end.source, end.end, end.end), f"{columns} -> {encoder}", certain=False)


@dataclass(eq=False)
class Node:
    """One layer. With no `use`, it stands for something that was reported as wrong."""

    use: Use | None
    inputs: "list[Tensor]"
    span: Span
    tensor: str | None = None

    @property
    def is_dense(self) -> bool:
        return self.use is not None and self.use.layer_kind.is_dense


Tensor = Input | Node


@dataclass(eq=False)
class Output:
    name: str
    span: Span
    options: Use
    tensor: Tensor


@dataclass(frozen=True)
class SearchRange:
    """One line of the `tune` block."""

    name: str
    choices: list[tree.Expression]
    range: Construct | None


@dataclass
class Graph:
    span: Span
    inputs: list[Input] = field(default_factory=list)
    nodes: list[Node] = field(default_factory=list)
    """Each comes after its inputs."""
    outputs: list[Output] = field(default_factory=list)
    names: dict[str, Tensor] = field(default_factory=dict)

    def live(self) -> set[Tensor]:
        """What the outputs depend on."""
        reached: set[Tensor] = {output.tensor for output in self.outputs}
        for node in reversed(self.nodes):
            if node in reached:
                reached.update(node.inputs)
        return reached


@dataclass
class Program:
    source: Source
    graph: Graph
    data: Use
    train: Use
    searches: list[SearchRange]
    whole: bool


def activation_of(tensor: Tensor) -> Use | None:
    """The activation that this very layer applies, unless it is linear."""
    if isinstance(tensor, Input) or tensor.use is None:
        return None
    use = tensor.use.optional("activation", Use) if tensor.is_dense else tensor.use
    return use if use and use.entry.kind == "activation" and use.name != "linear" else None
