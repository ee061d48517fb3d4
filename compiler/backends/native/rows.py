"""A slice of rows, as the sources that a program reads. Its inputs stay where they are, and are picked by number."""

from dataclasses import dataclass

import numpy as np

from ...data.matrices import Array, Bytes, Examples, Matrix, OneHot, Sparse
from ...plan import Plan
from ..batches import wanted_of
from ..engine import Scales
from .calling import PICKS_AHEAD
from .job import Source
from .lowering.lower import Form
from .primitives import Key


class Misfit(Exception):
    """Encoded rows are not what the plan says."""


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


def pack(plan: Plan, scales: Scales, examples: Examples, rows: Array, batch: int, training: bool) -> Rows:
    """The last row is repeated, with no weight, to fill the last batch."""
    count, steps = len(rows), -(-len(rows) // batch)
    sizes = np.minimum(count - np.arange(0, count, batch), batch)
    picks, in_order = (_filled(it, steps * batch + PICKS_AHEAD) for it in (rows, np.arange(count)))
    truths, targets, weights = wanted_of(plan, scales, examples, rows, training)
    sources, scalings, forms = {}, {}, []
    for number, (output, target, weight) in enumerate(zip(plan.model.outputs, targets, weights, strict=True)):
        if not output.reconstructs:
            shape = (count,) if target.dtype == np.int32 else (count, output.width)
            sources[Key("target", number)] = Source(_exactly(target, target.dtype.name, shape), in_order)
        # The loss is a mean over the whole batch, so the last real rows make up for the padding.
        weight[count - sizes[-1] :] *= batch / sizes[-1]
        padded = np.append(weight, np.zeros(steps * batch - count, np.float32))
        sources[Key("weight", number)] = Source(padded, np.arange(len(picks)))
    own = sum(it.values.nbytes for it in sources.values()) + 3 * picks.nbytes
    for number, (declared, matrix) in enumerate(zip(plan.model.inputs, examples.inputs, strict=True)):
        form, sources[Key("input", number)] = _input(matrix, declared.width, picks)
        forms.append(form)
        if isinstance(matrix, Bytes):
            scalings |= {Key("scale", number): matrix.scale, Key("offset", number): matrix.offset}
    held = sum(it.values.nbytes * count // len(examples) for key, it in sources.items() if key.role == "input")
    return Rows(batch, sizes, tuple(forms), sources, scalings, truths, own + held)


def _filled(picks: Array, length: int) -> Array:
    filled = np.empty(length, np.int64)
    filled[: len(picks)], filled[len(picks) :] = picks, picks[-1]
    return filled


def _input(matrix: Matrix, width: int, picks: Array) -> tuple[Form, Source]:
    if isinstance(matrix, Sparse):
        columns = _exactly(matrix.columns, "int32", (len(matrix.values),))
        starts = _exactly(matrix.starts, "int64", (len(matrix) + 1,))
        return "sparse", Source(_exactly(matrix.values, "float32", columns.shape), picks, starts, columns)
    if isinstance(matrix, Bytes):
        return "bytes", Source(_exactly(matrix.values, "uint8", (len(matrix), width)), picks)
    if isinstance(matrix, OneHot) or not (matrix.values.flags.c_contiguous and matrix.values.dtype == np.float32):
        # Only the rows that are needed are converted.
        matrix, picks = matrix[picks], np.arange(len(picks))
    return "dense", Source(_exactly(matrix.dense(), "float32", (len(matrix), width)), picks)


def _exactly(values: Array, dtype: str, shape: tuple[int, ...]) -> Array:
    """Generated code takes the type and the shape on trust."""
    if values.shape != shape:
        raise Misfit(f"they have the shape {values.shape}, and the model takes {shape}")
    return np.ascontiguousarray(values, dtype)
