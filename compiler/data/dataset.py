"""Splits a source, fits the encoders on its training rows, and encodes each part."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
import polars as pl
from msgspec import Struct, structs

from ..diagnostics import failure
from ..machine import memory_bytes
from ..plan import ModelPlan, Plan
from ..plan.costs import FLOAT_BYTES
from ..plan.facts import PARTS, DataFacts, Request
from .cells import Rows, Spellings
from .encoders.features import FittedFeature, encode_input, fit_input, index_count
from .large import Sampling, Stream
from .matrices import Array, Examples, Matrix
from .parts import parts_in_other_files, split_source
from .source import DataSource
from .sources import file_stamps
from .table import SourceTables
from .targets import TargetScale, count_labels, encode_target

_MEMORY_SHARE = 0.25
_MOST_KEPT = 12


class Fitted(Struct, frozen=True):
    """All that was learned from the training rows, apart from the weights."""

    inputs: dict[str, list[FittedFeature]]
    targets: dict[str, TargetScale]
    spellings: Spellings

    def encode_inputs(self, model: ModelPlan, rows: Rows) -> list[Matrix]:
        return [encode_input(self.inputs[declared.name], rows, declared.sparse) for declared in model.inputs]

    def encode(self, plan: Plan, rows: Rows, weighted: bool = True) -> Examples:
        inputs = self.encode_inputs(plan.model, rows)
        by_name = {declared.name: matrix for declared, matrix in zip(plan.model.inputs, inputs, strict=True)}
        targets = [
            by_name[it.reconstructs] if it.reconstructs else encode_target(it, rows) for it in plan.model.outputs
        ]
        column = plan.train.sample_weight if weighted else None
        return Examples(
            inputs,
            targets,
            _sample_weights(column, rows) if column and column in rows.cells.table.columns else None,
            rows.cells.table.row_numbers[rows.indices],
        )


@dataclass(frozen=True)
class Dataset:
    parts: dict[str, Rows]
    """Only parts that have rows."""
    fitted: Fitted
    facts: DataFacts
    stream: Stream | None = None
    """For data that is larger than memory. `parts` are then a sample."""


def prepare(source: DataSource, request: Request, streamed: bool | None = None) -> Dataset:
    """An editor and a search ask again and again, mostly for the same thing, so the last answers are kept.

    The rows are streamed if they would take over a quarter of the memory, unless `streamed` decides.
    """
    others = [file_stamps(split.path) for split in (request.data.validation, request.data.test) if split.path]
    for asked, answer in source.prepared:
        if asked == (request, others):
            return cast(Dataset, answer)
    dataset = _streamed(source, request) if streamed else _in_memory(source, request)
    if streamed is None and source.read_whole and _memory_needed(source, dataset) > memory_bytes() * _MEMORY_SHARE:
        dataset = _streamed(source, request)
    elif source.sampling and not streamed:
        dataset = _in_memory(source.whole, request)
    source.prepared = [((request, others), dataset), *source.prepared[: _MOST_KEPT - 1]]
    return dataset


def _in_memory(source: DataSource, request: Request) -> Dataset:
    if source.sampling:
        return fit_parts(_sample_parts(source, request, Counter())[0], request, Counter())
    left_out = Counter(source.cells.table.skipped.counts)
    return fit_parts(split_source(source, request, left_out), request, left_out)


def _memory_needed(source: DataSource, dataset: Dataset) -> float:
    features = [feature for features in dataset.fitted.inputs.values() for feature in features]
    encoded = source.rows * FLOAT_BYTES * sum(min(it.width, 250) if it.type == "text" else it.width for it in features)
    return encoded + (source.sampling.size if source.sampling else source.cells.table.size)


def _sample_parts(source: DataSource, request: Request, left_out: Counter[str]) -> tuple[dict[str, Rows], Stream]:
    table, order = source.cells.table, request.data.order
    sampling = source.sampling or Sampling(np.arange(len(table)), len(table), table.size)
    stream = Stream(request, source.cells, sampling, bool(order and source.columns[order].type == "date"))
    parts = stream.sample_parts() | parts_in_other_files(source, request, left_out)
    if "train" not in parts:
        raise failure("no-rows", table.files[0], "no row with a target is left for training")
    return parts, stream


def _streamed(source: DataSource, request: Request) -> Dataset:
    left_out = Counter[str]()
    parts, stream = _sample_parts(source, request, left_out)
    counts = stream.count({part: rows for part, rows in parts.items() if rows.cells is not source.cells}, left_out)
    sampled = fit_parts(parts, request, left_out, counts.categories)
    rows = {part: counts.rows[part] for part in PARTS if counts.rows[part]}
    facts = replace(sampled.facts, rows=rows, labels=counts.labels, streamed=True)
    return replace(sampled, facts=facts, stream=stream)


def prepare_for_plan(plan: Plan, source: DataSource) -> tuple[Plan, Dataset]:
    """A stored plan runs only on data that still gives the widths that it was compiled for."""
    request = Request.of(plan)
    needed = [*request.columns(), *filter(None, (plan.data.group, plan.data.order))]
    source = source if plan.data.streamed else source.whole
    table = source.cells.table.needing(needed)
    dataset = prepare(DataSource(SourceTables(table, source.test), source.sampling), request, plan.data.streamed)
    for declared in plan.model.inputs:
        if (width := sum(dataset.facts.feature_widths[declared.name])) != declared.width or (
            dataset.facts.index_counts.get(declared.name) != declared.index_count
        ):
            message = f"the data has changed: input `{declared.name}` is now {width:,} wide, or has other categories"
            raise failure("data-changed", table.files[0], message, "compile the spec again")
    return structs.replace(plan, data=structs.replace(plan.data, rows=dataset.facts.rows)), dataset


def fit_parts(
    parts: dict[str, Rows], request: Request, left_out: Counter[str], counted: Mapping[str, pl.DataFrame] | None = None
) -> Dataset:
    train = parts["train"]
    inputs = {name: fit_input(features, train, counted or {}) for name, features in request.features.items()}
    scales = {target.output: TargetScale.fit(target, train) for target in request.targets if target.scale}
    for rows in parts.values():
        _read_every_cell(rows, request)
    facts = DataFacts(
        rows={part: len(rows) for part, rows in parts.items()},
        feature_widths={name: [feature.width for feature in features] for name, features in inputs.items()},
        index_counts={name: count for name, features in inputs.items() if (count := index_count(features))},
        labels={
            column: count_labels(column, parts)
            for target in request.targets
            if target.type == "category"
            for column in target.columns
        },
        left_out={reason: count for reason, count in left_out.items() if count},
    )
    return Dataset(parts, Fitted(inputs, scales, train.cells.spellings), facts)


def _read_every_cell(rows: Rows, request: Request) -> None:
    """So that a bad cell in any part is found before training."""
    for features in request.features.values():
        for feature in features:
            for column in feature.columns if feature.type in ("number", "date", "vector") else []:
                rows.cells.typed(column, feature.type)
    if request.sample_weight and request.sample_weight in rows.cells.table.columns:
        _sample_weights(request.sample_weight, rows)


def _sample_weights(column: str, rows: Rows) -> Array:
    weights = rows.typed(column, "number").to_numpy()
    if not (valid := weights >= 0).all():
        row = int(rows.indices[np.argmin(valid)])
        raise rows.cells.table.cell_error("bad-weight", row, column, "is no weight: each row needs a number, 0 or more")
    return weights.astype(np.float32)
