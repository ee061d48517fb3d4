"""Keras's serialized layers, optimizers and losses, as catalogue constructs."""

from typing import Any

from .. import catalogue
from ..plan import Construct

Config = dict[str, Any]

_ACTIVATION_LAYERS = {"ReLU": "relu", "LeakyReLU": "leaky_relu", "ELU": "elu", "Softmax": "softmax"}
_PLAIN = {
    "axis": (-1, 1, [-1], [1]),
    "noise_shape": (None,),
    "lora_rank": (None,),
    "renorm": (False, None),
    "shared_axes": (None,),
    "mask_zero": (False,),
    "rms_scaling": (False,),
    "quantization_config": (None,),
}


class Unsupported(Exception):
    """Its text names the thing that a spec cannot say."""


def _plain(name: str) -> str:
    return name.lower().replace("_", "")


def find_entry(kind: str, name: str) -> catalogue.Entry | None:
    known = catalogue.entries(kind)
    by_class = {_plain(entry.trait("keras") or ""): entry for entry in reversed(known.values())}
    return (by_class | {_plain(spelling): entry for spelling, entry in known.items()}).get(_plain(name))


def construct_of(kind: str, serialized: str | Config) -> Construct:
    name, config = (serialized, {}) if isinstance(serialized, str) else (serialized["class_name"], serialized["config"])
    if name == "function":
        name, config = config, {}
    if name == "Activation":
        return construct_of("activation", config["activation"])
    name = "pr_auc" if name == "AUC" and config.get("curve") == "PR" else _ACTIVATION_LAYERS.get(name, name)
    if (entry := find_entry(kind, name)) is None:
        raise Unsupported(f"the {kind} {name}")
    for key, usual in _PLAIN.items() if kind != "constraint" else ():
        if key in config and (list(config[key]) if isinstance(config[key], tuple) else config[key]) not in usual:
            raise Unsupported(f"{name} with {key}={config[key]}")
    if kind == "metric" and (cut := config.get("thresholds") or config.get("threshold")) not in (None, 0, 0.5):
        raise Unsupported(f"{name} at a threshold of {cut}, which a spec gives as the output's `threshold`")
    return Construct(
        entry.name,
        {key: _value(schema, config.get(key, schema.get("default"))) for key, schema in entry.parameters.items()},
    )


def _value(schema: catalogue.Schema, value: Any) -> Any:
    if isinstance(value, dict) and "class_name" not in value:
        value = value["name"]
    if "x-kind" not in schema or not isinstance(value, str | dict):
        return value if "enum" not in schema or value in schema["enum"] else schema["default"]
    found = construct_of(schema["x-kind"], value)
    return None if found.name == "linear" else found
