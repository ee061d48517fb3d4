"""An engine whose compiled programs serve many plans, which differ only in rates, seeds and rows."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import keras
import msgspec
import tensorflow as tf

from ...data.targets import TargetScale
from ...plan import Construct, Plan
from ...plan.passes import Passes, choose_passes, suits_xla
from .engine import Engine
from .isolation import own_settings
from .network import Network, make_optimizer

_SCHEDULE_DIALS = ("initial_learning_rate", "decay_steps")


def shared_passes(plan: Plan) -> Passes:
    """Compiling pays here, since it is done once. Folds differ by a step, so the slice is rounded up."""
    passes = choose_passes(plan, reused=True)
    return replace(passes, slice_steps=1 << (passes.slice_steps - 1).bit_length())


def program_key(plan: Plan) -> bytes:
    """Equal for plans that can share programs."""

    def masked(value: object) -> object:
        if not isinstance(value, Construct):
            return value
        dials = {"dropout": ["rate"] * suits_xla(plan), "l1": ["l1"], "l2": ["l2"]}.get(value.name)
        dials = ["learning_rate", "weight_decay", *_SCHEDULE_DIALS] if dials is None else dials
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
            [masked(train.optimizer), train.members, min(train.batch_size, plan.data.rows["train"])],
            shared_passes(plan),
        ]
    )


class ReusableEngine(Engine):
    """Its rates are variables, so that a compiled program reads them anew at each call."""

    def __init__(self, plan: Plan, scales: Mapping[str, TargetScale]) -> None:
        super().__init__(plan, scales, shared_passes(plan))
        self._dials = []
        for owner, name in self._find_dials(self.network, self._trainee.optimizer):
            self._dials.append(tf.Variable(float(getattr(owner, name)), trainable=False))
            # Keras would track a variable that is set in the usual way, and train it.
            object.__setattr__(owner, name, self._dials[-1])

    @own_settings()
    def start_again(self, plan: Plan, scales: Mapping[str, TargetScale]) -> None:
        """Puts the engine in the state that a new one would have."""
        network, optimizer = Network(plan, scales), make_optimizer(plan)
        optimizer.build(network.model.trainable_weights)
        self.set_variables([variable.numpy() for variable in network.model.variables + optimizer.variables])
        for dial, (owner, name) in zip(self._dials, self._find_dials(network, optimizer), strict=True):
            dial.assign(float(getattr(owner, name)))
        self.plan, self._scales = plan, scales

    @own_settings()
    def penalty(self) -> float:
        """The weight regularizers' part of the loss."""
        weights = [it for it in self.network.model.trainable_weights if it.regularizer]
        return float(sum(weight.regularizer(weight) for weight in weights)) / self.plan.train.members

    def _find_dials(self, network: Network, optimizer: Any) -> Iterator[tuple[Any, str]]:
        found = [(optimizer, "weight_decay"), *((optimizer._learning_rate, name) for name in _SCHEDULE_DIALS)]
        for layer in network.model.layers:
            found += [(layer, "rate")] * (self.passes.xla and isinstance(layer, keras.layers.Dropout))
            for penalty in (layer.activity_regularizer, *(weight.regularizer for weight in layer.weights)):
                found += [(penalty, name) for name in ("l1", "l2") if type(penalty).__name__ == name.upper()]
        return ((owner, name) for owner, name in found if getattr(owner, name, None))
