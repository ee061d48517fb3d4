"""Every private or undocumented part of Keras or TensorFlow that is used. Check each before allowing newer ones."""

import re
from typing import Any

from .libraries import tf


def producer_name(tensor: Any) -> str:
    """The name of the layer or operation that gave a symbolic tensor."""
    return str(tensor._keras_history.operation.name)


def rate_or_schedule(optimizer: Any) -> Any:
    """The public `learning_rate` gives only a schedule's present value."""
    return optimizer._learning_rate


def slots_of(optimizer: Any) -> dict[int, list[Any]]:
    """By each weight's id, the optimizer's variables for it. It keeps them in lists by position, or dicts by path."""
    weights, own = optimizer._trainable_variables, set(map(id, optimizer.variables))
    slots: dict[int, list[Any]] = {id(weight): [] for weight in weights}
    for name, kept in vars(optimizer).items():
        if isinstance(kept, dict):
            kept = [kept.get(weight.path) for weight in weights]
        if isinstance(kept, list) and len(kept) == len(weights) and name != "_variables":
            for weight, slot in zip(weights, kept, strict=True):
                if id(slot) in own:
                    slots[id(weight)].append(slot)
    return slots


def moving_averages(optimizer: Any) -> list[tuple[Any, Any]]:
    """Each weight, and the variable that holds its moving average, if the optimizer keeps any."""
    averages = optimizer._model_variables_moving_average if optimizer.use_ema else []
    return list(zip(optimizer._trainable_variables, averages, strict=False))


def branches_of(conditional: Any) -> list[Any]:
    """The graphs that an `If` operation runs when its condition is true, and when it is false."""
    return [conditional._true_graph, conditional._false_graph]


def operation_definition(kind: str) -> Any:
    return tf.Graph().op_def_for_type(kind)


def set_untracked(owner: Any, name: str, value: Any) -> None:
    """Keras would track a variable that is set in the usual way, and train it."""
    object.__setattr__(owner, name, value)


def stable_name(variable: Any) -> str:
    """Keras numbers an unnamed variable, such as one of Nadam's, by how many the process has made."""
    return re.sub(r"^variable_\d+$", "variable", variable.name)
