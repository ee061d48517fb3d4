"""Refuses a model or a data set that cannot fit in memory, before any of it is allocated."""

from collections.abc import Callable

from ...common import limits
from ...common.diagnostics import Findings
from ...common.wording import byte_size
from ...plan import Plan
from ...plan.costs import encoded_row_bytes, training_bytes
from .declared_widths import Sized
from .draft import Draft

_ALWAYS_FITS = 500_000_000


def check_memory(plan: Plan, draft: Draft, sized: Sized, machine_bytes: Callable[[], int], findings: Findings) -> None:
    model = training_bytes(plan)
    rows = sum(count for part, count in plan.data.rows.items() if part != "validation" or not plan.data.bagged)
    by_input = {it.name: rows * encoded_row_bytes(it, draft.columns or {}) for it in plan.model.inputs}
    data = 0 if plan.data.streamed else sum(by_input.values())
    if model + data < _ALWAYS_FITS:
        return
    has = f"this machine has {byte_size(machine_bytes())}"
    if model + data > machine_bytes() and data > model:
        widest = next(it for it in draft.program.graph.inputs if by_input.get(it.name) == max(by_input.values()))
        message = f"{rows:,} encoded rows need about {byte_size(data)} of memory, and {has}"
        hint = (
            f"input `{widest.name}` is {sized.shapes.widths[widest]:,} wide; for many "
            "categories, write ordinal -> embedding(8)"
        )
        findings.error("out-of-memory", widest.span, message, hint)
    elif model + data > machine_bytes() or plan.model.parameters > limits.PARAMETERS:
        live = draft.program.graph.live()
        largest = max((node for node in draft.program.graph.nodes if node in live), key=sized.shapes.parameters)
        limit = has if model + data > machine_bytes() else f"a model may have at most {limits.PARAMETERS:,} parameters"
        message = (
            f"training {plan.model.parameters:,} parameters needs about "
            f"{byte_size(model + data)} of memory, and {limit}"
        )
        findings.error(
            "out-of-memory", largest.span, message, "this is the largest layer: narrow it, or lower `batch_size`"
        )
