"""How the engine runs a plan. Each choice follows from the plan alone, and none changes the mathematics.

The costs were measured on two cores, with tests/benchmarks. They need only be right to within a factor of two.
"""

from dataclasses import dataclass

from .costs import FLOAT_BYTES, forward_flops, layer_terms
from .types import Plan

_SLICE_SECONDS = 0.2
_SLICE_BYTES = 16 << 20
_EVALUATION_BYTES = 4 << 20
_FEWEST_EPOCHS = 30
"""A short trial run takes the same path as the long one after it."""
_WORDS_PER_ROW = 100


@dataclass(frozen=True)
class Passes:
    xla: bool
    """The loop is one XLA program. Otherwise it is a TensorFlow graph."""
    xla_update: bool
    """In a graph loop, the optimizer's update alone is an XLA program."""
    products_by_rows: bool
    sparse_in_halves: bool
    pad_last_batch: bool
    """The short last batch is filled with rows of weight zero, so that it needs no program of its own."""
    slice_steps: int
    """Steps in one call. Between calls the progress bar moves and Ctrl-C is heard."""
    evaluation_rows: int


def choose_passes(plan: Plan, reused: bool = False) -> Passes:
    model, batch = plan.model, min(plan.train.batch_size, plan.data.rows.get("train") or 1)
    rows_interact = any(
        it.layer.name == "batch_norm" or it.layer.arguments.get("activity_regularizer") for it in model.layers
    )
    row_bytes = sum(8 * _WORDS_PER_ROW if it.sparse else FLOAT_BYTES * it.width for it in model.inputs)
    row_bytes += 2 * FLOAT_BYTES * sum(it.width for it in model.outputs)
    most = max(1, min(int(_SLICE_SECONDS / step_seconds(plan, batch)), _SLICE_BYTES // (batch * row_bytes)))
    steps = max(1, plan.steps_per_epoch)
    slices = -(-steps // most)
    widest = max(max(layer.width for layer in model.layers) * plan.train.members * FLOAT_BYTES, row_bytes)
    values = plan.train.members * batch * sum(layer.width for layer in model.layers)
    xla = suits_xla(plan) and (reused or _compiling_pays(plan, 3e-9 * (model.trainable_parameters + values)))
    return Passes(
        xla=xla,
        xla_update=not suits_xla(plan) and _compiling_pays(plan, 1e-9 * model.trainable_parameters),
        products_by_rows=xla and model.parameters < 30_000 * plan.train.members,
        sparse_in_halves=any(it.sparse and batch * _WORDS_PER_ROW > 3 * it.width for it in model.inputs),
        pad_last_batch=not rows_interact,
        slice_steps=-(-steps // slices),
        evaluation_rows=max(1, min(32_768, _EVALUATION_BYTES // widest)),
    )


def suits_xla(plan: Plan) -> bool:
    """XLA has no sparse product, and of the random layers only dropout is fast there."""
    noisy = any(it.layer.name in ("alpha_dropout", "gaussian_dropout", "gaussian_noise") for it in plan.model.layers)
    return not noisy and not any(declared.sparse for declared in plan.model.inputs)


def _compiling_pays(plan: Plan, saved_by_fusing: float) -> bool:
    """A graph pays for each operation that it launches besides the seconds in each step that fusing would save."""
    model, members = plan.model, plan.train.members
    arrays = members * sum(map(len, layer_terms(plan).values()))
    saved_each_step = 2e-5 * arrays + saved_by_fusing
    compiling = 0.25 + 0.07 * arrays + 0.4 * any(layer.layer.name == "dropout" for layer in model.layers)
    return saved_each_step * plan.steps_per_epoch * max(plan.train.epochs, _FEWEST_EPOCHS) > compiling


def step_seconds(plan: Plan, batch: int) -> float:
    sparse = {declared.keras_name for declared in plan.model.inputs if declared.sparse}
    skipped = sum(2 * 0.98 * layer.parameters for layer in plan.model.layers if layer.inputs[0] in sparse)
    arithmetic = 3 * batch * (forward_flops(plan) - plan.train.members * skipped) / 60e9
    return arithmetic + 2e-9 * plan.model.trainable_parameters + 1e-5 * len(plan.model.layers) * plan.train.members


def describe_passes(plan: Plan, passes: Passes) -> list[str]:
    why = "" if passes.xla or not suits_xla(plan) else " (compiling would cost more than it saves)"
    short = plan.data.rows["train"] % plan.train.batch_size and plan.steps_per_epoch > 1
    said = {
        f"one {'XLA-compiled' if passes.xla else 'graph'} loop{why}, {passes.slice_steps:,} steps to a call": True,
        "rows are fed from shuffled shards on disk": plan.data.streamed,
        "the next call's rows are gathered meanwhile": True,
        "the optimizer's update is XLA-compiled": passes.xla_update,
        "the short last batch shares the loop": passes.pad_last_batch and short,
        "weight gradients take XLA's fast product": passes.products_by_rows,
        "dropout's masks are drawn together": passes.xla
        and any(it.layer.name == "dropout" for it in plan.model.layers),
        **{f"`{declared.name}` stays sparse": declared.sparse for declared in plan.model.inputs},
        "sparse products use two cores": passes.sparse_in_halves,
    }
    return [text for text, applies in said.items() if applies]
