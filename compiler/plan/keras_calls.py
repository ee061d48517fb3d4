"""The Keras call that each construct stands for. The back end makes these calls; an export prints them."""

import keyword
import math
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from ..language import catalogue
from .layer_kinds import kind_of
from .types import Construct, LayerPlan, ModelPlan, Plan

MODULES = {
    "layer": "layers",
    "merge": "layers",
    "activation": "activations",
    "initializer": "initializers",
    "regularizer": "regularizers",
    "constraint": "constraints",
    "optimizer": "optimizers",
    "schedule": "optimizers.schedules",
    "loss": "losses",
    "metric": "metrics",
}
ACTIVATION_LAYERS = {"relu": "ReLU", "leaky_relu": "LeakyReLU", "elu": "ELU"}
LAYER_PATH = "(^|/|__)"
"""What comes before a layer's name in a weight's path: nothing, a model, or a member's prefix."""
OUTPUT_WEIGHTS = "(__1)?/"
"""What follows an output layer's name in the pattern for its weights."""


@dataclass(frozen=True)
class KerasCall:
    """`keras.PATH(**arguments)`. Arguments that are left at Keras's defaults are left out."""

    path: str
    arguments: dict[str, Any]

    @property
    def is_function(self) -> bool:
        """It takes a tensor before its arguments, and has no name."""
        return self.path.startswith(("activations.", "ops."))

    def given(self, **more: Any) -> "KerasCall":
        return KerasCall(self.path, self.arguments | more)


def changed_arguments(entry: catalogue.Entry, construct: Construct) -> dict[str, Any]:
    """The arguments that differ from their defaults."""
    return {
        name: value for name, value in construct.arguments.items() if not _is_default(entry.parameters[name], value)
    }


def _is_default(schema: catalogue.Schema, value: Any) -> bool:
    if "default" not in schema:
        return False
    if not isinstance(value, Construct):
        return bool(value == schema["default"])
    inner = catalogue.entry(schema["x-kind"], value.name)
    return schema["default"] == {"name": value.name} and not changed_arguments(inner, value)


def keras_call(kind: str, construct: Construct) -> KerasCall:
    entry = catalogue.entry(kind, construct.name)
    arguments = {
        name: _keras_value(entry.parameters[name], value) for name, value in changed_arguments(entry, construct).items()
    }
    return KerasCall(f"{MODULES[entry.kind]}.{entry.traits.keras}", arguments)


def _keras_value(schema: catalogue.Schema, value: Any) -> Any:
    """Keras takes a tensor's type from its value, so a rate of 1 must reach it as 1.0."""
    if isinstance(value, Construct):
        return keras_call(schema["x-kind"], value)
    if isinstance(value, list):
        return [_keras_value(schema["items"], item) for item in value]
    return float(value) if value is not None and "number" in schema.get("type", "") else value


def optimizer_call(plan: Plan) -> KerasCall:
    train = plan.train
    optimizer, rate = train.optimizer, train.optimizer["learning_rate"]
    call = keras_call("optimizer", optimizer)
    if isinstance(rate, Construct) and (length := catalogue.entry("schedule", rate.name).traits.length):
        # With no data, a schedule's length is unknown, and an epoch counts as one step.
        call = call.given(learning_rate=call.arguments["learning_rate"].given(**{length: rate[length] or train.epochs}))
    # Keras 3 ignores `decay`. Keras 2's is exactly this schedule.
    if decay := call.arguments.pop("decay", 0):
        schedule = {
            "initial_learning_rate": float(optimizer.number("learning_rate")),
            "decay_steps": 1,
            "decay_rate": decay,
        }
        call = call.given(learning_rate=KerasCall("optimizers.schedules.InverseTimeDecay", schedule))
    if optimizer.name == "muon":
        # Keras advises AdamW for output layers and embeddings. It searches for these patterns in each weight's path.
        outputs = _output_layers(plan.model) if call.arguments.pop("exclude_outputs", True) else []
        periodic = [it.keras_name for it in plan.model.layers if kind_of(it.layer.name).expands]
        ends = [name + OUTPUT_WEIGHTS for name in outputs] + [f"{name}__[13]/" for name in periodic]
        patterns = [LAYER_PATH + it for it in ends]
        call = call.given(exclude_layers=patterns) if patterns else call
    return call


def _output_layers(model: ModelPlan) -> list[str]:
    """The dense layers that no other one separates from an output."""
    reached, found = {output.layer for output in model.outputs}, []
    for layer in reversed(model.layers):
        if layer.keras_name in reached and kind_of(layer.layer.name).is_dense:
            found.append(layer.keras_name)
        elif layer.keras_name in reached:
            reached.update(layer.inputs)
    return found


def layer_calls(model: ModelPlan, layer: LayerPlan, prefix: str = "") -> list[KerasCall]:
    """The Keras layers, in order, that make up one of ours. Some may be plain functions."""
    index_count = next((it.index_count for it in model.inputs if it.keras_name == layer.inputs[0]), None)
    composed = COMPOSED.get(layer.layer.name)
    calls = composed(layer.layer, layer.width) if composed else _unnamed_calls(layer.layer, index_count)
    # The plan's names have no double underscore, so these cannot clash with them.
    names = [f"{layer.keras_name}__{position}" for position in range(1, len(calls))] + [layer.keras_name]
    # Keras names a plain function's operation itself, as `celu` or `celu_1`, which is how we would name this layer.
    if calls[0].path == "layers.Activation" and _is_ever_a_function(layer.layer, model):
        names[-1] += "__layer"
    return [
        call if call.is_function else call.given(name=prefix + name) for call, name in zip(calls, names, strict=True)
    ]


def _is_ever_a_function(activation: Construct, model: ModelPlan) -> bool:
    if not activation.arguments or activation.name in ACTIVATION_LAYERS:
        return False
    uses = (it for layer in model.layers for it in (layer.layer, layer.layer.arguments.get("activation")))
    return any(isinstance(it, Construct) and it.name == activation.name and it != activation for it in uses)


def _unnamed_calls(layer: Construct, index_count: int | None) -> list[KerasCall]:
    entry = catalogue.layer_entry(layer.name)
    if entry.kind == "activation":
        return [_activation_call(layer)]
    call, kind = keras_call(entry.kind, layer), kind_of(layer.name)
    if kind.reads_indices:
        return [KerasCall(call.path, {"input_dim": index_count} | call.arguments), KerasCall("layers.Flatten", {})]
    if not kind.is_dense or layer["activation"] is None:
        return [call]
    activation = _activation_call(layer.nested("activation"))
    if activation.path == "layers.Activation":
        return [call.given(activation=layer.nested("activation").name)]
    # Keras can save a Dense layer's activation only by name, so one with arguments follows the layer.
    del call.arguments["activation"]
    penalty = call.arguments.pop("activity_regularizer", None)
    # Keras cannot save an Identity layer that has a regularizer.
    penalized = KerasCall("layers.Activation", {"activation": "linear", "activity_regularizer": penalty})
    return [call, activation, *([penalized] if penalty else [])]


def _periodic_calls(layer: Construct, width: int) -> list[KerasCall]:
    length, frequencies = layer.integer("output_dim"), layer.integer("frequencies")
    waves = {
        "equation": "bf,fk->bfk",
        "output_shape": (width // length, frequencies),
        "bias_axes": "fk",
        "kernel_initializer": KerasCall("initializers.RandomNormal", {"stddev": float(layer.number("stddev"))}),
        "bias_initializer": _uniform_within(math.pi),
    }
    maps = {
        "equation": "bfk,fkd->bfd",
        "output_shape": (width // length, length),
        "bias_axes": "fd",
        "kernel_initializer": _uniform_within(1 / math.sqrt(frequencies)),
    }
    return [
        KerasCall("layers.EinsumDense", waves),
        KerasCall("ops.cos", {}),
        KerasCall("layers.EinsumDense", maps),
        KerasCall("layers.Flatten", {}),
    ]


def _uniform_within(limit: float) -> KerasCall:
    return KerasCall("initializers.RandomUniform", {"minval": -limit, "maxval": limit})


def _scale_calls(layer: Construct, width: int) -> list[KerasCall]:
    gain = float(layer.number("gain"))
    start = KerasCall("initializers.Constant", {"value": 1 / gain})
    call = KerasCall("layers.EinsumDense", {"equation": "bf,f->bf", "output_shape": width, "kernel_initializer": start})
    if layer["scale_regularizer"]:
        call = call.given(kernel_regularizer=keras_call("regularizer", layer.nested("scale_regularizer")))
    return [call] if gain == 1 else [call, KerasCall("layers.Rescaling", {"scale": gain})]


COMPOSED = {"periodic": _periodic_calls, "scale": _scale_calls}
"""The layers that Keras has no class for. Each function takes the layer and the width of its result."""


def with_callable_inputs(plan: Plan) -> Plan:
    """A SavedModel takes its inputs as Python's keyword arguments, so `class` must become `class_` there."""

    def callable_name(name: str) -> str:
        taken = name in inputs and (keyword.iskeyword(name) or name == "self")
        return f"{name}_" if taken else name

    model, inputs = plan.model, {it.keras_name for it in plan.model.inputs}
    renamed = replace(
        model,
        inputs=[replace(it, keras_name=callable_name(it.keras_name)) for it in model.inputs],
        layers=[replace(it, inputs=list(map(callable_name, it.inputs))) for it in model.layers],
        outputs=[replace(it, layer=callable_name(it.layer)) for it in model.outputs],
    )
    return replace(plan, model=renamed)


def _activation_call(activation: Construct) -> KerasCall:
    entry = catalogue.entry("activation", activation.name)
    arguments = {name: _keras_value(entry.parameters[name], value) for name, value in activation.arguments.items()}
    # An Activation layer takes its width to be its input's, and glu halves it.
    if not changed_arguments(entry, activation) and kind_of(activation.name).keeps_width:
        return KerasCall("layers.Activation", {"activation": activation.name})
    if activation.name in ACTIVATION_LAYERS:
        return KerasCall(f"layers.{ACTIVATION_LAYERS[activation.name]}", arguments)
    return KerasCall(f"activations.{activation.name}", arguments)
