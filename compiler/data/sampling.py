"""Reads a source whole if it is small, and otherwise a random sample of it."""

from dataclasses import dataclass

import numpy as np

from ..common.machine import memory_bytes
from ..plan import Reading
from .matrices import Array
from .sources import read_batches
from .table import Indices, Table, stack

WHOLE_BYTES = 400_000_000
"""A source that takes more memory than this, or than an eighth of the machine's, is first read as a sample."""
SAMPLE_BYTES = 100_000_000


@dataclass(frozen=True)
class Sampling:
    """Where a sample's rows stand in the whole source."""

    positions: Indices
    rows: int
    size: float


def read_or_sample(source: str, reading: Reading) -> tuple[Table, Sampling | None]:
    """Every row has the same chance. The chance halves whenever the rows that are held outgrow their room."""
    held: list[tuple[Table, Indices]] = []
    whole = min(WHOLE_BYTES, memory_bytes() // 8)
    chance, rows, size, room = 1.0, 0, 0.0, whole

    def thinned(table: Table, positions: Indices) -> tuple[Table, Indices]:
        if chance == 1:
            return table, positions
        kept = np.flatnonzero(uniform(positions, 0) < chance)
        return table.take(kept), positions[kept]

    for table in read_batches(source, reading):
        held.append(thinned(table, np.arange(rows, rows + len(table))))
        rows, size = rows + len(table), size + table.size
        if size / max(table.share_read, 1e-9) > 2 * whole or size > whole:
            room = min(SAMPLE_BYTES, memory_bytes() // 32)
        while size * chance > room:
            chance /= 2
            held = [thinned(*it) for it in held]
    table = stack([table for table, _ in held])
    return table, None if chance == 1 else Sampling(np.concatenate([it for _, it in held]), rows, size)


def uniform(keys: Array, salt: int) -> Array:
    """A number from 0 to 1 that depends on the key alone (SplitMix64), so that no pass needs a random state."""
    mixed = (keys.astype(np.uint64) + np.uint64(salt * 2**40 % 2**64)) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    return np.asarray((mixed ^ (mixed >> np.uint64(31))) / 2.0**64)
