"""Targets: their labels, their scaling, and their encoding for the model."""

import numpy as np
from msgspec import Struct

from ..common.wording import listing, shorten
from ..plan import OutputPlan
from ..plan.facts import Target
from .columns.cells import Rows
from .encoders.features import number_block
from .encoders.numbers import spread_or_one
from .encoders.vocabularies import positions
from .matrices import Array, Dense, Matrix, OneHot
from .table import LeftOut

_MOST_SPREADS_IN_FLOAT32 = 100
_SMALLEST_FLOAT32_SIZE = 1e-30


class TargetScale(Struct, frozen=True):
    """The model learns (value - centre) / spread, after log(1 + value) if `log` is set."""

    log: bool
    centre: list[float]
    spread: list[float]

    @classmethod
    def fit(cls, target: Target, rows: Rows) -> "TargetScale":
        values = _number_targets(target, rows)
        values = np.log1p(values) if target.scale == "log1p" else values
        centre = values.mean(axis=0)
        return cls(target.scale == "log1p", centre.tolist(), spread_or_one(values.std(axis=0), centre).tolist())

    @property
    def needs_float64(self) -> bool:
        """Whether the targets are so close together, for their size, that float32 would blur them."""
        # Undoing log1p ends in a subtraction from about 1, however small the targets are.
        size = np.maximum(np.abs(self.centre), 1 if self.log else _SMALLEST_FLOAT32_SIZE)
        return bool((size > _MOST_SPREADS_IN_FLOAT32 * np.asarray(self.spread)).any())

    def scaled(self, values: Array) -> Array:
        return np.asarray(((np.log1p(values) if self.log else values) - self.centre) / self.spread)

    def unscaled(self, values: Array) -> Array:
        values = values * np.asarray(self.spread) + self.centre
        with np.errstate(over="ignore"):
            return np.asarray(np.expm1(values) if self.log else values)


def with_targets(targets: list[Target], rows: Rows, left_out: LeftOut) -> Rows:
    """The rows that have a value for every target. The others are added to `left_out`."""
    for column, kind in ((column, target.type) for target in targets for column in target.columns):
        if (words := rows.words(column, kind)) is not None:
            for word in words.drop_nulls().unique().sort():
                reason = f"the target has `{shorten(word)}`, unlike its other numbers"
                left_out.add(reason, rows.row_numbers[words.eq_missing(word).to_numpy()])
            rows = rows[np.flatnonzero(words.is_null().to_numpy())]
        # A tag that the model lacks is no reason to stop scoring.
        cells = rows.of(rows.cells.read(column, kind).values) if kind == "tags" else rows.typed(column, kind)
        lacking = np.isnan(cells.to_numpy()).any(axis=1) if cells.dtype.is_nested() else cells.is_null().to_numpy()
        if lacking.any():
            left_out.add("the target is missing", rows.row_numbers[lacking])
            rows = rows[np.flatnonzero(~lacking)]
    return rows


def encode_target(output: OutputPlan, rows: Rows) -> Matrix:
    """In the user's units: one-hot classes, 0 or 1 for no or yes, or the numbers as they are."""
    if output.target_type != "category":
        return Dense(_number_targets(Target.of(output), rows))
    found = label_positions(output, rows)
    for row, answer in np.argwhere(found < 0)[:1]:
        place, hint = int(rows.indices[row]), f"its labels are {listing(map(shorten, output.labels[answer]))}"
        problem = "is not a label that the model has"
        raise rows.cells.table.cell_error("unknown-label", place, output.columns[answer], problem, hint)
    return encode_labels(output, found)


def label_positions(output: OutputPlan, rows: Rows) -> Array:
    """For each row and target column, the label's place among the model's, or -1."""
    columns = zip(output.columns, output.labels, strict=True)
    return np.column_stack([_label_positions(column, labels, rows) for column, labels in columns])


def _label_positions(column: str, labels: list[str], rows: Rows) -> Array:
    return positions(rows.typed(column, "category"), rows.cells.label_keys(column, labels))


def encode_labels(output: OutputPlan, found: Array) -> Matrix:
    """A label that the model lacks is none of its classes, and no yes."""
    return OneHot(found[:, 0], output.width) if output.task == "classes" else Dense((found > 0).astype(np.float32))


def _number_targets(target: Target, rows: Rows) -> Array:
    values = number_block(target.columns, target.type, rows).astype(np.float64)
    problems = {"is too large to be a target": np.abs(values) > 1e37}
    if target.scale == "log1p":
        problems["is -1 or less, so log1p cannot scale it"] = values <= -1
    for problem, wrong in problems.items():
        for row, position in np.argwhere(wrong)[:1]:
            column = target.columns[min(position, len(target.columns) - 1)]
            raise rows.cells.table.cell_error("target-out-of-range", int(rows.indices[row]), column, problem)
    return values
