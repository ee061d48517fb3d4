"""How many rows an engine takes in one call. Between calls the progress bar moves and Ctrl-C is heard.

The costs need only be right to within a factor of three.
"""

from typing import NamedTuple

from ..plan import LayerPlan, Plan
from ..plan.costs import FLOAT_BYTES, cosine_count, forward_flops, input_row_bytes
from ..plan.layer_kinds import kind_of

WORDS_PER_ROW = 100
PRODUCTS_PER_COSINE = 16
"""A cosine takes about as long as so many multiplications in a dense layer."""
_SLICE_SECONDS = 0.2
_SLICE_BYTES = 16 << 20


class Speed(NamedTuple):
    flops: float
    seconds_per_weight: float
    seconds_per_layer: float


def slice_steps(plan: Plan, speed: Speed, copies_inputs: bool) -> int:
    """The slices of an epoch are about equally long."""
    model, members, batch = plan.model, plan.train.members, plan.effective_batch_size
    arithmetic = 3 * batch * _row_flops(plan) / speed.flops
    overhead = speed.seconds_per_weight * model.trainable_parameters
    overhead += speed.seconds_per_layer * len(model.layers) * members
    most = min(_SLICE_SECONDS / (arithmetic + overhead), _SLICE_BYTES / (batch * row_bytes(plan, copies_inputs)))
    steps = max(1, plan.steps_per_epoch)
    slices = -(-steps // max(1, int(most)))
    return -(-steps // slices)


def scoring_rows(plan: Plan, speed: Speed, bytes_per_row: int) -> int:
    return max(1, min(int(_SLICE_SECONDS * speed.flops / max(1, _row_flops(plan))), _SLICE_BYTES // bytes_per_row))


def row_bytes(plan: Plan, copies_inputs: bool) -> int:
    """Of a packed row, with its targets and each member's predictions."""
    outputs = FLOAT_BYTES * sum(4 + (1 + plan.train.members) * it.width for it in plan.model.outputs)
    return outputs + (sum(map(input_row_bytes, plan.model.inputs)) if copies_inputs else 0)


def sparse_layers(plan: Plan) -> list[LayerPlan]:
    sparse = {declared.keras_name for declared in plan.model.inputs if declared.sparse}
    return [it for it in plan.model.layers if kind_of(it.layer.name).is_dense and it.inputs[0] in sparse]


def _row_flops(plan: Plan) -> int:
    widths = plan.model.widths
    skipped = sum(2 * max(0, widths[it.inputs[0]] - WORDS_PER_ROW) * it.width for it in sparse_layers(plan))
    cosines = 2 * PRODUCTS_PER_COSINE * sum(map(cosine_count, plan.model.layers))
    return forward_flops(plan) + plan.train.members * (cosines - skipped)
