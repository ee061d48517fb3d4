"""Sizes a network and its schedule to the data.

The ingredients are those of RealMLP (arXiv 2407.04491) and TabM (arXiv 2410.24210). The amounts were measured with
tests/benchmarks/quality.py.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    bins: int
    """Ramps for each number, or 0 for none."""
    width: int
    depth: int
    dropout: float
    rate: float
    weight_decay: float
    batch_size: int
    epochs: int
    patience: int
    members: int
    validation: int
    """A percentage."""
    embedding: int = 8


def recipe_for(rows: int, numbers: int, other_width: int, has_text: bool, predicts_numbers: bool) -> Recipe:
    batch_size = (
        32 if rows < 2_000 else 64 if rows < 8_000 else 128 if rows < 25_000 else 256 if rows < 200_000 else 512
    )
    bins = 0 if numbers > 100 else 8 if rows < 5_000 else 16
    validation = 15 if rows < 5_000 else 10 if rows < 100_000 else 5
    if has_text:
        return Recipe(bins, 32, 1, 0.5, 0.003, 0.01, batch_size, 10, 3, 1, validation)
    epochs = 60 if rows < 60_000 else max(4, 3_000_000 // rows)
    return Recipe(bins, 128, 2, 0.1, 0.003, 0.01, batch_size, epochs, epochs, 4, validation)
