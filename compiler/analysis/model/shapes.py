"""The width and the parameter count of every layer."""

from dataclasses import dataclass, field

from ...common.diagnostics import Findings, Label
from ...common.wording import listing
from ...plan import Construct
from ...plan.layer_kinds import Term, parameter_terms
from ..resolve.program import Graph, Input, Node, Tensor, Use, activation_of


@dataclass
class Shapes:
    """A tensor whose width hangs on a reported mistake is absent."""

    widths: dict[Tensor, int] = field(default_factory=dict)
    units: dict[Node, int] = field(default_factory=dict)
    index_counts: dict[Input, int] = field(default_factory=dict)

    def layer(self, node: Node) -> Construct:
        assert node.use is not None
        return node.use.construct(units=self.units[node]) if node.is_dense else node.use.construct()

    def terms(self, node: Node) -> list[Term]:
        source = node.inputs[0]
        index_count = self.index_counts.get(source) if isinstance(source, Input) else None
        return parameter_terms(self.layer(node), self.widths[source], index_count)

    def parameters(self, node: Node) -> int:
        return sum(term.size for term in self.terms(node))


def infer_shapes(graph: Graph, known: Shapes, open_ended: set[Node], findings: Findings) -> Shapes:
    """`known` has the inputs' widths and the units that the data decides, for the layers in `open_ended`."""
    for node in graph.nodes:
        if node.use is None:
            continue
        _check_weight_shapes(node.use, findings)
        width = _width(node, node.use, known, open_ended, findings)
        if width is not None and node.is_dense and (activation := activation_of(node)):
            width = _output_width(node, activation, [width], findings)
        if width is not None:
            known.widths[node] = width
    return known


def _width(node: Node, use: Use, known: Shapes, open_ended: set[Node], findings: Findings) -> int | None:
    if node.is_dense:
        if use["units"] is None and node not in open_ended and "units" not in use.failed:
            hint = "only an output's last dense layer may leave its width to the data"
            findings.error("missing-argument", use.span, f"`{use.name}` needs `units`", hint)
        if units := use.optional("units", int) or known.units.get(node):
            known.units[node] = units
        return known.units.get(node)
    if any(source not in known.widths for source in node.inputs):
        return None
    if use.layer_kind.reads_indices and node.inputs[0] not in known.index_counts:
        _report_no_indices(node.inputs[0], use, known, findings)
        return None
    return _output_width(node, use, [known.widths[source] for source in node.inputs], findings)


def _output_width(node: Node, use: Use, widths: list[int], findings: Findings) -> int | None:
    kind = use.layer_kind
    if kind.keeps_width and len(set(widths)) > 1:
        _report_unequal(node, use, widths, findings)
        return None
    if kind.width == "halved" and widths[0] % 2:
        findings.error("width-mismatch", use.span, f"`{use.name}` halves its width, and {widths[0]} is odd")
        return None
    return kind.output_width(use, widths)


def _report_no_indices(source: Tensor, use: Use, known: Shapes, findings: Findings) -> None:
    if isinstance(source, Input) and [it.name for it in source.encoders] == ["ordinal"]:
        message = f"`{use.name}` needs the data, to count the categories"
        findings.error("needs-data", use.span, message, "set `source` in data { }, or pass --data")
    else:
        findings.error(
            "embedding-of-non-indices",
            use.span,
            f"`{use.name}` looks up category numbers, but it is given a tensor of plain "
            f"numbers, {known.widths[source]:,} wide",
            "give it an input that ends in ordinal: input city = city -> ordinal",
        )


def _report_unequal(node: Node, use: Use, widths: list[int], findings: Findings) -> None:
    if use.written == "residual":
        message = f"`residual` adds its chain to its input, but their widths are {widths[1]:,} and {widths[0]:,}"
        hint = f"end the chain in dense({widths[0]})"
    else:
        message = f"`{use.name}` needs equal widths, but they are {listing(f'{it:,}' for it in widths)}"
        hint = "make the widths equal, or write concat"
    sources = zip(node.inputs, widths, strict=True)
    labels = [Label(it.span, f"width {width:,}") for it, width in sources if use.written != "residual"]
    findings.error("width-mismatch", use.span, message, hint, labels=labels[:4])


def _check_weight_shapes(use: Use, findings: Findings) -> None:
    for argument, value in use.values.items():
        matrix = argument.startswith(("kernel_", "embeddings_"))
        if isinstance(value, Use) and value.entry.traits.matrix and not matrix:
            message = f"`{value.name}` works on a matrix, and `{argument}` is not for one"
            findings.error("wrong-kind", value.span, message)
