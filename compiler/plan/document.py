"""A plan to JSON and back. A plan that is read may have been edited, so it is checked in full."""

import json
from collections.abc import Iterator
from typing import Any

import msgspec

from ..common.diagnostics import failure, name_not_utf8
from ..common.wording import shorten
from ..language import catalogue
from .layer_kinds import kind_of
from .migrations import upgraded_plan
from .types import FORMAT_VERSION, Construct, Plan


def json_text(document: object) -> str:
    """Numbers that are not finite become null, as JSON requires."""
    try:
        return msgspec.json.format(msgspec.json.encode(document), indent=2).decode() + "\n"
    except UnicodeEncodeError as error:
        raise name_not_utf8(error) from error


def plan_schema() -> dict[str, Any]:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **msgspec.json.schema(Plan)}


def parse_versioned(content: bytes, file: object, what: str, newest: int) -> dict[str, Any]:
    """A stored JSON document, unless a later release wrote it."""
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        line = error.lineno if isinstance(error, json.JSONDecodeError) else 0
        raise failure("bad-plan", file, f"this is not valid JSON: {error}", line=line) from error
    version = document.get("format_version") if isinstance(document, dict) else None
    if not isinstance(version, int) or version < 1:
        raise failure("bad-plan", file, f"this is not a {what}: it has no format_version")
    if version > newest:
        message = f"this {what} has format version {version}, and this mlpspec reads up to version {newest}"
        raise failure("newer-format", file, message, "upgrade mlpspec to open it")
    return dict(document)


def read_unedited_plan(content: bytes, file: object) -> Plan:
    """For a plan that a checksum vouches for. Checking one with many columns takes seconds."""
    try:
        return msgspec.convert(upgraded_plan(parse_versioned(content, file, "plan", FORMAT_VERSION)), Plan)
    except msgspec.ValidationError as invalid:
        raise failure("bad-plan", file, str(invalid)) from invalid


def read_plan(content: bytes, file: object) -> Plan:
    from jsonschema import Draft202012Validator
    from jsonschema.exceptions import best_match

    validator = Draft202012Validator(json.loads(catalogue.grammar_file("plan.schema.json")))
    document = upgraded_plan(parse_versioned(content, file, "plan", FORMAT_VERSION))
    # `mlp compile --json` prints this beside the plan. It depends on the machine, so each run chooses afresh.
    document.pop("engine", None)
    try:
        if error := best_match(validator.iter_errors(document)):
            raise failure("bad-plan", file, f"at {error.json_path}: {shorten(error.message, 200)}")
        plan = msgspec.convert(document, Plan)
    except (msgspec.ValidationError, RecursionError) as invalid:
        raise failure("bad-plan", file, str(invalid)) from invalid
    for problem in _problems(plan):
        raise failure("bad-plan", file, problem, "change the spec and compile it again")
    return plan


def _problems(plan: Plan) -> Iterator[str]:
    widths = {declared.keras_name: declared.width for declared in plan.model.inputs}
    for feature in (feature for declared in plan.model.inputs for feature in declared.features):
        for encoder in feature.encoders:
            yield from _construct_problems("encoder", encoder)
    for layer in plan.model.layers:
        yield from _construct_problems("merge" if len(layer.inputs) > 1 else "layer", layer.layer)
        if "chain" in layer.layer.arguments:
            yield f"`{layer.layer.name}` is a spec's shorthand, and a plan lists the layers that it stands for"
        if layer.keras_name in widths or not widths.keys() >= set(layer.inputs):
            yield f"layer {layer.keras_name} needs a name of its own, and inputs that come before it"
        if kind_of(layer.layer.name).is_dense and layer.layer["units"] not in (layer.width, 2 * layer.width):
            yield f"the units of layer {layer.keras_name} differ from its width"
        widths[layer.keras_name] = layer.width
    for output in plan.model.outputs:
        if widths.get(output.layer) != output.width or output.activation not in catalogue.entries("activation"):
            yield f"output {output.keras_name} does not match its layer"
        yield from _construct_problems("loss", output.loss)
        for named in output.metrics:
            yield from _construct_problems("metric", named.metric)
    yield from _construct_problems("optimizer", plan.train.optimizer)
    if plan.train.monitor.removeprefix("val_") not in measured_names(plan):
        yield f"`monitor` names `{shorten(plan.train.monitor)}`, which is not measured"
    if plan.data.test.kind == "folds" or (plan.data.bagged and not 1 < plan.data.validation.size == plan.train.members):
        yield "folds are for validation, and there must be one for each of several members"
    validates = plan.data.validation.kind != "none" or plan.data.rows.get("validation")
    if plan.train.patience is not None and plan.train.monitor.startswith("val_") and not validates:
        yield f"`patience` watches `{plan.train.monitor}`, but there are no validation rows"


def measured_names(plan: Plan) -> Iterator[str]:
    yield "loss"
    for output in plan.model.outputs:
        prefix = f"{output.name}/" if len(plan.model.outputs) > 1 else ""
        yield from (prefix + name for name in ("loss", *(metric.name for metric in output.metrics)))


def _construct_problems(kind: str, construct: Construct) -> Iterator[str]:
    entry = catalogue.entries(kind).get(construct.name)
    if entry is None or entry.name != construct.name or entry.parameters.keys() != construct.arguments.keys():
        yield f"`{shorten(construct.name)}` with these arguments is no {kind} of the catalogue"
        return
    for name, value in construct.arguments.items():
        nested = isinstance(value, Construct)
        for error in entry.validator(name).iter_errors({} if nested else value):
            yield f"`{name}` of `{construct.name}`: {shorten(error.message, 200)}"
        if isinstance(value, Construct):
            yield from _construct_problems(entry.parameters[name]["x-kind"], value)
