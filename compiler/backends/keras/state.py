"""A plan's Keras model and optimizer, with their variables by name."""

from pathlib import Path

from ...data.matrices import Array
from ...plan import Plan
from ...plan.keras_calls import KerasCall, optimizer_call
from ..engine import NamedArrays, Scales
from .internals import moving_averages
from .isolation import own_settings
from .network import Network, make, make_optimizer
from .variables import named_variables, named_weights, values_of


class ModelState:
    """The part of an `Engine` that is not its loop."""

    @own_settings()
    def __init__(self, plan: Plan, scales: Scales) -> None:
        self.plan = plan
        self.network = Network(plan, scales)
        self.optimizer = make_optimizer(plan)
        self.optimizer.build(self.network.model.trainable_weights)
        self.named_weights = named_weights(self.network.model)
        self.named_variables = named_variables(self.network.model, self.optimizer)

    def weights(self) -> NamedArrays:
        return values_of(self.named_weights)

    def variables(self) -> NamedArrays:
        return values_of(self.named_variables)

    def assign(self, values: NamedArrays) -> None:
        for name, value in values.items():
            self.named_variables[name].assign(value)

    @own_settings()
    def learning_rates(self, steps: Array) -> list[float]:
        rate = optimizer_call(self.plan).arguments.get("learning_rate")
        if not isinstance(rate, KerasCall):
            return [float(self.optimizer.learning_rate)] * len(steps)
        return list(map(float, map(make(rate), steps)))

    @own_settings()
    def penalty(self) -> float:
        regularized = [it for it in self.named_weights.values() if it.trainable and it.regularizer]
        return float(sum(weight.regularizer(weight) for weight in regularized)) / self.plan.train.members

    def averages(self) -> dict[str, str]:
        """By each weight's name, that of its moving average."""
        names = {id(variable): name for name, variable in self.named_variables.items()}
        return {names[id(weight)]: names[id(average)] for weight, average in moving_averages(self.optimizer)}

    def finish(self) -> None:
        self.optimizer.finalize_variable_values(self.network.model.trainable_weights)

    @own_settings()
    def save(self, path: Path) -> None:
        self.network.compile(self.optimizer).save(path)
