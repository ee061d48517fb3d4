"""The catalogue: each construct's arguments, defaults and description, read from its JSON Schema."""

import json
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib.resources import files
from typing import TYPE_CHECKING, Any

import msgspec

from .traits import Traits

if TYPE_CHECKING:
    from jsonschema import Draft202012Validator

Schema = dict[str, Any]

KINDS = (
    "layer",
    "activation",
    "merge",
    "encoder",
    "initializer",
    "regularizer",
    "constraint",
    "optimizer",
    "schedule",
    "loss",
    "metric",
    "split",
    "selection",
    "search",
)


@dataclass(frozen=True, eq=False)
class Entry:
    kind: str
    name: str
    schema: Schema
    parameters: dict[str, Schema]
    """In positional order."""
    _validators: "dict[str, Draft202012Validator]" = field(default_factory=dict)

    @property
    def description(self) -> str:
        return str(self.schema["description"])

    def validator(self, parameter: str) -> "Draft202012Validator":
        if parameter not in self._validators:
            from jsonschema import Draft202012Validator

            self._validators[parameter] = Draft202012Validator(self.parameters[parameter])
        return self._validators[parameter]

    @cached_property
    def traits(self) -> Traits:
        return msgspec.convert(self.schema, Traits)


def grammar_file(name: str) -> str:
    return (files("mlpspec.grammar") / name).read_text(encoding="utf-8")


@cache
def _definitions(kind: str) -> dict[str, Schema]:
    return dict(json.loads(grammar_file(f"catalogue/{kind}.json"))["$defs"])


def _shared(schema: Schema) -> Schema:
    return _definitions("shared")[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else {}


def _parameters(schema: Schema) -> dict[str, Schema]:
    parameters = dict(schema.get("properties", {}))
    for name, common in _shared(schema).get("properties", {}).items():
        parameters.setdefault(name, common)
    return {
        name: _shared(parameter) | {key: value for key, value in parameter.items() if key != "$ref"}
        for name, parameter in parameters.items()
    }


@cache
def entries(kind: str) -> dict[str, Entry]:
    """The constructs of one kind, by name and by alias. A layer may also be an activation."""
    found = {
        spelling: Entry(kind, name, schema, _parameters(schema))
        for name, schema in _definitions(kind).items()
        for spelling in (name, *schema.get("x-aliases", ()))
    }
    return found | entries("activation") if kind == "layer" else found


def entry(kind: str, name: str) -> Entry:
    return entries(kind)[name]


def layer_entry(name: str) -> Entry:
    return entries("layer").get(name) or entry("merge", name)
