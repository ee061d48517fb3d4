"""The catalogue as Markdown, for the reference page and the editor's hover."""

from ..language import catalogue
from ..language.argument_checks import expectation
from ..language.catalogue import Entry, Schema
from .constructs import spell_value

_TITLES = {
    "settings": "Settings",
    "selection": "Column selections",
    "split": "Splits",
    "encoder": "Encoders",
    "layer": "Layers",
    "merge": "Merges",
    "activation": "Activations",
    "initializer": "Initializers",
    "regularizer": "Regularizers",
    "constraint": "Constraints",
    "optimizer": "Optimizers",
    "schedule": "Learning-rate schedules",
    "loss": "Losses",
    "metric": "Metrics",
    "search": "Search ranges",
}
_BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}


def reference_page() -> str:
    lines = ["# Reference", "", "Generated from `grammar/catalogue/`. Arguments are listed in positional order."]
    for kind, title in _TITLES.items():
        lines += ["", f"## {title}"]
        first_with: dict[str, str] = {}
        for name, entry in catalogue.entries(kind).items():
            if name == entry.name and entry.kind == kind:
                same_as = first_with.setdefault(entry.schema["$ref"], name) if "$ref" in entry.schema else name
                lines += ["", f"### `{name}`", "", describe_entry(entry, None if same_as == name else same_as)]
    return "\n".join(lines) + "\n"


def describe_entry(entry: Entry, shares_with: str | None = None) -> str:
    """With `shares_with`, arguments that a family has in common are left to that member's entry."""
    aliases = "".join(f" Also `{alias}`." for alias in entry.traits.aliases)
    own = entry.schema.get("properties", {}) if shares_with else entry.parameters
    rows = [
        f"| `{name}` | {describe_values(schema)} | {_default(schema)} | {schema['description']} |"
        for name, schema in entry.parameters.items()
        if name in own
    ]
    header = ["", "| Argument | Takes | Default | Meaning |", "|---|---|---|---|"] if rows else []
    rest = [name for name in entry.parameters if name not in own]
    shared = ["", f"Then, as for `{shares_with}`: {', '.join(f'`{name}`' for name in rest)}."] if rest else []
    return "\n".join([entry.description + aliases, *header, *rows, *shared])


def describe_values(schema: Schema) -> str:
    bounds = [f"{sign} {schema[rule]:,}" for rule, sign in _BOUNDS.items() if schema.get(rule, 2**31) < 2**31 - 1]
    return expectation(schema) + (f" ({', '.join(bounds)})" if bounds else "")


def _default(schema: Schema) -> str:
    if "default" not in schema:
        return "required"
    default = schema["default"]
    return f"`{default['name'] if isinstance(default, dict) else spell_value(default)}`"
