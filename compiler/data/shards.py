"""Encoded rows on disk, in shards that each fit in memory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .matrices import Array, Bytes, Dense, Examples, Matrix, OneHot, Sparse, sparse_stack

SHARD_BYTES = 96_000_000


@dataclass
class _Layout:
    """One row of each stored array, and one example of each matrix, give the types and the widths."""

    template: Examples
    arrays: list[Array]


class Shards:
    """With a seed, each row goes to a random shard, so a shard is a fair sample even of a file sorted by label."""

    def __init__(self, folder: Path, rows: int, row_bytes: int, seed: int | None) -> None:
        self._folder = folder
        self._sizes = np.zeros(max(1, -(-rows * row_bytes // SHARD_BYTES)), np.int64)
        self._rows = rows
        self._random = None if seed is None else np.random.default_rng([seed, 3])
        self._layout: _Layout | None = None
        folder.mkdir()

    def __len__(self) -> int:
        return int(self._sizes.sum())

    def add(self, examples: Examples) -> None:
        if self._layout is None:
            template = _widened(examples[np.arange(1)])
            self._layout = _Layout(template, _arrays(template))
        examples, count = _widened(examples), len(self._sizes)
        if self._random:
            places = self._random.integers(0, count, len(examples))
            examples = examples[np.argsort(places, kind="stable")]
        else:
            places = np.minimum((len(self) + np.arange(len(examples))) * count // self._rows, count - 1)
        sizes = np.bincount(places, minlength=count)
        for shard, end in enumerate(np.cumsum(sizes)):
            for number, array in enumerate(_arrays(examples[end - sizes[shard] : end]) if sizes[shard] else ()):
                with (self._folder / f"{shard}.{number}").open("ab") as file:
                    file.write(np.ascontiguousarray(array).data)
        self._sizes += sizes

    def chunks(self, random: np.random.Generator | None, skip: int = 0) -> Iterator[tuple[Examples, Array]]:
        """Each shard, and the order in which to take its rows, leaving out the first `skip` of all."""
        count = len(self._sizes)
        for shard in random.permutation(count) if random else range(count):
            size = int(self._sizes[shard])
            order = random.permutation(size) if random else np.arange(size)
            if skip < size:
                yield self._load(shard), order[skip:]
            skip = max(0, skip - size)

    def _load(self, shard: int) -> Examples:
        assert self._layout is not None
        template = self._layout.template
        arrays = (
            np.fromfile(self._folder / f"{shard}.{number}", like.dtype).reshape(-1, *like.shape[1:])
            for number, like in enumerate(self._layout.arrays)
        )
        inputs, targets = ([_matrix(like, arrays) for like in each] for each in (template.inputs, template.targets))
        return Examples(inputs, targets, None if template.weights is None else next(arrays), next(arrays))


def _widened(examples: Examples) -> Examples:
    """Columns that are bytes in one batch may have a gap in the next, so shards hold them as floats."""

    def widened(matrices: list[Matrix]) -> list[Matrix]:
        return [Dense(it.dense()) if isinstance(it, Bytes) else it for it in matrices]

    return Examples(widened(examples.inputs), widened(examples.targets), examples.weights, examples.row_numbers)


def _arrays(examples: Examples) -> list[Array]:
    arrays: list[Array] = []
    for matrix in (*examples.inputs, *examples.targets):
        if isinstance(matrix, Sparse):
            arrays += [np.diff(matrix.starts), matrix.columns, matrix.values]
        else:
            arrays.append(matrix.indices if isinstance(matrix, OneHot) else matrix.values)
    return arrays + [it for it in (examples.weights, examples.row_numbers) if it is not None]


def _matrix(like: Matrix, arrays: Iterator[Array]) -> Matrix:
    if isinstance(like, Sparse):
        return Sparse(np.concatenate([[0], np.cumsum(next(arrays))]), next(arrays), next(arrays), like.width)
    return OneHot(next(arrays), like.width) if isinstance(like, OneHot) else Dense(next(arrays))


def joined(parts: Sequence[Examples]) -> Examples:
    if len(parts) == 1:
        return parts[0]

    def matrix(*each: Matrix) -> Matrix:
        if isinstance(each[0], Sparse):
            return sparse_stack([it for it in each if isinstance(it, Sparse)])
        if isinstance(each[0], OneHot):
            return OneHot(np.concatenate([it.indices for it in each if isinstance(it, OneHot)]), each[0].width)
        return Dense(np.concatenate([it.dense() for it in each]))

    def array(each: list[Array | None]) -> Array | None:
        return None if each[0] is None else np.concatenate([it for it in each if it is not None])

    inputs, targets = list(map(matrix, *(it.inputs for it in parts))), list(map(matrix, *(it.targets for it in parts)))
    return Examples(inputs, targets, array([it.weights for it in parts]), array([it.row_numbers for it in parts]))
