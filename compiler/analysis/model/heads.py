"""What an output's last layers say about it."""

from dataclasses import dataclass

from ...common.diagnostics import Span
from ..resolve.program import Input, Node, Tensor, Use, activation_of

SHARES = ("softmax", "sparsemax")
PROBABILITIES = ("sigmoid", "hard_sigmoid", "sparse_sigmoid")


@dataclass(frozen=True)
class Head:
    activation: Use | None
    span: Span
    """The activation, or else the last layer."""
    dense: list[Node]
    """The dense layers that set the output's width."""

    @property
    def name(self) -> str:
        return self.activation.name if self.activation else "linear"

    @property
    def range(self) -> tuple[float | None, float | None]:
        use = self.activation
        if use is None or (use.name == "relu" and use["negative_slope"]):
            return None, None
        low, high = use.entry.traits.range
        if use.name in ("elu", "celu"):
            low = -use.number("alpha")
        ceiling = use.optional("max_value", float) if "max_value" in use.values else None
        return low, ceiling or high


def head_of(tensor: Tensor) -> Head | None:
    """None when a mistake that is already reported hides the answer."""
    dense: list[Node] = []
    pending, seen = [tensor], {tensor}
    while pending:
        node = pending.pop()
        if isinstance(node, Input):
            continue
        if node.use is None or "activation" in node.use.failed:
            return None
        if node.is_dense:
            dense.append(node)
        elif node.use.layer_kind.keeps_width:
            pending += [source for source in node.inputs if source not in seen]
            seen.update(node.inputs)
    activation = _final_activation(tensor)
    return Head(activation, activation.span if activation else tensor.span, dense)


def _final_activation(tensor: Tensor) -> Use | None:
    """Dropout changes nothing at prediction, and an average of probabilities is one too."""
    found: list[Use | None] = []
    pending, seen = [tensor], {tensor}
    while pending:
        node = pending.pop()
        use = node.use if isinstance(node, Node) else None
        if isinstance(node, Node) and use and use.layer_kind.keeps_activation:
            pending += [source for source in node.inputs if source not in seen]
            seen.update(node.inputs)
        else:
            found.append(activation_of(node))
    return found[0] if len({use and use.name for use in found}) == 1 else None
