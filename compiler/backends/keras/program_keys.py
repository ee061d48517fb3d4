"""Which plans can share compiled programs: those that differ only in rates, seeds and rows."""

from dataclasses import replace

import msgspec

from ...plan import Construct, Plan
from .passes import Passes, choose_passes, suits_xla

SCHEDULE_DIALS = ("initial_learning_rate", "decay_steps")


def shared_passes(plan: Plan) -> Passes:
    """Compiling pays here, since it is done once. Folds differ by a step, so the slice is rounded up."""
    passes = choose_passes(plan, reused=True)
    return replace(passes, slice_steps=1 << (passes.slice_steps - 1).bit_length())


def program_key(plan: Plan) -> bytes:
    def masked(value: object) -> object:
        if not isinstance(value, Construct):
            return value
        dials = {"dropout": ["rate"] if suits_xla(plan) else [], "l1": ["l1"], "l2": ["l2"]}.get(value.name)
        dials = ["learning_rate", "weight_decay", *SCHEDULE_DIALS] if dials is None else dials
        return value.name, {
            name: "dial" if name in dials and it and not isinstance(it, Construct) else masked(it)
            for name, it in value.arguments.items()
        }

    model, train = plan.model, plan.train
    return msgspec.json.encode(
        [
            [(it.name, it.keras_name, it.width, it.index_count) for it in model.inputs],
            [(it.keras_name, masked(it.layer), it.inputs) for it in model.layers],
            [(it.layer, it.loss, it.weight, it.reconstructs) for it in model.outputs],
            [masked(train.optimizer), train.members, plan.effective_batch_size],
            shared_passes(plan),
        ]
    )
