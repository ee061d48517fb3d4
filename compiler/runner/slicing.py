"""Cuts a part's rows into slices, whether they are in memory or on disk."""

from collections.abc import Iterator

import numpy as np

from ..data.matrices import Examples
from ..data.shards import Shards, joined
from ..plan import Plan
from .ahead import one_ahead

Part = Examples | Shards


def epoch_random(plan: Plan, epoch: int) -> np.random.Generator | None:
    """It depends on the seed and the epoch alone, so a resumed run meets the same batches."""
    return np.random.default_rng([plan.train.seed, 2, epoch]) if plan.train.shuffle else None


def slices_of(part: Part, size: int, random: np.random.Generator | None = None, skip: int = 0) -> Iterator[Examples]:
    """Every slice but the last has `size` rows."""
    if isinstance(part, Examples):
        order = random.permutation(len(part)) if random else None
        yield from (
            part[slice(at, at + size) if order is None else order[at : at + size]]
            for at in range(skip, len(part), size)
        )
        return
    pieces: list[Examples] = []
    for shard, rows in one_ahead(part.chunks(random, skip)):
        while len(rows):
            wanted = size - sum(map(len, pieces))
            pieces.append(shard[rows[:wanted]])
            rows = rows[wanted:]
            if len(pieces[-1]) == wanted:
                yield joined(pieces)
                pieces = []
    if pieces:
        yield joined(pieces)
