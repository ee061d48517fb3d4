"""Splits a source, fits the encoders on its training rows, and encodes each part."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import polars as pl
from msgspec import Struct, structs

from ..diagnostics import failure
from ..plan import ModelPlan, Plan
from ..plan.facts import DataFacts, Request
from ..wording import plural, shorten
from .cells import Cells, Rows, Spellings
from .clues import Clues
from .encoders.features import FittedFeature, encode_input, fit_input, index_count
from .matrices import Array, Examples, Matrix
from .profile import Profile
from .readers import file_stamps, read_source
from .splits import Strata, set_aside
from .table import SourceTables, Table
from .targets import TargetScale, count_labels, encode_target, has_targets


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
            inputs, targets, _sample_weights(column, rows) if column and column in rows.cells.table.columns else None
        )


class DataSource:
    """A source's tables, with each column read at most once."""

    def __init__(self, tables: SourceTables) -> None:
        self.cells = Cells(tables.rows)
        self.columns = Profile(self.cells)
        self.clues = Clues(self.cells, self.columns)
        self.test = tables.test
        self.prepared: tuple[object, Dataset] | None = None
        if not len(tables.rows):
            raise failure("no-rows", tables.rows.files[0], "the data has no rows")


@dataclass(frozen=True)
class Dataset:
    parts: dict[str, Rows]
    """Only parts that have rows."""
    fitted: Fitted
    facts: DataFacts


def prepare(source: DataSource, request: Request) -> Dataset:
    """An editor asks again at every keystroke, mostly for the same thing, so the last answer is kept."""
    others = [file_stamps(split.path) for split in (request.data.validation, request.data.test) if split.path]
    if source.prepared is None or source.prepared[0] != (request, others):
        left_out = Counter(source.cells.table.skipped)
        source.prepared = (request, others), fit_parts(split_source(source, request, left_out), request, left_out)
    return source.prepared[1]


def prepare_for_plan(plan: Plan, source: DataSource) -> tuple[Plan, Dataset]:
    """A stored plan runs only on data that still gives the widths that it was compiled for."""
    request = Request.of(plan)
    needed = [*request.columns(), *filter(None, (plan.data.group, plan.data.order))]
    table = source.cells.table.needing(needed)
    dataset = prepare(DataSource(SourceTables(table, source.test)), request)
    for declared in plan.model.inputs:
        if (width := sum(dataset.facts.feature_widths[declared.name])) != declared.width or (
            dataset.facts.index_counts.get(declared.name) != declared.index_count
        ):
            message = f"the data has changed: input `{declared.name}` is now {width:,} wide, or has other categories"
            raise failure("data-changed", table.files[0], message, "compile the spec again")
    return structs.replace(plan, data=structs.replace(plan.data, rows=dataset.facts.rows)), dataset


def fit_parts(parts: dict[str, Rows], request: Request, left_out: Counter[str]) -> Dataset:
    train = parts["train"]
    inputs = {name: fit_input(features, train) for name, features in request.features.items()}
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


def split_source(source: DataSource, request: Request, left_out: Counter[str]) -> dict[str, Rows]:
    data, cells = request.data, source.cells

    def labelled(rows: Rows) -> Rows:
        present = has_targets(request.targets, rows)
        left_out["the target is missing"] += int((~present).sum())
        return rows[np.flatnonzero(present)]

    remaining = labelled(cells.all_rows())
    if data.order:
        remaining = remaining[_sorted_by(data.order, remaining, source)]
    strata = strata_of(cells, request)
    parts: dict[str, Rows] = {}
    for stream, (part, split) in enumerate((("test", data.test), ("validation", data.validation))):
        table = (
            source.test
            if split.kind == "source"
            else read_source(split.path, data.reading).rows
            if split.path
            else None
        )
        if table is not None:
            left_out.update(table.skipped)
            parts[part] = labelled(Cells(_matched(table, request, part), cells.spellings.copy()).all_rows())
            if not len(parts[part]):
                raise failure("test-without-target", table.files[0], f"no {part} row has a target", _PREDICT_HINT)
            continue
        kept, aside = set_aside(remaining.indices, split, strata, [request.seed, stream])
        if len(remaining) and not len(kept):
            groups = f", in whole groups of `{shorten(data.group)}`" if data.group else ""
            message = f"`{part}` takes all {plural(len(remaining), 'row')}{groups}, and leaves none for training"
            raise failure("no-rows", cells.table.files[0], message)
        remaining, parts[part] = Rows(cells, kept), Rows(cells, aside)
    if not len(remaining):
        raise failure("no-rows", cells.table.files[0], "no row has a value for every target")
    return {"train": remaining} | {part: parts[part] for part in ("validation", "test") if len(parts[part])}


_PREDICT_HINT = "to get predictions for rows with no labels, train without this file, then use `mlp predict`"


def strata_of(cells: Cells, request: Request) -> Strata:
    labelled = [target.columns[0] for target in request.targets if target.type == "category"]
    classes = _numbered(cells.typed(labelled[0], "category")) if labelled else None
    return Strata(classes, _numbered(cells.typed(request.data.group, "category")) if request.data.group else None)


def _matched(table: Table, request: Request, part: str) -> Table:
    matched, missing = table.with_columns(request.columns())
    if targets := [name for target in request.targets for name in target.columns if name in missing]:
        message = f"the {part} file has no column `{shorten(targets[0])}`, so its rows cannot be scored"
        raise failure("test-without-target", table.files[0], message, _PREDICT_HINT)
    return matched.needing([name for name in missing if name != request.sample_weight])


def _read_every_cell(rows: Rows, request: Request) -> None:
    """So that a bad cell in any part is found before training."""
    for features in request.features.values():
        for feature in features:
            for column in feature.columns if feature.type in ("number", "date", "vector") else []:
                rows.cells.typed(column, feature.type)
    if request.sample_weight and request.sample_weight in rows.cells.table.columns:
        _sample_weights(request.sample_weight, rows)


def _numbered(keys: pl.Series) -> Array:
    """A number for each value. Each missing value is one of its own."""
    numbers = keys.rank("dense").cast(pl.Int64).fill_null(-1).to_numpy()
    return np.where(numbers < 0, -1 - np.arange(len(keys)), numbers)


def _sorted_by(column: str, rows: Rows, source: DataSource) -> Array:
    kind = source.columns[column].type
    values = rows.typed(column, "category" if kind == "text" else kind)
    if values.has_nulls():
        row = int(rows.indices[values.is_null().arg_true()[0]])
        raise rows.cells.table.cell_error("missing-order", row, column, "has no value, so `order` cannot place the row")
    return np.argsort(values.rank("dense").to_numpy(), kind="stable")


def _sample_weights(column: str, rows: Rows) -> Array:
    weights = rows.typed(column, "number").to_numpy()
    if not (valid := weights >= 0).all():
        row = int(rows.indices[np.argmin(valid)])
        raise rows.cells.table.cell_error("bad-weight", row, column, "is no weight: each row needs a number, 0 or more")
    return weights.astype(np.float32)
