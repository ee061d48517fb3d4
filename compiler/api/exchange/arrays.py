"""The encoded rows that an exported program reads, so that it needs only Keras and NumPy."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...common.files import replacing
from ...data.matrices import Array, Bytes, Examples, Matrix, OneHot, Sparse
from ...plan import Plan


@dataclass(frozen=True)
class StoredArrays:
    file: str
    parts: list[str]
    kinds: dict[str, type[Matrix]]
    """How each input and target is stored, by its Keras name."""


def write_arrays(plan: Plan, parts: Mapping[str, Examples], path: Path) -> StoredArrays:
    arrays: dict[str, Array] = {}
    kinds: dict[str, type[Matrix]] = {}
    for part, examples in parts.items():
        named = [(it.keras_name, matrix) for it, matrix in zip(plan.model.inputs, examples.inputs, strict=True)]
        named += [
            (it.keras_name, matrix)
            for it, matrix in zip(plan.model.outputs, examples.targets, strict=True)
            if not it.reconstructs
        ]
        for name, matrix in named:
            arrays |= _arrays(part, name, matrix, kinds.setdefault(name, type(matrix)))
        arrays[f"{part}.weights"] = np.ones(len(examples), np.float32) if examples.weights is None else examples.weights
        if examples.folds is not None:
            arrays[f"{part}.folds"] = examples.folds
    with replacing(path) as partial, partial.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)
    return StoredArrays(path.name, list(parts), kinds)


def _arrays(part: str, name: str, matrix: Matrix, kind: type[Matrix]) -> dict[str, Array]:
    key = f"{part}/{name}"
    if isinstance(matrix, Sparse):
        return {
            f"{key}.rows": matrix.entry_rows().astype(np.int32),
            f"{key}.columns": matrix.columns,
            key: matrix.values,
        }
    if isinstance(matrix, OneHot):
        return {key: matrix.indices}
    if kind is not Bytes:
        return {key: matrix.dense()}
    if isinstance(matrix, Bytes):
        return {key: matrix.values, f"{key}.scale": matrix.scale, f"{key}.offset": matrix.offset}
    return {key: matrix.dense(), f"{key}.scale": np.ones(1, np.float32), f"{key}.offset": np.zeros(1, np.float32)}
