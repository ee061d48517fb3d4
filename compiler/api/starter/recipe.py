"""Sizes a network and its schedule to the data.

The ingredients are those of RealMLP (arXiv 2407.04491) and TabM (arXiv 2410.24210). The amounts were measured with
tests/benchmarks/quality.py.
"""

from bisect import bisect_right
from dataclasses import dataclass

_ROWS_SEEN = 2_400_000
"""Epochs × rows, at most. It keeps a run to about half a minute on two cores."""
_TINY = 20


@dataclass(frozen=True)
class Recipe:
    batch_size: int
    validation: int
    """A percentage."""
    epochs: int
    rate: float
    dropout: float
    l1: float
    """The penalty on the first layer's weights."""
    bins: int
    """Ramps for each number, or 0 for none."""
    keeps_best: bool = True
    """Whether the run ends on the weights of its best epoch, or of its last."""
    width: int = 128
    depth: int = 2
    members: int = 4
    weight_decay: float = 0.1
    embedding: int = 8


def recipe_for(rows: int, numbers: int, wide: bool, predicts_numbers: bool) -> Recipe:
    """Labels are noisier targets than numbers, so they get more regularization and fewer epochs."""
    batch_size = 32 * 2 ** bisect_right([2_000, 8_000, 25_000, 200_000], rows)
    validation = 10 if rows < 100_000 else 5
    bins = 0 if numbers > 100 else 8 if numbers > 20 or rows < 4_000 else 32 if numbers <= 8 and rows >= 25_000 else 16
    epochs = min(60 if predicts_numbers else 40, max(4, _ROWS_SEEN // rows))
    if rows < _TINY:
        # An epoch is one step here.
        return Recipe(batch_size, validation, 300, 0.01, 0, 0, 0, width=32, members=1)
    if wide:
        return Recipe(batch_size, validation, min(epochs, 20), 0.003, 0.1, 0, bins, width=256, members=1)
    members = 4 if rows < 100_000 else 2
    if predicts_numbers:
        return Recipe(
            batch_size, validation, epochs, 0.01, 0, 0.15 / rows if rows < 10_000 else 0, bins, members=members
        )
    return Recipe(batch_size, validation, epochs, 0.005, 0.1, 0.7 / rows, bins, members=members)
