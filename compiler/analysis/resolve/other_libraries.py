"""What people bring from Keras and PyTorch that is more than another name for one of our constructs."""

from ...common.diagnostics import Findings, Fix, Span
from ...common.wording import shorten
from ...language.syntax import tree

_WIDTHS = "widths come from the inputs: write `input x[784]`, or leave it to the data"
_DROPPED = {
    "input_dim": _WIDTHS,
    "input_shape": _WIDTHS,
    "in_features": _WIDTHS,
    "name": "name a tensor with a statement: `hidden = x -> dense(8)`",
    "verbose": "`mlp run --quiet` drops the progress",
}
_ELSEWHERE = {
    "seed": "one seed drives everything: `train { seed = 1 }`",
    "callbacks": "for early stopping, write `patience = 5`",
    "early_stopping": "write `patience = 5`",
}


def report_foreign_layer(name: tree.Name, whole: tree.Expression, findings: Findings) -> bool:
    """Layers whose arguments differ from ours, so that changing only the name would change the meaning."""
    arguments = whole.arguments if isinstance(whole, tree.Call) else []
    values = [argument.value.span.text for argument in arguments if argument.name is None]
    plain = len(values) == len(arguments)
    match name.text:
        case "Flatten" | "flatten":
            hint, fix = "every tensor is already flat", Fix(_with(whole.span, "->"), "")
        case "Activation" | "activation" if len(values) == 1 and plain:
            hint, fix = "an activation is a layer by itself", Fix(whole.span, values[0].strip("\"'“”‘’"))
            findings.withdraw("wrong-quotes", arguments[0].value.span)
        case "Linear" if len(values) == 2:
            rest = [argument.span.text for argument in arguments[1:]]
            hint, fix = "a dense layer takes only its own width", Fix(whole.span, f"dense({', '.join(rest)})")
        case "BatchNorm1d":
            hint = "it needs no width, and its `momentum` is 1 minus PyTorch's"
            fix = Fix(whole.span, "batch_norm", certain=plain and len(values) <= 1)
        case _:
            return False
    written = [f"write `{shorten(fix.replacement)}`"] if fix.replacement else []
    findings.error("unknown-name", name.span, f"`{name.text}` is not a layer", hint, *written, fixes=[fix])
    return True


def advice_on_argument(argument: tree.Argument, name: str) -> tuple[str, list[Fix]] | None:
    if name in _DROPPED:
        return _DROPPED[name], [Fix(_with(argument.span, ","), "")]
    if name in ("lr", "learning_rate"):
        return (
            f"it is an argument of the optimizer, as in adam(learning_rate = {shorten(argument.value.span.text)})",
            [],
        )
    return (_ELSEWHERE[name], []) if name in _ELSEWHERE else None


def _with(span: Span, mark: str) -> Span:
    """A part of a list or a chain, and the mark that goes when it does."""
    text = span.source.text
    before = text[max(0, span.start - 200) : span.start]
    if before.rstrip().endswith(mark) and "#" not in before.rstrip().rpartition("\n")[2]:
        kept = before.rstrip().removesuffix(mark).rstrip(" \t")
        return Span(span.source, span.start - len(before) + len(kept), span.end)
    after = text[span.end : span.end + 2]
    return Span(span.source, span.start, span.end + (2 if after == ", " else after.startswith(",")))
