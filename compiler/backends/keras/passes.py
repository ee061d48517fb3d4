"""How the engine runs a plan. Each choice follows from the plan alone, and none changes the mathematics.

The costs were measured on two cores, with tests/benchmarks. They need only be right to within a factor of two.
"""

from dataclasses import dataclass
from typing import Literal

from ...plan import LayerPlan, Plan
from ...plan.costs import FLOAT_BYTES, forward_flops, input_row_bytes, layer_terms
from ...plan.layer_kinds import kind_of

_SLICE_SECONDS = 0.2
_SLICE_BYTES = 16 << 20
_EVALUATION_BYTES = 4 << 20
_FEWEST_EPOCHS = 30
"""A short trial run takes the same path as the long one after it."""
_WORDS_PER_ROW = 100
_HALVED_FLOPS = (2**21, 2**26)
"""Below this, waking a second core costs more than it saves. Above it, XLA uses every core by itself."""

Halves = Literal["rows", "inputs"]


@dataclass(frozen=True)
class Passes:
    xla: bool
    """The loop is one XLA program. Otherwise it is a TensorFlow graph."""
    xla_parts: bool
    """In a graph loop, sparse products and the optimizer's update are XLA programs."""
    halved_flops: tuple[int, int]
    """Under XLA, a dense layer's product whose size is between these runs as two halves."""
    pad_last_batch: bool
    """The short last batch is filled with rows of weight zero, so that it needs no program of its own."""
    slice_steps: int
    """Steps in one call. Between calls the progress bar moves and Ctrl-C is heard."""
    evaluation_rows: int

    def halves(self, rows: int, inputs: int, units: int) -> Halves | None:
        """Halving the rows takes copies of the kernel, and halving the inputs takes copies of the activations."""
        least, most = self.halved_flops
        if not self.xla or min(rows, inputs, units) == 1 or not least <= 2 * rows * inputs * units < most:
            return None
        if rows % 2 == 0 and 2 * inputs * units < rows * (inputs + 2 * units):
            return "rows"
        return None if inputs % 2 else "inputs"


def choose_passes(plan: Plan, reused: bool = False) -> Passes:
    """`reused` is for a worker that trains many models, on one core."""
    model, batch = plan.model, plan.effective_batch_size
    rows_interact = any(
        kind_of(it.layer.name).mixes_rows or it.layer.arguments.get("activity_regularizer") for it in model.layers
    )
    row_bytes = sum(map(input_row_bytes, model.inputs))
    row_bytes += 2 * FLOAT_BYTES * sum(it.width for it in model.outputs)
    most = max(1, min(int(_SLICE_SECONDS / step_seconds(plan, batch)), _SLICE_BYTES // (batch * row_bytes)))
    steps = max(1, plan.steps_per_epoch)
    slices = -(-steps // most)
    sparse_terms = _WORDS_PER_ROW * sum(layer.width for layer in _sparse_layers(plan))
    widest = max(sparse_terms // 8, *(layer.width for layer in model.layers)) * plan.train.members * FLOAT_BYTES
    values = plan.train.members * batch * sum(layer.width for layer in model.layers)
    saved_on_sparse = 4e-9 * plan.train.members * batch * sparse_terms
    saved_on_all = saved_on_sparse + 3e-9 * (model.trainable_parameters + values)
    return Passes(
        xla=suits_xla(plan) and (reused or _compiling_pays(plan, saved_on_all)),
        xla_parts=not suits_xla(plan) and _compiling_pays(plan, saved_on_sparse + 1e-9 * model.trainable_parameters),
        halved_flops=(0, 0) if reused else _HALVED_FLOPS,
        pad_last_batch=not rows_interact,
        slice_steps=-(-steps // slices),
        evaluation_rows=max(1, min(32_768, _EVALUATION_BYTES // max(widest, row_bytes))),
    )


def suits_xla(plan: Plan) -> bool:
    """Of the random layers, only dropout is fast there."""
    return not any(kind_of(it.layer.name).random and it.layer.name != "dropout" for it in plan.model.layers)


def _compiling_pays(plan: Plan, saved_by_fusing: float) -> bool:
    """A graph pays for each operation that it launches besides the seconds in each step that fusing would save."""
    model, members = plan.model, plan.train.members
    arrays = members * sum(map(len, layer_terms(plan).values()))
    saved_each_step = 2e-5 * arrays + saved_by_fusing
    has_dropout = any(layer.layer.name == "dropout" for layer in model.layers)
    compiling = 0.25 + 0.07 * arrays + (0.4 if has_dropout else 0)
    return saved_each_step * plan.steps_per_epoch * max(plan.train.epochs, _FEWEST_EPOCHS) > compiling


def _sparse_layers(plan: Plan) -> list[LayerPlan]:
    sparse = {declared.keras_name for declared in plan.model.inputs if declared.sparse}
    return [it for it in plan.model.layers if kind_of(it.layer.name).is_dense and it.inputs[0] in sparse]


def step_seconds(plan: Plan, batch: int) -> float:
    skipped = sum(2 * 0.98 * layer.parameters for layer in _sparse_layers(plan))
    arithmetic = 3 * batch * (forward_flops(plan) - plan.train.members * skipped) / 60e9
    return arithmetic + 2e-9 * plan.model.trainable_parameters + 1e-5 * len(plan.model.layers) * plan.train.members


def describe_passes(plan: Plan, passes: Passes) -> list[str]:
    why = "" if passes.xla or not suits_xla(plan) else " (compiling would cost more than it saves)"
    short = plan.data.rows["train"] % plan.train.batch_size and plan.steps_per_epoch > 1
    widths = {it.keras_name: it.width for made in (plan.model.inputs, plan.model.layers) for it in made}
    sparse = _sparse_layers(plan)
    dense = [it for it in plan.model.layers if kind_of(it.layer.name).is_dense and it not in sparse]
    halved = sum(bool(passes.halves(plan.effective_batch_size, widths[it.inputs[0]], it.width)) for it in dense)
    said = {
        f"one {'XLA-compiled' if passes.xla else 'graph'} loop{why}, {passes.slice_steps:,} steps to a call": True,
        "rows are fed from shuffled shards on disk": plan.data.streamed,
        "the next call's rows are gathered meanwhile": True,
        "the optimizer's update and any sparse product are XLA-compiled": passes.xla_parts,
        "the short last batch shares the loop": passes.pad_last_batch and short,
        f"{halved} of {len(dense)} dense products run as two halves, on two cores": halved,
        "dropout's masks are drawn together": passes.xla
        and any(it.layer.name == "dropout" and it.layer["rate"] for it in plan.model.layers),
        **{f"`{declared.name}` stays sparse": declared.sparse for declared in plan.model.inputs},
    }
    return [text for text, applies in said.items() if applies]
