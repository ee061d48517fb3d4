"""An engine whose compiled programs serve many plans, which differ only in rates, seeds and rows."""

from collections.abc import Iterator, Mapping
from typing import Any

from ...data.targets import TargetScale
from ...plan import Plan
from .engine import KerasEngine
from .internals import rate_or_schedule, set_untracked
from .isolation import own_settings
from .libraries import keras, tf
from .network import Network, make_optimizer
from .program_keys import SCHEDULE_DIALS, shared_passes
from .variables import named_variables, values_of


class ReusableKerasEngine(KerasEngine):
    """Its rates are variables, so that a compiled program reads them anew at each call."""

    def __init__(self, plan: Plan, scales: Mapping[str, TargetScale]) -> None:
        super().__init__(plan, scales, shared_passes(plan))
        self._dials = []
        for owner, name in self._find_dials(self.network, self._trainee.optimizer):
            self._dials.append(tf.Variable(float(getattr(owner, name)), trainable=False))
            set_untracked(owner, name, self._dials[-1])

    @own_settings()
    def start_again(self, plan: Plan, scales: Mapping[str, TargetScale]) -> None:
        network, optimizer = Network(plan, scales), make_optimizer(plan)
        optimizer.build(network.model.trainable_weights)
        self.assign(values_of(named_variables(network.model, optimizer)))
        for dial, (owner, name) in zip(self._dials, self._find_dials(network, optimizer), strict=True):
            dial.assign(float(getattr(owner, name)))
        self.plan, self._scales = plan, scales

    @own_settings()
    def penalty(self) -> float:
        weights = [it for it in self.network.model.trainable_weights if it.regularizer]
        return float(sum(weight.regularizer(weight) for weight in weights)) / self.plan.train.members

    def _find_dials(self, network: Network, optimizer: Any) -> Iterator[tuple[Any, str]]:
        found = [(optimizer, "weight_decay"), *((rate_or_schedule(optimizer), name) for name in SCHEDULE_DIALS)]
        for layer in network.model.layers:
            if self.passes.xla and isinstance(layer, keras.layers.Dropout):
                found.append((layer, "rate"))
            for penalty in (layer.activity_regularizer, *(weight.regularizer for weight in layer.weights)):
                found += [(penalty, name) for name in ("l1", "l2") if type(penalty).__name__ == name.upper()]
        return ((owner, name) for owner, name in found if getattr(owner, name, None))
