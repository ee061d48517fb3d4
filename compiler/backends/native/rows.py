"""A slice of rows, as the sources that a program reads. Its inputs stay where they are, and are picked by number."""

from dataclasses import dataclass

import numpy as np

from ...data.matrices import Array, Bytes, Examples, Matrix, OneHot, Sparse
from ...plan import Plan
from ...plan.costs import input_row_bytes
from ..batches import misfit, takes_class_numbers, wanted_of
from ..engine import Scales
from .calling import PICKS_AHEAD
from .job import Source
from .lowering.lower import Form
from .primitives import Key


@dataclass(frozen=True)
class Rows:
    batch: int
    sizes: Array
    """How many rows of each step are real."""
    forms: tuple[Form, ...]
    sources: dict[Key, Source]
    scalings: dict[Key, Array]
    truths: list[Array]
    nbytes: int
    """Inputs count only if nothing else holds them."""


def pack(plan: Plan, scales: Scales, examples: Examples, rows: Array, batch: int, training: bool) -> Rows:
    """The last row is repeated, with no weight, to fill the last batch."""
    count, steps = len(rows), -(-len(rows) // batch)
    sizes = np.minimum(count - np.arange(0, count, batch), batch)
    picks, in_order = _filled(rows, steps * batch + PICKS_AHEAD), np.arange(steps * batch + PICKS_AHEAD)
    truths, targets, weights = wanted_of(plan, scales, examples, rows, training)
    scalings: dict[Key, Array] = {}
    sources, forms = {}, []
    for number, (output, target, weight) in enumerate(zip(plan.model.outputs, targets, weights, strict=True)):
        if not output.reconstructs:
            dtype, shape = ("int32", (count,)) if takes_class_numbers(output) else ("float32", (count, output.width))
            sources[Key("target", number)] = Source(
                _exactly(plan, target, dtype, shape), np.minimum(in_order, count - 1)
            )
        padded = np.zeros(steps * batch, np.float32)
        padded[:count] = weight
        # The loss is a mean over the whole batch, so the last real rows make up for the padding.
        padded[-batch:] *= batch / sizes[-1]
        sources[Key("weight", number)] = Source(padded, in_order)
    nbytes = sum(it.values.nbytes + picks.nbytes for it in sources.values())
    for number, (declared, matrix) in enumerate(zip(plan.model.inputs, examples.inputs, strict=True)):
        if len(matrix) != len(examples):
            raise misfit(plan, f"`{declared.name}` has {len(matrix):,} rows of {len(examples):,}")
        form, source = _input(plan, matrix, declared.width, picks)
        sources[Key("input", number)] = source
        forms.append(form)
        if plan.data.streamed or source.picks is not picks:
            nbytes += count * input_row_bytes(declared)
        if isinstance(matrix, Bytes):
            scalings |= {Key("scale", number): matrix.scale, Key("offset", number): matrix.offset}
    return Rows(batch, sizes, tuple(forms), sources, scalings, truths, nbytes)


def _filled(picks: Array, length: int) -> Array:
    filled = np.empty(length, np.int64)
    filled[: len(picks)], filled[len(picks) :] = picks, picks[-1]
    return filled


def _input(plan: Plan, matrix: Matrix, width: int, picks: Array) -> tuple[Form, Source]:
    if isinstance(matrix, Sparse):
        columns = _exactly(plan, matrix.columns, "int32", (len(matrix.values),))
        starts = _exactly(plan, matrix.starts, "int64", (len(matrix) + 1,))
        return "sparse", Source(_exactly(plan, matrix.values, "float32", columns.shape), picks, starts, columns)
    if isinstance(matrix, OneHot) or not matrix.values.flags.c_contiguous or matrix.values.dtype == np.float64:
        # Only the rows that are needed are converted.
        matrix, picks = matrix[picks], np.arange(len(picks))
    if isinstance(matrix, Bytes):
        return "bytes", Source(_exactly(plan, matrix.values, "uint8", (len(matrix), width)), picks)
    return "dense", Source(_exactly(plan, matrix.dense(), "float32", (len(matrix), width)), picks)


def _exactly(plan: Plan, values: Array, dtype: str, shape: tuple[int, ...]) -> Array:
    """Generated code takes the type and the shape on trust."""
    if values.shape != shape:
        raise misfit(plan, f"they have the shape {values.shape}, and the model takes {shape}")
    return np.ascontiguousarray(values, dtype)
