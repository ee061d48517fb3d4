"""Encoders for categories."""

import numpy as np
import polars as pl
from msgspec import field

from ...plan import Construct
from ..matrices import Array, OneHot
from .numbers import Step

_MOST_RARE = 10_000


def value_counts(values: pl.Series) -> pl.DataFrame:
    """The columns `value` and `count`. A missing value is counted too."""
    return values.alias("value").value_counts().cast({"value": pl.String, "count": pl.Int64})


def added_counts(first: pl.DataFrame, second: pl.DataFrame, most: int) -> pl.DataFrame:
    total = pl.concat([first, second]).group_by("value").sum()
    return total if len(total) <= most else _ranked(total).head(most)


def _ranked(counts: pl.DataFrame) -> pl.DataFrame:
    return counts.sort("count", "value", descending=[True, False])


def commonest(counts: pl.DataFrame, most: int, min_count: int) -> list[str]:
    return _ranked(counts.drop_nulls().filter(pl.col("count") >= min_count))["value"].head(most).to_list()


def _known_and_rare(counts: pl.DataFrame, encoder: Construct) -> tuple[list[str], list[str]]:
    known = commonest(counts, encoder.integer("max_tokens"), encoder.integer("min_count"))
    return sorted(known), sorted(commonest(counts, len(known) + _MOST_RARE, 1)[len(known) :])


def positions(values: pl.Series, known: list[str]) -> Array:
    """Each value's place in the list, or -1."""
    return values.cast(pl.Enum(known), strict=False).to_physical().cast(pl.Int64).fill_null(-1).to_numpy()


class Categories(Step, frozen=True, tag="one_hot"):
    """A 0/1 feature for each category.

    Any other value goes to one more feature, if training rows had such values. If they had none, its
    weights would be untrained, so the row is all zeros instead.
    """

    categories: list[str]
    has_other: bool
    rare: list[str] = field(default_factory=list)
    """Training rows had these too seldom to give them a feature, so they are no news at prediction."""

    @classmethod
    def fit(cls, counts: pl.DataFrame, encoder: Construct) -> "Categories":
        known, rare = _known_and_rare(counts, encoder)
        return cls(known, len(known) < len(counts), rare)

    def apply(self, keys: pl.Series) -> OneHot:
        found = positions(keys, self.categories)
        other = len(self.categories) if self.has_other else -1
        return OneHot(np.where(found < 0, other, found), len(self.categories) + self.has_other)


class Ordinals(Step, frozen=True, tag="ordinal"):
    """An unknown category is `first`, and the known ones follow, so that columns can share one embedding."""

    categories: list[str]
    first: int
    rare: list[str] = field(default_factory=list)

    @classmethod
    def fit(cls, counts: pl.DataFrame, encoder: Construct, first: int) -> "Ordinals":
        known, rare = _known_and_rare(counts, encoder)
        return cls(known, first, rare)

    @property
    def end(self) -> int:
        return self.first + 1 + len(self.categories)

    def apply(self, keys: pl.Series) -> Array:
        return np.asarray(positions(keys, self.categories) + (self.first + 1.0))[:, None]
