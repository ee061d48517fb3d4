"""Runs side by side."""

from collections.abc import Iterator, Sequence

import msgspec

from ...common.files import shown_path
from ...common.wording import duration, figure, listing, shorten
from ...plan import Construct, Plan, Value
from ...runs.run import StoredRun
from ..constructs import spell_encoders, spell_layer, spell_value
from .text import Line, heading, paragraph, table

_ABSENT = "-"


def differences(runs: Sequence[StoredRun]) -> dict[str, list[str]]:
    settings = [
        dict(_settings(run.plan)) | {"data checksum": listing(it.sha256[:8] for it in run.manifest.checksums)}
        for run in runs
    ]
    optimizers = {run.plan.train.optimizer.name for run in runs}
    rows = {name: [own.get(name, _ABSENT) for own in settings] for each in settings for name in each}
    # Two different optimizers would otherwise differ in every argument that only one of them has.
    return {
        name: values
        for name, values in rows.items()
        if len(set(values)) > 1 and not (len(optimizers) > 1 and name.startswith("optimizer.") and _ABSENT in values)
    }


def describe_comparison(runs: Sequence[StoredRun]) -> list[Line]:
    names, columns = [shorten(str(run.path), 60) for run in runs], range(1, len(runs) + 1)
    scores = dict.fromkeys(
        (part, name) for part in ("test", "validation", "train") for run in runs for name in run.metrics[part]
    )
    rows = [
        [
            f"{part} {shorten(name)}",
            *(figure(run.metrics[part][name]) if name in run.metrics[part] else _ABSENT for run in runs),
        ]
        for part, name in scores
    ]
    rows.append(["parameters", *(f"{run.plan.model.parameters:,}" for run in runs)])
    rows.append(["epochs run", *(f"{len(run.history):,}" for run in runs)])
    rows.append(["training time", *(duration(run.seconds) for run in runs)])
    changed = [[shorten(name), *(shorten(value, 60) for value in values)] for name, values in differences(runs).items()]
    lines = [*heading("Metrics")[1:], *table(rows, ["", *names], right=columns), *heading("Differences")]
    return lines + (table(changed, ["", *names]) if changed else paragraph("none: the plans and the data are the same"))


def _settings(plan: Plan) -> Iterator[tuple[str, str]]:
    data = plan.data
    yield "source", shown_path(data.source or "none")
    for part, split in (("validation", data.validation), ("test", data.test)):
        yield part, shown_path(split.path) if split.path else f"{split.kind}, {data.rows.get(part, 0):,} rows"
    for name, value in {"group": data.group, "order": data.order, **msgspec.structs.asdict(data.reading)}.items():
        yield name, str(value).lower() if value is None else str(value)
    for declared in plan.model.inputs:
        for feature in declared.features:
            yield f"{declared.name}: {listing(feature.columns, 2)}", spell_encoders(feature.encoders) or "as it is"
    for number, layer in enumerate(plan.model.layers, 1):
        places = (
            {it.keras_name: str(at) for at, it in enumerate(plan.model.layers[: number - 1], 1)}
            if len(layer.inputs) > 1
            else {}
        )
        merged = f"({', '.join(places.get(name, name) for name in layer.inputs)})" if len(layer.inputs) > 1 else ""
        yield f"layer {number}", spell_layer(layer.layer) + merged
    for output in plan.model.outputs:
        yield from _flattened(f"{output.name} loss", output.loss)
        for name in ("columns", "weight", "threshold", "scale_target", "class_weights"):
            yield f"{output.name} {name}", spell_value(getattr(output, name))
    for name, value in msgspec.structs.asdict(plan.train).items():
        yield from _flattened(name, value) if name != "monitor_best" else ()


def _flattened(name: str, value: Value) -> Iterator[tuple[str, str]]:
    if not isinstance(value, Construct):
        yield name, spell_value(value)
        return
    yield name, value.name
    for argument, inner in value.arguments.items():
        yield from _flattened(f"{name}.{argument}", inner)
