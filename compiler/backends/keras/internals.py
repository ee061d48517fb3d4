"""Every use of a part of Keras that is private or undocumented. Check each one before allowing a newer Keras."""

import re
from typing import Any


def producer_name(tensor: Any) -> str:
    """The name of the layer or operation that gave a symbolic tensor."""
    return str(tensor._keras_history.operation.name)


def rate_or_schedule(optimizer: Any) -> Any:
    """The public `learning_rate` gives only a schedule's present value."""
    return optimizer._learning_rate


def next_seed(layer: Any) -> Any:
    """It advances a random layer's state, as calling the layer would."""
    return layer.seed_generator.next()


def set_untracked(owner: Any, name: str, value: Any) -> None:
    """Keras would track a variable that is set in the usual way, and train it."""
    object.__setattr__(owner, name, value)


def stable_name(variable: Any) -> str:
    """Keras numbers an unnamed variable, such as one of Nadam's, by how many the process has made."""
    return re.sub(r"^variable_\d+$", "variable", variable.name)
