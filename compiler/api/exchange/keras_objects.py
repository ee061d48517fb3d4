"""Keras's serialized layers, optimizers and losses, as catalogue constructs."""

from collections.abc import Collection, Iterator
from typing import Any

from ...common.wording import shorten
from ...language import catalogue
from ...plan import Construct

Config = dict[str, Any]

_ACTIVATION_LAYERS = {"ReLU": "relu", "LeakyReLU": "leaky_relu", "ELU": "elu", "Softmax": "softmax"}
_TRAINING_ONLY = ("seed", "activity_regularizer", "synchronized", "trainable", "dtype")
"""A layer that loses one of these still computes the same from the same weights."""
_RESOLVED_DEFAULTS = {"trainable": True, "dtype": "float32", "data_format": "channels_last"}
"""What a config holds where the signature says None."""


class Unsupported(Exception):
    """Its text names the thing that a spec cannot say."""


def _plain(name: str) -> str:
    return name.lower().replace("_", "")


def find_entry(kind: str, name: str) -> catalogue.Entry | None:
    known = catalogue.entries(kind)
    by_class = {_plain(entry.traits.keras): entry for entry in reversed(known.values())}
    return (by_class | {_plain(spelling): entry for spelling, entry in known.items()}).get(_plain(name))


def unwrapped(value: Any) -> Any:
    """Tuples, arrays and dtype policies as plain values."""
    match value:
        case {"class_name": "__tuple__" | "__numpy__" | "__tensor__", "config": {"value": inner}}:
            return unwrapped(inner)
        case {"class_name": "DTypePolicy", "config": {"name": name}}:
            return name
        case list() | tuple():
            return list(map(unwrapped, value))
    return value


def construct_of(kind: str, serialized: str | Config, lost: list[str], handled: Collection[str] = ()) -> Construct:
    """Every setting is carried over, `handled` by the caller, or added to `lost`."""
    if isinstance(serialized, str) or serialized["class_name"] == "function":
        serialized = {"class_name": serialized if isinstance(serialized, str) else serialized["config"], "config": {}}
    theirs, config = str(serialized["class_name"]), serialized["config"]
    if theirs == "Activation":
        account_for_the_rest(kind, serialized, lost, ["activation"])
        return construct_of("activation", config["activation"], lost)
    name = "pr_auc" if theirs == "AUC" and config.get("curve") == "PR" else _ACTIVATION_LAYERS.get(theirs, theirs)
    if (entry := find_entry(kind, name)) is None:
        raise Unsupported(f"the {kind} {name}")
    arguments = {}
    for key, schema in entry.parameters.items():
        value = unwrapped(config.get(key, schema.get("default")))
        if not _is_object(schema, value) and not entry.validator(key).is_valid(value):
            _lose(kind, theirs, key, value, lost, needed="default" not in schema)
            value = schema["default"]
        arguments[key] = _nested(schema["x-kind"], value, lost) if _is_object(schema, value) else value
    account_for_the_rest(kind, serialized, lost, [*arguments, *handled, "curve"])
    return Construct(entry.name, arguments)


def _is_object(schema: catalogue.Schema, value: Any) -> bool:
    return "x-kind" in schema and isinstance(value, str | dict)


def _nested(kind: str, value: str | Config, lost: list[str]) -> Construct | None:
    """The catalogue gives a default as a name alone."""
    found = construct_of(kind, value["name"] if isinstance(value, dict) and "class_name" not in value else value, lost)
    return None if found.name == "linear" else found


def account_for_the_rest(kind: str, serialized: Config, lost: list[str], handled: Collection[str]) -> None:
    for key, value in _changed_settings(serialized):
        if key not in handled and not (key == "axis" and kind != "constraint" and value in (-1, 1, [-1], [1])):
            _lose(kind, serialized["class_name"], key, value, lost)


def _changed_settings(serialized: Config) -> Iterator[tuple[str, Any]]:
    """An axis always counts, since some operations start from the batch's."""
    from ...backends.keras.saved import default_arguments

    defaults = default_arguments(serialized) | _RESOLVED_DEFAULTS
    for key, written in serialized["config"].items():
        value, default = unwrapped(written), unwrapped(defaults.get(key, False))
        across_rows = key == "axis" and "ops" in serialized["module"].split(".")
        if key != "name" and (across_rows or value not in (default, None, [])):
            yield key, value


def _lose(kind: str, owner: str, key: str, value: Any, lost: list[str], needed: bool = False) -> None:
    shown = value["class_name"] if isinstance(value, dict) and "class_name" in value else shorten(str(value), 30)
    if needed or (kind in ("layer", "merge", "activation") and key not in _TRAINING_ONLY):
        raise Unsupported(f"{owner} with {key}={shown}")
    lost.append(f"{key}={shown} of {owner}")
