"""How many rows the native loop takes in one call, and in one batch."""

from ...plan import Plan
from ...plan.layer_kinds import kind_of
from .. import slices

SCORING_BATCH = 128
_SPEED = slices.Speed(flops=100e9, seconds_per_weight=5e-10, seconds_per_layer=1e-6)
_MOST_ROWS_AS_ONE_BATCH = 1_024


def steps_to_a_call(plan: Plan) -> int:
    return slices.slice_steps(plan, _SPEED, copies_inputs=plan.data.streamed)


def rows_to_score(plan: Plan) -> int:
    if not can_pad(plan, training=False):
        return _MOST_ROWS_AS_ONE_BATCH
    rows = slices.scoring_rows(plan, _SPEED, slices.row_bytes(plan, copies_inputs=plan.data.streamed))
    return max(SCORING_BATCH, rows - rows % SCORING_BATCH)


def can_pad(plan: Plan, training: bool) -> bool:
    """Whether rows with no weight change nothing. If they do, a short batch needs a program of its own."""
    return not any(
        it.layer.arguments.get("activity_regularizer") or (training and kind_of(it.layer.name).mixes_rows)
        for it in plan.model.layers
    )
