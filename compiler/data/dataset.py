"""Splits a source, and fits the encoders on its training rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import cast

import numpy as np
import polars as pl
from msgspec import structs

from ..common.diagnostics import failure
from ..common.machine import memory_bytes
from ..common.wording import shorten
from ..plan import Plan
from ..plan.costs import feature_row_bytes
from ..plan.facts import PARTS, DataFacts, Request
from ..plan.names import column_key
from .columns.categories import CategoryReading, describe_joins
from .columns.cells import Readings, Rows
from .encoders.features import fit_input, index_count
from .fitted import Fitted, sample_weights
from .labels import LabelCounter, refuse_spellings_in_doubt
from .matrices import Array
from .source import DataSource
from .sources import file_stamps
from .splits.assignment import describe_leak, divide, trains_on
from .splits.keys import KeyPlan, content_hashes
from .splits.other_files import parts_in_other_files
from .stream import Stream
from .table import LeftOut
from .targets import TargetScale, with_targets

_MEMORY_SHARE = 0.25


@dataclass(frozen=True)
class Dataset:
    parts: dict[str, Rows]
    """Only parts that have rows."""
    fitted: Fitted
    facts: DataFacts
    stream: Stream | None = None
    """For data that is larger than memory. `parts` are then a sample."""
    folds: dict[str, Array] = field(default_factory=dict)
    """Under bagging, the fold of each training row and of each validation row."""


def prepare(source: DataSource, request: Request, streamed: bool | None = None) -> Dataset:
    """An editor and a search ask again and again, mostly for the same thing, so the last answers are kept.

    The rows are streamed if they would take over a quarter of the memory, unless `streamed` decides.
    """
    others = [file_stamps(split.path) for split in (request.data.validation, request.data.test) if split.path]
    for asked, answer in source.prepared:
        if asked == (request, others, streamed):
            return cast(Dataset, answer)
    if streamed and not source.read_whole:
        message = "this source cannot be read a batch at a time, so `stream` cannot be true"
        raise failure("option-does-not-apply", source.cells.table.files[0], message)
    refuse_spellings_in_doubt(source.cells, request.targets)
    if streamed or (
        streamed is None and source.sampling and not _fits(source, request, _fit_to_sample(source, request))
    ):
        dataset = _streamed(source, request)
    else:
        dataset = _in_memory(source.whole, request)
        if streamed is None and source.read_whole and not _fits(source, request, dataset):
            dataset = _streamed(source, request)
    source.prepared.appendleft(((request, others, streamed), dataset))
    return dataset


def prepare_for_plan(plan: Plan, source: DataSource, readings: Readings | None = None) -> tuple[Plan, Dataset]:
    """A stored plan runs only on data that still gives the widths that it was compiled for.

    A run that is taken up again passes its stored `readings`.
    """
    request = Request.of(plan)
    needed = [*request.columns(), *filter(None, (plan.data.group, plan.data.order))]
    source = (source if plan.data.streamed else source.whole).read_by(needed, readings)
    dataset = prepare(source, request, plan.data.streamed)
    for declared in plan.model.inputs:
        if (width := sum(dataset.facts.feature_widths[declared.name])) != declared.width or (
            dataset.facts.index_counts.get(declared.name) != declared.index_count
        ):
            message = f"the data has changed: input `{declared.name}` is now {width:,} wide, or has other categories"
            raise failure("data-changed", source.cells.table.files[0], message, "compile the spec again")
    data = structs.replace(plan.data, rows=dataset.facts.rows, member_rows=dataset.facts.member_rows)
    return structs.replace(plan, data=data), dataset


def _in_memory(source: DataSource, request: Request) -> Dataset:
    cells, table = source.cells, source.cells.table
    left_out, notes = table.skipped.copy(), list(table.notes)
    plan = KeyPlan.of(request, source.columns, sampled=False)
    positions, folds = divide(plan.keys(cells.all_rows(), 0, left_out), plan, table.files[0], notes)
    parts = {part: Rows(cells, rows) for part, rows in positions.items()}
    others = parts_in_other_files(source, request, left_out, notes)
    if others and request.data.copies == "together":
        trained = content_hashes(parts["train"], request).unique()
        for part, rows in others.items() if not plan.alike_by_nature(len(trained)) else ():
            if count := len(content_hashes(rows, request).is_in(trained.implode()).arg_true()):
                notes.append(describe_leak(part, count))
    dataset = _fit(parts | others, request, left_out, notes)
    if not folds:
        return dataset
    members = range(int(request.data.validation.size))
    member_rows = max(int(trains_on(folds["train"], member, request.data).sum()) for member in members)
    return replace(dataset, facts=replace(dataset.facts, member_rows=member_rows), folds=folds)


def _streamed(source: DataSource, request: Request) -> Dataset:
    if request.data.bagged:
        message = "these rows are streamed, and `validation = folds` needs them all in memory"
        raise failure("cannot-bag", source.cells.table.files[0], message, "with so many rows, write validation = 5%")
    left_out, notes = LeftOut(), list(source.cells.table.notes)
    stream = Stream(source, request, left_out, notes)
    others = parts_in_other_files(source, request, left_out, notes)
    if "train" not in (parts := stream.sample_parts() | others):
        raise failure("no-rows", source.cells.table.files[0], "too few rows with a target are left for training")
    counts = stream.count(others)
    sampled = _fit(parts, request, left_out, notes, counts.categories)
    rows = {part: counts.rows[part] for part in PARTS if counts.rows[part]}
    return replace(sampled, facts=replace(sampled.facts, rows=rows, labels=counts.labels, streamed=True), stream=stream)


def _fit_to_sample(source: DataSource, request: Request) -> Dataset:
    """Only to learn how wide the encoded rows are."""
    rows = with_targets(request.targets, source.cells.all_rows(), LeftOut())
    if not len(rows):
        raise failure("no-rows", source.cells.table.files[0], "no row has a value for every target")
    return _fit({"train": rows}, request, LeftOut(), [])


def _fits(source: DataSource, request: Request, dataset: Dataset) -> bool:
    widths = dataset.facts.feature_widths
    row_bytes = sum(sum(map(feature_row_bytes, features, widths[name])) for name, features in request.features.items())
    encoded = source.rows * row_bytes
    raw = source.sampling.size if source.sampling else source.cells.table.size
    return encoded + raw <= memory_bytes() * _MEMORY_SHARE


def _fit(
    parts: dict[str, Rows],
    request: Request,
    left_out: LeftOut,
    notes: list[str],
    counted: Mapping[str, pl.DataFrame] | None = None,
) -> Dataset:
    parts = {part: parts[part] for part in PARTS if part in parts}
    train = parts["train"]
    inputs = {name: fit_input(features, train, counted or {}) for name, features in request.features.items()}
    scales = {target.output: TargetScale.fit(target, train) for target in request.targets if target.scale}
    for rows in parts.values():
        _read_every_cell(rows, request)
    labels = LabelCounter(request.targets)
    labels.add(_apart(parts) if request.data.bagged else parts)
    readings = train.cells.readings(request.typed_columns(weights=True))
    for name, reading in ((name, it) for name, each in readings.items() for it in each):
        if isinstance(reading, CategoryReading) and (joins := describe_joins(train.cells.column(name), reading)):
            notes = [*notes, f"column `{shorten(name)}`: {joins}"]
    facts = DataFacts(
        rows={part: len(rows) for part, rows in parts.items()},
        feature_widths={name: [feature.width for feature in features] for name, features in inputs.items()},
        index_counts={name: count for name, features in inputs.items() if (count := index_count(features))},
        labels=labels.facts(),
        left_out=left_out.counts,
        notes=[*left_out.notes(), *notes],
    )
    table, used = train.cells.table, set(map(column_key, readings))
    unused = (name for name in table.columns if name not in readings and name not in table.renamed.values())
    return Dataset(parts, Fitted(inputs, scales, readings, [it for it in unused if column_key(it) in used]), facts)


def _apart(parts: dict[str, Rows]) -> dict[str, Rows]:
    """A row that both trains and validates counts as a training row."""
    validation = parts.get("validation", parts["train"])
    return parts | {"validation": validation[np.flatnonzero(~np.isin(validation.indices, parts["train"].indices))]}


def _read_every_cell(rows: Rows, request: Request) -> None:
    """So that a bad cell in any part is found before training."""
    for column, kind in request.typed_columns():
        if kind != "text":
            rows.cells.typed(column, kind)
    if request.sample_weight and request.sample_weight in rows.cells.table.columns:
        sample_weights(request.sample_weight, rows)
