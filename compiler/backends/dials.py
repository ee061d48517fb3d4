"""Dials: the rates that a compiled step reads from memory, so that it serves all plans that differ only in them."""

from typing import NamedTuple

import msgspec

from ..plan import Plan
from ..plan.keras_calls import KerasCall, layer_calls, optimizer_call

_ARGUMENTS = {
    "layers.Dropout": ("rate",),
    "regularizers.L1": ("l1",),
    "regularizers.L2": ("l2",),
    "optimizers": ("learning_rate", "weight_decay", "initial_learning_rate", "decay_steps"),
}
"""By a Keras call's path, or its module. Keras only does arithmetic with these, as long as they are not 0."""


class Dial(NamedTuple):
    layer: str | None
    """None for the optimizer."""
    part: int
    """Which of the Keras layers that make up that layer."""
    path: tuple[str, ...]
    """The arguments that lead to it."""
    value: float

    @property
    def is_a_variable(self) -> bool:
        """Keras itself keeps a constant learning rate in a variable."""
        return self.path == ("learning_rate",)


def separate_dials(plan: Plan) -> tuple[bytes, list[Dial]]:
    """What else a step's trace depends on, and the dials."""
    dials = []

    def masked(call: KerasCall, layer: str | None, part: int, path: tuple[str, ...] = ()) -> object:
        names = _ARGUMENTS.get(call.path) or _ARGUMENTS.get(call.path.partition(".")[0], ())
        arguments = dict(call.arguments)
        for name, value in call.arguments.items():
            if isinstance(value, KerasCall):
                arguments[name] = masked(value, layer, part, (*path, name))
            elif name in names and value:
                arguments[name] = "dial"
                dials.append(Dial(layer, part, (*path, name), float(value)))
        return call.path, arguments

    model = plan.model
    layers = [
        (it.inputs, [masked(call, it.keras_name, part) for part, call in enumerate(layer_calls(model, it))])
        for it in model.layers
    ]
    inputs = [(it.name, it.keras_name, it.width, it.sparse) for it in model.inputs]
    outputs = [(it.layer, it.loss, it.weight, it.reconstructs) for it in model.outputs]
    optimizer = masked(optimizer_call(plan), None, 0)
    return msgspec.json.encode([inputs, layers, outputs, optimizer, plan.train.members]), dials
