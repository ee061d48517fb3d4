"""Names for the variables of a Keras model and its optimizer, which are the same in every process."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from ...data.matrices import Array
from .internals import stable_name


def named_weights(model: Any) -> dict[str, Any]:
    return _by_layer(model, model.weights)


def named_variables(model: Any, optimizer: Any) -> dict[str, Any]:
    """No layer's name has a dot, so the optimizer's names are its own."""
    named, uses = _by_layer(model, model.variables), Counter[str]()
    for variable in optimizer.variables:
        name = f"optimizer.{stable_name(variable)}"
        uses[name] += 1
        # Adafactor gives several variables one name.
        named[name if uses[name] == 1 else f"{name}.{uses[name]}"] = variable
    return named


def values_of(variables: Mapping[str, Any]) -> dict[str, Array]:
    return {name: variable.numpy() for name, variable in variables.items()}


def _by_layer(model: Any, variables: list[Any]) -> dict[str, Any]:
    owners = {id(variable): layer.name for layer in model.layers for variable in layer.variables}
    return {f"{owners[id(variable)]}/{variable.name}": variable for variable in variables}
