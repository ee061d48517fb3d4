"""All that is learned from the training table, apart from the weights."""

from collections.abc import Mapping
from dataclasses import replace

from msgspec import Struct

from ..plan import ModelPlan, Plan
from .columns.cells import Readings, Rows
from .encoders.features import FittedFeature, encode_input
from .matrices import Array, Examples, Matrix
from .targets import TargetScale, encode_target


class Fitted(Struct, frozen=True):
    inputs: dict[str, list[FittedFeature]]
    targets: dict[str, TargetScale]
    readings: Readings
    lookalikes: list[str] = []
    """The training table's unused columns that are spelled like used ones. They never stand in for those."""

    def encode_inputs(self, model: ModelPlan, rows: Rows) -> list[Matrix]:
        return [encode_input(self.inputs[declared.name], rows, declared.sparse) for declared in model.inputs]

    def encode(self, plan: Plan, rows: Rows, weighted: bool = True) -> Examples:
        inputs = self.encode_inputs(plan.model, rows)
        by_name = {declared.name: matrix for declared, matrix in zip(plan.model.inputs, inputs, strict=True)}
        targets = [
            by_name[it.reconstructs] if it.reconstructs else encode_target(it, rows) for it in plan.model.outputs
        ]
        column = plan.train.sample_weight if weighted else None
        weights = sample_weights(column, rows) if column and column in rows.cells.table.columns else None
        return Examples(inputs, targets, weights, rows.row_numbers)

    def encode_parts(self, plan: Plan, parts: Mapping[str, Rows], folds: Mapping[str, Array]) -> dict[str, Examples]:
        """Bagging validates on the very rows that it trains on, unless they are in order. Those are held once."""
        encoded: dict[str, Examples] = {}
        for part, rows in parts.items():
            repeated = part == "validation" and plan.data.bagged and not plan.data.order
            encoded[part] = encoded["train"] if repeated else replace(self.encode(plan, rows), folds=folds.get(part))
        return encoded


def sample_weights(column: str, rows: Rows) -> Array:
    weights = rows.typed(column, "number").to_numpy()
    if not (valid := weights >= 0).all():
        row = int(rows.indices[valid.argmin()])
        raise rows.cells.table.cell_error("bad-weight", row, column, "is no weight: each row needs a number, 0 or more")
    return weights.astype("float32")
