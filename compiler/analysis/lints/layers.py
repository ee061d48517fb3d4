"""Lints on the order and the arguments of layers."""

from collections.abc import Iterator

from ...common.diagnostics import Fix, Label
from ..model.heads import SHARES
from ..resolve.program import Node, Tensor, Use, activation_of
from .subject import Subject

_HEAVY_DROPOUT = 0.8


def _is_straight(use: Use | None) -> bool:
    return use is not None and use.layer_kind.straight


def _following(subject: Subject, tensor: Tensor) -> Iterator[Node]:
    """The layers after a tensor, up to and including the first that is a merge or has weights."""
    while node := subject.only_reader(tensor):
        yield node
        if node.use is None or node.is_dense or len(node.inputs) > 1:
            return
        tensor = node


def _before_dense(subject: Subject) -> set[Tensor]:
    """The hidden tensors: those that some dense layer depends on."""
    hidden: set[Tensor] = set()
    for node in reversed(subject.program.graph.nodes):
        if node in subject.live and (node in hidden or node.is_dense):
            hidden.update(node.inputs)
    return hidden


def stacked_dense(subject: Subject) -> None:
    """An autoencoder's code layer is often linear on purpose."""
    widths = subject.sized.shapes.widths
    reconstructs = any(goal.reconstructs for goal in subject.draft.goals)
    for node, use in subject.dense_layers():
        after = next((it for it in _following(subject, node) if not _is_straight(it.use)), None)
        if activation_of(node) or after is None or not after.is_dense:
            continue
        if reconstructs and widths.get(node, 0) < min(widths.get(node.inputs[0], 1), widths.get(after, 1)):
            continue
        subject.findings.warning(
            "stacked-dense",
            node.span,
            "this dense layer feeds another with no activation between, so the two act as one",
            f"give it an activation, as in dense({use['units'] or 32}, relu)",
        )


def constant_kernels(subject: Subject) -> None:
    """Zeros are a known way to start the last layer of a residual branch."""
    hidden = _before_dense(subject)
    for node, use in subject.dense_layers():
        start = use.nested("kernel_initializer")
        constant = start.entry.traits.constant or 0 in (start.values.get("stddev"), start.values.get("gain"))
        constant = constant or (start.name == "random_uniform" and start["minval"] == start["maxval"])
        silent_branch = start.name == "zeros" and not activation_of(node)
        added = silent_branch and any(it.use and it.use.name == "add" for it in _following(subject, node))
        if constant and node in hidden and use["units"] != 1 and not added:
            subject.findings.warning(
                "constant-kernel",
                start.span,
                "every unit of this hidden layer starts with the same weights, so the units never learn to differ",
                "use a random initializer, such as glorot_uniform or he_normal",
                fixes=[Fix(start.span, "glorot_uniform", certain=False)],
            )


def misplaced_softmax(subject: Subject) -> None:
    """A softmax that gates another tensor is meant, and so is one that is also an output."""
    hidden = _before_dense(subject)
    for node, _ in subject.layers():
        if not (first := activation_of(node)) or first.name not in SHARES:
            continue
        after = next((it for it in _following(subject, node) if not _is_straight(it.use)), None)
        second = activation_of(after) if after and not after.is_dense else None
        gates = any(it.use and it.use.name == "multiply" for it in subject.readers[node])
        if second and second.name == first.name == "softmax":
            subject.findings.error(
                "softmax-twice",
                second.span,
                "this softmax is applied to a softmax, which flattens the probabilities",
                "keep one of the two",
                labels=[Label(first.span, "the first")],
            )
        elif node in hidden and not gates and node not in subject.ends:
            subject.findings.warning(
                "hidden-softmax",
                first.span,
                f"{first.name} on a hidden layer makes its units share a total of 1, which passes little on",
                "hidden layers usually take relu",
                fixes=[Fix(first.span, "relu", certain=False)],
            )


def after_the_output(subject: Subject) -> None:
    for output in subject.program.graph.outputs:
        tail: list[Node] = []
        tensor = output.tensor
        while isinstance(tensor, Node) and tensor.use and len(tensor.inputs) == 1:
            tail.insert(0, tensor)
            if tensor.is_dense:
                break
            tensor = tensor.inputs[0]
        first: Use | None = None
        for node in tail:
            activation = activation_of(node)
            if node.use and node.use.layer_kind.random:
                message = f"`{node.use.name}` here disturbs the output itself while training"
                subject.findings.warning("after-output", node.span, message, "move it before the last dense layer")
            elif first and activation and not first.name == activation.name == "softmax":
                message = f"{activation.name} follows {first.name}, which is already this output's activation"
                subject.findings.warning("after-output", activation.span, message, "keep one of the two")
            first = first or activation


def heavy_dropout(subject: Subject) -> None:
    for _, use in subject.layers():
        if use.layer_kind.drops and (rate := use.number("rate")) >= _HEAVY_DROPOUT:
            subject.findings.warning(
                "heavy-dropout",
                use.span_of("rate"),
                f"this drops {rate:.0%} of the values: the rate is the share dropped, not the share kept",
                f"to keep {rate:.0%}, write {1 - rate:.2g}",
            )


def norms_of_one_value(subject: Subject) -> None:
    train = subject.program.train
    for node, use in subject.layers():
        if use.layer_kind.normalizes == "row" and subject.sized.shapes.widths.get(node) == 1:
            cause = "each row has 1 value here"
        elif use.layer_kind.normalizes == "batch" and train["batch_size"] == 1:
            cause = "`batch_size` is 1"
        else:
            continue
        message = f"{cause}, so `{use.name}` gives the same result whatever comes in"
        subject.findings.warning("norm-of-one-value", node.span, message)


CHECKS = (stacked_dense, constant_kernels, misplaced_softmax, after_the_output, heavy_dropout, norms_of_one_value)
