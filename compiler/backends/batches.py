"""What every engine does with a slice of rows: the loss's targets and weights before, the user's units after."""

from typing import NamedTuple

import numpy as np

from ..common.diagnostics import MlpError, failure
from ..data.matrices import Array, Examples, Matrix, OneHot
from ..language import catalogue
from ..plan import OutputPlan, Plan
from ..runs.scoring.readout import read_out
from .engine import Scales


class Wanted(NamedTuple):
    """What some rows should give. Each list has an entry for each output."""

    truths: list[Array]
    """In the user's units."""
    targets: list[Array]
    """As the loss takes them. An autoencoder's has no columns: its target is an input."""
    weights: list[Array]


def takes_class_numbers(output: OutputPlan) -> bool:
    return bool(catalogue.entry("loss", output.loss.name).traits.indices)


def loss_count(plan: Plan) -> int:
    """The total, and each output's if there are several."""
    outputs = len(plan.model.outputs)
    return 1 + outputs if outputs > 1 else 1


def wanted_of(plan: Plan, scales: Scales, examples: Examples, rows: Array, training: bool) -> Wanted:
    wanted = Wanted([], [], [])
    for output, matrix in zip(plan.model.outputs, examples.targets, strict=True):
        truth = matrix[rows]
        values, scale = truth.dense(), scales.get(output.name)
        wanted.truths.append(values)
        if output.reconstructs:
            wanted.targets.append(np.empty((len(rows), 0), np.float32))
        elif takes_class_numbers(output):
            wanted.targets.append(_class_numbers(truth).astype(np.int32))
        else:
            wanted.targets.append((scale.scaled(values) if scale else values).astype(np.float32, copy=False))
        weights = np.ones(len(rows), np.float32) if examples.weights is None else examples.weights[rows]
        if training and output.class_weights:
            weights = weights * np.array(output.class_weights, np.float32)[_class_numbers(truth)]
        wanted.weights.append(weights.astype(np.float32, copy=False))
    return wanted


def in_users_units(plan: Plan, scales: Scales, predictions: list[Array]) -> list[Array]:
    with np.errstate(all="ignore"):
        return [
            scales[output.name].unscaled(values) if scales.get(output.name) else read_out(output, values)
            for output, values in zip(plan.model.outputs, predictions, strict=True)
        ]


def misfit(plan: Plan, cause: str) -> MlpError:
    hint = "if the run's plan or encoders were edited, put them back or start a new run"
    return failure("bad-run", plan.spec.file, f"the encoded rows do not fit the plan: {cause}", hint)


def _class_numbers(truth: Matrix) -> Array:
    return truth.indices if isinstance(truth, OneHot) else truth.dense()[:, 0].astype(np.int64)
