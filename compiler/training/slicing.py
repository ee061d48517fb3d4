"""Cuts a part's rows into slices, whether they are in memory or on disk."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..data.matrices import Array, Examples
from ..data.shards import Shards, joined
from ..plan import Plan
from .prefetch import prefetched


@dataclass(frozen=True)
class Subset:
    """Some rows of examples that many members share."""

    examples: Examples
    rows: Array

    def __len__(self) -> int:
        return len(self.rows)


Part = Examples | Subset | Shards


def epoch_random(plan: Plan, epoch: int, member: int = 0) -> np.random.Generator | None:
    """It depends on these and the seed alone, so a resumed run meets the same batches."""
    # NumPy pads a seed with zeros, so member 0 has the batches that a checkpoint of format version 1 expects.
    return np.random.default_rng([plan.train.seed, 2, epoch, member]) if plan.train.shuffle else None


def slices_of(
    part: Part, size: int, random: np.random.Generator | None = None, skip: int = 0
) -> Iterator[tuple[Examples, Array]]:
    """Examples, and which of their rows make the slice. Every slice but the last has `size` rows."""
    if isinstance(part, Examples):
        part = Subset(part, np.arange(len(part)))
    if isinstance(part, Subset):
        order = random.permutation(part.rows) if random else part.rows
        yield from ((part.examples, order[at : at + size]) for at in range(skip, len(part), size))
        return
    pieces: list[Examples] = []
    for shard, rows in prefetched(part.chunks(random, skip)):
        while len(rows):
            wanted = size - sum(map(len, pieces))
            taken, rows = rows[:wanted], rows[wanted:]
            if len(taken) == size:
                yield shard, taken
                continue
            pieces.append(shard[taken])
            if len(taken) == wanted:
                yield joined(pieces), np.arange(size)
                pieces = []
    if pieces:
        yield joined(pieces), np.arange(sum(map(len, pieces)))
