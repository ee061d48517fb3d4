"""Validates an argument against its JSON Schema, and says in words what the schema asks for."""

from typing import Any

from ..common.wording import either
from .catalogue import Entry, Schema

KIND_NOUNS = {"split": "first(…) or last(…)", "schedule": "a schedule", "search": "a search range"}
_TYPES = {
    "integer": "a whole number",
    "number": "a number",
    "string": "a string",
    "boolean": "true or false",
    "array": "a list",
    "null": "none",
}
_BOUNDS = {"minimum": "at least", "exclusiveMinimum": "above", "maximum": "at most", "exclusiveMaximum": "below"}
_SIZES = {"minItems": "must not be empty", "minLength": "must not be empty", "maxLength": "must be one character"}


def noun(kind: str) -> str:
    return KIND_NOUNS.get(kind) or f"{'an' if kind[0] in 'aeiou' else 'a'} {kind}"


def types_of(schema: Schema) -> list[str]:
    declared = schema.get("type", [])
    return [declared] if isinstance(declared, str) else list(declared)


def words_of(schema: Schema) -> list[str]:
    """The bare words that an argument takes, such as `median`."""
    return [word for word in [*schema.get("enum", ()), *schema.get("x-words", ())] if isinstance(word, str)]


def expectation(schema: Schema) -> str:
    if "enum" in schema:
        return either(_spelling(value) for value in schema["enum"])
    if form := {"column": "a column", "columns": "a list of columns", "chain": "a chain of layers"}.get(
        schema.get("x-form", "")
    ):
        return form
    options = words_of(schema)
    for name in types_of(schema):
        if name == "object":
            options.append(noun(schema["x-kind"]))
        elif name != "string" or not schema.get("x-words") or "minLength" in schema:
            options.append(_TYPES[name])
    return either(options)


def complaint(entry: Entry, parameter: str, value: Any) -> tuple[str, str] | None:
    """A diagnostic code and the end of a sentence about the argument, if the schema rejects the value."""
    schema = entry.parameters[parameter]
    for error in entry.validator(parameter).iter_errors(value):
        rule, limit = str(error.validator), error.validator_value
        each = "must hold values that are" if error.path else "must be"
        if rule in _BOUNDS:
            return "out-of-range", f"{each} {_BOUNDS[rule]} {limit:,}"
        if rule in _SIZES:
            return "out-of-range", _SIZES[rule]
        if rule == "maxItems":
            return "out-of-range", f"must hold at most {limit} values"
        return "wrong-type", f"{each} {expectation(schema['items'] if error.path else schema)}"
    closed = "x-words" in schema and "minLength" not in schema
    if closed and isinstance(value, str) and value not in schema["x-words"]:
        return "wrong-type", f"must be {expectation(schema)}"
    return None


def _spelling(value: object) -> str:
    if isinstance(value, str):
        return value if value.isidentifier() else f'"{value}"'
    return str(value).lower()
