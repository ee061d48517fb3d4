"""The width and the parameter count of every layer."""

from dataclasses import dataclass, field

from ...common.diagnostics import Findings, Label
from ...common.wording import listing
from ...plan import Construct
from ...plan.costs import Term, parameter_terms
from ..resolve.program import Graph, Input, Node, Tensor, Use, activation_of


@dataclass
class Shapes:
    """A tensor whose width hangs on a reported mistake is absent."""

    widths: dict[Tensor, int] = field(default_factory=dict)
    units: dict[Node, int] = field(default_factory=dict)
    index_counts: dict[Input, int] = field(default_factory=dict)

    def layer(self, node: Node) -> Construct:
        assert node.use is not None
        return node.use.construct(units=self.units[node]) if node.use.name == "dense" else node.use.construct()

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
        if width is not None and (gate := activation_of(node)) and gate.name == "glu":
            if width % 2:
                findings.error("width-mismatch", gate.span, f"`glu` halves its width, and {width} is odd")
            width = None if width % 2 else width // 2
        if width is not None:
            known.widths[node] = width
    return known


def _width(node: Node, use: Use, known: Shapes, open_ended: set[Node], findings: Findings) -> int | None:
    if use.name == "dense":
        if use["units"] is None and node not in open_ended and "units" not in use.failed:
            hint = "only an output's last dense layer may leave its width to the data"
            findings.error("missing-argument", use.span, "`dense` needs `units`", hint)
        if units := use["units"] or known.units.get(node):
            known.units[node] = units
        return known.units.get(node)
    if any(source not in known.widths for source in node.inputs):
        return None
    widths = [known.widths[source] for source in node.inputs]
    if use.name == "concat":
        return sum(widths)
    if use.name == "embedding":
        return _embedded_width(node, use, known, findings)
    if len(set(widths)) > 1:
        _report_unequal(node, use, widths, findings)
        return None
    return widths[0]


def _embedded_width(node: Node, use: Use, known: Shapes, findings: Findings) -> int | None:
    source = node.inputs[0]
    if isinstance(source, Input) and source in known.index_counts:
        return int(known.widths[source] * use["output_dim"])
    if isinstance(source, Input) and [it.name for it in source.encoders] == ["ordinal"]:
        message = "`embedding` needs the data, to count the categories"
        findings.error("needs-data", use.span, message, "set `source` in data { }, or pass --data")
    else:
        findings.error(
            "embedding-of-non-indices",
            use.span,
            "`embedding` looks up category numbers, but it is given a tensor of plain "
            f"numbers, {known.widths[source]:,} wide",
            "give it an input that ends in ordinal: input city = city -> ordinal",
        )
    return None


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
        if isinstance(value, Use) and value.entry.trait("matrix") and not matrix:
            message = f"`{value.name}` works on a matrix, and `{argument}` is not for one"
            findings.error("wrong-kind", value.span, message)
