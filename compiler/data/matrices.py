"""Encoded rows, each kind held in the form that takes the least memory."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Selection = slice | NDArray[np.int64]


def _pick(values: Array, rows: Selection) -> Array:
    return values[rows] if isinstance(rows, slice) else values.take(rows, axis=0)


@dataclass(frozen=True)
class Dense:
    values: Array

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Selection) -> "Dense":
        return Dense(_pick(self.values, rows))

    def dense(self) -> Array:
        return self.values


@dataclass(frozen=True)
class Bytes:
    """Images stay bytes until a batch is needed: values × scale + offset."""

    values: NDArray[np.uint8]
    scale: NDArray[np.float32]
    offset: NDArray[np.float32]

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Selection) -> "Bytes":
        return Bytes(_pick(self.values, rows), self.scale, self.offset)

    def dense(self) -> Array:
        return self.values * self.scale + self.offset


@dataclass(frozen=True)
class OneHot:
    indices: NDArray[np.int64]
    width: int

    def __len__(self) -> int:
        return len(self.indices)

    def __getitem__(self, rows: Selection) -> "OneHot":
        return OneHot(_pick(self.indices, rows), self.width)

    def dense(self) -> Array:
        """A negative index leaves its row all zeros."""
        values = np.zeros((len(self), self.width), np.float32)
        cells = np.arange(0, values.size, self.width) + np.maximum(self.indices, 0)
        values.ravel()[cells] = self.indices >= 0
        return values


@dataclass(frozen=True, eq=False)
class Sparse:
    """Compressed rows: row i has the entries from starts[i] up to starts[i + 1]."""

    starts: NDArray[np.int64]
    columns: NDArray[np.int32]
    values: NDArray[np.float32]
    width: int

    @classmethod
    def from_entries(cls, rows: Array, columns: Array, values: Array, height: int, width: int) -> "Sparse":
        """`rows` must be in rising order."""
        starts = np.searchsorted(rows, np.arange(height + 1))
        return cls(starts, columns.astype(np.int32), values.astype(np.float32), width)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, rows: Selection) -> "Sparse":
        if isinstance(rows, slice):
            first, end, _ = rows.indices(len(self))
            entries = slice(self.starts[first], self.starts[end])
            return Sparse(
                self.starts[first : end + 1] - self.starts[first],
                self.columns[entries],
                self.values[entries],
                self.width,
            )
        lengths = self.starts[rows + 1] - self.starts[rows]
        starts = np.concatenate([[0], np.cumsum(lengths)])
        picked = np.repeat(self.starts[rows] - starts[:-1], lengths)
        picked += np.arange(len(picked), dtype=np.int32 if len(picked) < 2**31 else np.int64)
        return Sparse(starts, self.columns.take(picked), self.values.take(picked), self.width)

    def entry_rows(self) -> NDArray[np.int64]:
        return np.repeat(np.arange(len(self)), np.diff(self.starts))

    def dense(self) -> Array:
        values = np.zeros((len(self), self.width), np.float32)
        values[self.entry_rows(), self.columns] = self.values
        return values


Matrix = Dense | Bytes | OneHot | Sparse


def sparse_side_by_side(parts: Sequence[Matrix]) -> Sparse:
    blocks = [part if isinstance(part, Sparse) else _sparse(part.dense()) for part in parts]
    if len(blocks) == 1:
        return blocks[0]
    offsets = np.cumsum([0, *(block.width for block in blocks)])
    rows = np.concatenate([block.entry_rows() for block in blocks])
    order = np.argsort(rows, kind="stable")
    columns = np.concatenate([block.columns + offset for block, offset in zip(blocks, offsets, strict=False)])
    values = np.concatenate([block.values for block in blocks])
    return Sparse.from_entries(rows[order], columns[order], values[order], len(blocks[0]), int(offsets[-1]))


def sparse_stack(blocks: Sequence[Sparse]) -> Sparse:
    starts = np.concatenate([[0], *(np.diff(block.starts) for block in blocks)]).cumsum()
    columns, values = (np.concatenate([it.columns for it in blocks]), np.concatenate([it.values for it in blocks]))
    return Sparse(starts, columns, values, blocks[0].width)


def _sparse(values: Array) -> Sparse:
    rows, columns = np.nonzero(values)
    return Sparse.from_entries(rows, columns, values[rows, columns], len(values), values.shape[1])


@dataclass(frozen=True)
class Examples:
    """Rows ready for the model. Targets are in the user's units, and an autoencoder's is its input."""

    inputs: list[Matrix]
    targets: list[Matrix]
    weights: Array | None = None
    row_numbers: Array | None = None
    folds: Array | None = None
    """Under bagging, the number of the member that validates on each row."""

    def __len__(self) -> int:
        return len(self.inputs[0])

    def __getitem__(self, rows: Selection) -> "Examples":
        by_row = (None if it is None else it[rows] for it in (self.weights, self.row_numbers, self.folds))
        return Examples([it[rows] for it in self.inputs], [it[rows] for it in self.targets], *by_row)
