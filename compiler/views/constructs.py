"""Constructs written back as a spec would write them."""

from ..common.wording import shorten
from ..language import catalogue
from ..plan import Construct, ModelPlan, Value
from ..plan.keras_calls import changed_arguments

_POSITIONAL = {"dense": ("units", "activation"), "fill": ("value",)}


def spell_value(value: Value, digits: int = 6) -> str:
    if value is None or isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list):
        return f"[{', '.join(spell_value(item, digits) for item in value)}]"
    if isinstance(value, float):
        return repr(float(f"{value:.{digits}g}")).removesuffix(".0").replace("e-0", "e-")
    return spell_in_full(value) if isinstance(value, Construct) else str(value)


def spell_in_full(construct: Construct) -> str:
    arguments = ", ".join(f"{name} = {spell_value(value)}" for name, value in construct.arguments.items())
    return f"{construct.name}({arguments})" if arguments else construct.name


def spell_briefly(entry: catalogue.Entry, construct: Construct, digits: int = 6) -> str:
    """Only what differs from the defaults."""
    changed = changed_arguments(entry, construct)
    if construct.name == "fill":
        changed = {"value": construct["value"]} | changed
    parts: list[str] = []
    for position, (name, value) in enumerate(changed.items()):
        schema = entry.parameters[name]
        text = spell_value(value, digits)
        if isinstance(value, Construct):
            text = spell_briefly(catalogue.entry(schema["x-kind"], value.name), value, digits)
        unnamed = "default" not in schema or name in _POSITIONAL.get(construct.name, ())
        in_place = list(changed)[: position + 1] == list(entry.parameters)[: position + 1]
        parts.append(text if unnamed and in_place and not any(" = " in it for it in parts) else f"{name} = {text}")
    return f"{construct.name}({', '.join(parts)})" if parts else construct.name


def spell_layer(layer: Construct, digits: int = 6) -> str:
    return spell_briefly(catalogue.layer_entry(layer.name), layer, digits)


def tensor_names(model: ModelPlan) -> dict[str, str]:
    """For each Keras name, what the spec calls that tensor, if it calls it anything."""
    names = {layer.keras_name: layer.keras_name for layer in model.layers}
    names |= {output.layer: shorten(output.name) for output in model.outputs}
    names |= {layer.keras_name: layer.tensor for layer in model.layers if layer.tensor}
    return names | {declared.keras_name: declared.name for declared in model.inputs}


def spell_encoders(encoders: list[Construct]) -> str:
    return " -> ".join(spell_briefly(catalogue.entry("encoder", it.name), it) for it in encoders)
