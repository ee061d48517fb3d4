"""Plan to Keras layers, and the plain Functional model that users keep."""

import sys
from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from ...data.targets import TargetScale
from ...plan import OutputPlan, Plan
from ...plan.keras_calls import KerasCall, keras_call, layer_calls, optimizer_call
from ..members import member_prefixes
from .internals import producer_name
from .isolation import own_seeds, own_settings
from .libraries import keras

Tensor = Any
Apply = Callable[[Any, list[Tensor]], Tensor]
"""Applies a layer to its inputs."""
Member = dict[str, list[Any]]
"""For each layer of the plan, the Keras layers and plain functions that make it up."""

_FRAMES_PER_LAYER = 12
_SPARE_FRAMES = 500


@own_settings()
def make(call: KerasCall) -> Any:
    arguments = {name: make(it) if isinstance(it, KerasCall) else it for name, it in call.arguments.items()}
    maker = reduce(getattr, call.path.split("."), keras)
    return partial(maker, **arguments) if call.is_function else maker(**arguments)


def make_optimizer(plan: Plan) -> Any:
    return make(optimizer_call(plan))


def make_loss(output: OutputPlan) -> Any:
    return make(keras_call("loss", output.loss))


class Network:
    """The layers of every member. The model that users keep and the steps that train it share them."""

    def __init__(self, plan: Plan, scales: Mapping[str, TargetScale]) -> None:
        self.plan = plan
        # Keras walks the graph by recursion, also when the caller later uses a very deep model, so this has to stay.
        sys.setrecursionlimit(max(sys.getrecursionlimit(), _SPARE_FRAMES + _FRAMES_PER_LAYER * len(plan.model.layers)))
        with own_settings(), own_seeds(plan.train.seed):
            self.members = [self._make_layers(prefix) for prefix in member_prefixes(plan)]
            self.model = self._functional(scales)

    def _make_layers(self, prefix: str) -> Member:
        model = self.plan.model
        return {layer.keras_name: list(map(make, layer_calls(model, layer, prefix))) for layer in model.layers}

    def forward(self, members: Sequence[Member], inputs: Sequence[Tensor], apply: Apply) -> list[list[Tensor]]:
        """For each output, what each member gives."""
        by_member = [self._forward(layers, inputs, apply) for layers in members]
        return [[tensors[output.layer] for tensors in by_member] for output in self.plan.model.outputs]

    def _forward(self, layers: Member, inputs: Sequence[Tensor], apply: Apply) -> dict[str, Tensor]:
        tensors = {declared.keras_name: it for declared, it in zip(self.plan.model.inputs, inputs, strict=True)}
        for layer in self.plan.model.layers:
            first, *rest = layers[layer.keras_name]
            tensor = apply(first, [tensors[name] for name in layer.inputs])
            tensors[layer.keras_name] = reduce(lambda value, part: apply(part, [value]), rest, tensor)
        return tensors

    def _functional(self, scales: Mapping[str, TargetScale]) -> Any:
        model = self.plan.model
        inputs = [keras.Input((declared.width,), name=declared.keras_name) for declared in model.inputs]
        outputs = [
            self._finished(output, members, scales.get(output.name))
            for output, members in zip(model.outputs, self.forward(self.members, inputs, plainly), strict=True)
        ]
        name = self.plan.name if self.plan.name.isascii() and self.plan.name.isidentifier() else "model"
        return keras.Model(
            inputs if len(inputs) > 1 else inputs[0], outputs if len(outputs) > 1 else outputs[0], name=name
        )

    def _finished(self, output: OutputPlan, members: list[Tensor], scale: TargetScale | None) -> Tensor:
        """The members' average, in the user's units, under the output's name."""
        steps: list[Callable[..., Any]] = [keras.layers.Average] if len(members) > 1 else []
        steps += _unscaling(scale) if scale else []
        if not steps and producer_name(members[0]) != output.keras_name:
            steps.append(keras.layers.Identity)
        tensor = members if len(members) > 1 else members[0]
        for remaining, step in zip(range(len(steps) - 1, -1, -1), steps, strict=True):
            tensor = step(name=f"{output.keras_name}__last{remaining}" if remaining else output.keras_name)(tensor)
        return tensor

    @own_settings()
    def compile(self, optimizer: Any) -> Any:
        """The plain model, ready for `model.fit`."""
        outputs = self.plan.model.outputs
        losses = [make_loss(output) for output in outputs]
        weights = [output.weight for output in outputs]
        self.model.compile(optimizer, losses if len(losses) > 1 else losses[0], weights if weights != [1] else None)
        return self.model


def _unscaling(scale: TargetScale) -> list[Callable[..., Any]]:
    # TensorFlow rounds a list of numbers to float32 even on its way to float64, but not an array.
    numbers, options = (np.array, {"dtype": "float64"}) if scale.needs_float64 else (list, {})
    steps = [partial(keras.layers.Rescaling, numbers(scale.spread), numbers(scale.centre))]
    if scale.log:
        steps += [partial(keras.layers.Activation, "exponential"), partial(keras.layers.Rescaling, 1.0, -1.0)]
    return [partial(step, **options) for step in steps]


def layers_of(members: Sequence[Member]) -> list[Any]:
    return [it for member in members for parts in member.values() for it in parts if isinstance(it, keras.Layer)]


def plainly(layer: Any, inputs: list[Tensor], **options: Any) -> Tensor:
    return layer(inputs if len(inputs) > 1 else inputs[0], **options)
