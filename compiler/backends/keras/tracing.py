"""Traces a step of a Keras model, for the native back end to compile."""

from collections.abc import Sequence
from typing import Any

from ..batches import takes_class_numbers
from ..dials import Dial
from ..traces import Argument, Trace
from .dials import turned_by
from .graphs import plain_graph
from .internals import slots_of
from .isolation import own_settings
from .libraries import tf
from .network import Member, Tensor, layers_of, make_optimizer
from .state import ModelState
from .steps import Steps


class Tracer:
    """The members make one group, or a group each if they are `apart`. The first group's step serves them all."""

    def __init__(self, state: ModelState, training: bool, apart: bool = False) -> None:
        self._state, self._training, members = state, training, state.network.members
        self._groups = [[member] for member in members] if apart else [members]

    def variable_names(self) -> list[list[str]]:
        """For each group, the names of the variables that the trace's numbers stand for."""
        names = {id(variable): name for name, variable in self._state.named_variables.items()}
        slots = slots_of(self._state.optimizer)
        return [[names[id(it)] for it in _variables(group, self._state.optimizer, slots)] for group in self._groups]

    @own_settings()
    def trace(self, batch: int, dials: Sequence[Dial]) -> Trace:
        plan, group, optimizer = self._state.plan, self._groups[0], self._state.optimizer
        if len(self._groups) > 1:
            optimizer = make_optimizer(plan)
            optimizer.build([weight for layer in layers_of(group) for weight in layer.trainable_weights])
        steps = Steps(self._state.network, group, optimizer)

        def step(inputs: list[Tensor], targets: list[Tensor], weights: list[Tensor], rates: list[Tensor]) -> Any:
            with turned_by(rates, dials, group, optimizer):
                return (steps.train if self._training else steps.score)(inputs, targets, weights)

        outputs = list(enumerate(plan.model.outputs))
        given = [
            [Argument("input", number, (batch, it.width), "float32") for number, it in enumerate(plan.model.inputs)],
            [
                Argument("target", number, (batch,), "int32")
                if takes_class_numbers(it)
                else Argument("target", number, (batch, it.width), "float32")
                for number, it in outputs
            ],
            [Argument("weight", number, (batch,), "float32") for number, _ in outputs],
            [Argument("dial", number, (), "float32") for number in range(len(dials))],
        ]
        specs = [[tf.TensorSpec(it.shape, it.dtype) for it in arguments] for arguments in given]
        traced = tf.function(step, autograph=False).get_concrete_function(*specs)
        by_handle = {
            id(it.value.handle): Argument("variable", number, tuple(it.shape), it.dtype)
            for number, it in enumerate(_variables(group, optimizer, slots_of(optimizer)))
        }
        captured = [by_handle[id(handle)] for handle in traced.captured_inputs if handle.dtype == tf.resource]
        return Trace(plain_graph(traced.graph), [it for arguments in given for it in arguments] + captured)


def _variables(group: Sequence[Member], optimizer: Any, slots: dict[int, list[Any]]) -> list[Any]:
    """In an order that is the same for each group: its own, the optimizer's for those, and the optimizer's rest."""
    own = [variable for layer in layers_of(group) for variable in layer.variables]
    taken = {id(slot) for each in slots.values() for slot in each}
    rest = [variable for variable in optimizer.variables if id(variable) not in taken]
    return [*own, *(slot for variable in own for slot in slots.get(id(variable), [])), *rest]
