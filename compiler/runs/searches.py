"""What a cross-validation or a search leaves in a run folder."""

from msgspec import Struct


class CrossValidation(Struct, frozen=True):
    scores: list[dict[str, float | None]]
    mean: dict[str, float | None]
    std: dict[str, float | None]
    """Between the folds, with n - 1 as the divisor."""


class Trial(Struct, frozen=True):
    number: int
    state: str
    """`complete`, `pruned`, `diverged`, `invalid` or `failed`."""
    values: dict[str, str]
    score: float | None = None
    seconds: float = 0
    cause: str = ""


class Ranking(Struct, frozen=True):
    """A search's trials, the complete ones first and best first."""

    score: str
    trials: list[Trial]
    importance: dict[str, float]
