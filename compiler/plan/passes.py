"""How the engine runs a plan. Each choice follows from the plan alone, and none changes the mathematics."""

from dataclasses import dataclass

from .costs import FLOAT_BYTES, forward_flops
from .types import Plan

_SLICE_SECONDS = 0.2
_SLICE_BYTES = 32 << 20
_EVALUATION_BYTES = 8 << 20


@dataclass(frozen=True)
class Passes:
    xla: bool
    """The loop is one XLA program. Otherwise it is a TensorFlow graph."""
    pad_last_batch: bool
    """The short last batch is filled with rows of weight zero, so that it needs no program of its own."""
    slice_steps: int
    """Steps in one call. Between calls the progress bar moves and Ctrl-C is heard."""
    evaluation_rows: int


def choose_passes(plan: Plan) -> Passes:
    model, batch = plan.model, min(plan.train.batch_size, plan.data.rows.get("train") or 1)
    rows_interact = any(
        layer.layer.name == "batch_norm" or layer.layer.arguments.get("activity_regularizer") for layer in model.layers
    )
    row_bytes = FLOAT_BYTES * (
        sum(it.width for it in model.inputs if not it.sparse) + 2 * sum(it.width for it in model.outputs)
    )
    most = max(1, min(int(_SLICE_SECONDS / step_seconds(plan, batch)), _SLICE_BYTES // (batch * row_bytes)))
    steps = max(1, plan.steps_per_epoch)
    slices = -(-steps // most)
    widest = max(max(layer.width for layer in model.layers) * plan.train.members, row_bytes // FLOAT_BYTES)
    return Passes(
        xla=suits_xla(plan),
        pad_last_batch=not rows_interact,
        slice_steps=-(-steps // slices),
        evaluation_rows=max(1, min(16_384, _EVALUATION_BYTES // (FLOAT_BYTES * widest))),
    )


def suits_xla(plan: Plan) -> bool:
    """XLA has no sparse product, and of the random layers only dropout is fast there."""
    noisy = any(
        layer.layer.name in ("alpha_dropout", "gaussian_dropout", "gaussian_noise") for layer in plan.model.layers
    )
    return not noisy and not any(declared.sparse for declared in plan.model.inputs)


def step_seconds(plan: Plan, batch: int) -> float:
    """A cautious estimate for a small CPU."""
    sparse = {declared.keras_name: declared.width for declared in plan.model.inputs if declared.sparse}
    skipped = sum(2 * 0.98 * layer.parameters for layer in plan.model.layers if layer.inputs[0] in sparse)
    arithmetic = 3 * batch * (forward_flops(plan) - plan.train.members * skipped) / 60e9
    return arithmetic + 2e-9 * plan.model.trainable_parameters + 1e-5 * len(plan.model.layers) * plan.train.members


def describe_passes(plan: Plan, passes: Passes) -> list[str]:
    program = "XLA-compiled" if passes.xla else "graph"
    said = [f"one {program} loop, {passes.slice_steps:,} steps to a call"]
    if passes.pad_last_batch and plan.data.rows["train"] % plan.train.batch_size and plan.steps_per_epoch > 1:
        said.append("the short last batch shares that program")
    said += [f"`{declared.name}` stays sparse" for declared in plan.model.inputs if declared.sparse]
    return said
