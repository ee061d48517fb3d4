"""How many rows the TensorFlow loop takes in one call."""

from ...plan import Plan
from ...plan.costs import FLOAT_BYTES, widest_layer
from .. import slices

_SPEED = slices.Speed(flops=60e9, seconds_per_weight=5e-9, seconds_per_layer=5e-5)
_TENSORS_ALIVE = 4


def steps_to_a_call(plan: Plan) -> int:
    return slices.slice_steps(plan, _SPEED, copies_inputs=True)


def rows_to_score(plan: Plan) -> int:
    """They go through the network as one batch."""
    widest = _TENSORS_ALIVE * FLOAT_BYTES * plan.train.members * widest_layer(plan)
    return slices.scoring_rows(plan, _SPEED, widest + slices.row_bytes(plan, copies_inputs=True))
