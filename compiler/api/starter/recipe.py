"""Sizes a network and its schedule to the data.

The ingredients are those of RealMLP (arXiv 2407.04491), TabM (arXiv 2410.24210) and periodic embeddings
(arXiv 2203.05556). The amounts were measured with tests/benchmarks/quality.py.
"""

from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass, replace

from ...plan.facts import ColumnFacts
from ...views.constructs import spell_value
from .roles import Roles

SCALE_GAIN = 4
_TINY = 20
_FEWEST_EPOCHS = 6
_WIDE = 300
_MOST_EMBEDDED = 100
"""With more numbers than this, ramps and waves would be most of the work."""
_MOST_BAGGED_ROWS = 100_000
_WORK = 180e9
"""Weights × rows trained on, for a table of 5,000 rows. It takes about five seconds on two cores."""
_WORK_OF_A_NUMBER = 1_500
"""What the cosines of `periodic` cost, in weights."""


@dataclass(frozen=True)
class Recipe:
    batch_size: int
    validation: int
    """A percentage, for when the members are not bagged."""
    epochs: int
    rate: float
    width: int
    depth: int
    dropout: float = 0
    input_dropout: float = 0
    penalty: float = 0
    """On each input's learned scale, or 0 for no such scale."""
    penalizes_weights: bool = False
    """Whether the first layer's weights have a penalty too. If not, all weights start small instead."""
    bins: int = 0
    """Ramps for each number, or 0 for neither ramps nor waves."""
    members: int = 1
    bagged: bool = False
    patience: int | None = None
    """None keeps the last epoch."""
    averages_weights: bool = False
    weight_decay: float = 0.02
    embedding: int = 8


def recipe_for(columns: Mapping[str, ColumnFacts], rows: int, roles: Roles, may_bag: bool) -> Recipe:
    plain = Recipe(32 * 2 ** bisect_right([500, 8_000, 25_000, 200_000], rows), 10, 300, 0.01, width=32, depth=2)
    if rows < _TINY:
        return plain
    if rows >= _MOST_BAGGED_ROWS:
        plain, may_bag = replace(plain, validation=5), False
    wide = "vectors" in roles.inputs or len(roles.inputs.get("numbers", [])) > _WIDE
    recipe = _for_wide_rows(plain, rows) if wide else _for_a_table(plain, rows, roles)
    # Larger data may take longer, but less than in proportion.
    affordable = _WORK * min(max(rows / 5_000, 1), 12) ** 0.6 / (rows * _weights(recipe, columns, roles))
    members = next((it for it in (8, 4) if affordable >= 20 * it), 1 if wide else 2)
    bagged = may_bag and members > 2
    epochs = int(min(recipe.epochs, max(_FEWEST_EPOCHS, affordable / (members - bagged))))
    return replace(recipe, members=members, bagged=bagged, epochs=epochs, patience=max(epochs // 5, min(epochs, 20)))


def around(value: float, factor: float) -> str:
    """A range to search."""
    return f"log_uniform({spell_value(value / factor, 1)}, {spell_value(value * factor, 1)})"


def _for_a_table(plain: Recipe, rows: int, roles: Roles) -> Recipe:
    numbers = len(roles.inputs.get("numbers", []))
    bins = 0 if numbers > _MOST_EMBEDDED else min(12 if numbers > 20 else 32, 4 * max(1, rows // 80))
    table = replace(plain, width=128, bins=bins, averages_weights=True)
    # The penalty acts as a prior, so it fades as the rows grow. Labels are noisier targets than numbers.
    prior = SCALE_GAIN / max(rows, 500)
    if any(guess.task == "numbers" for guess in roles.targets.values()):
        return replace(table, rate=0.006, depth=2, penalty=0.1 * prior)
    return replace(table, rate=0.005, depth=3, dropout=0.1, penalty=0.9 * prior, penalizes_weights=True)


def _for_wide_rows(plain: Recipe, rows: int) -> Recipe:
    """No one value of a picture or a long vector may matter much, so some are hidden at each step."""
    epochs = min(100, max(_FEWEST_EPOCHS, 1_800_000 // rows))
    return replace(plain, epochs=epochs, rate=0.003, width=384, dropout=0.1, input_dropout=0.2, weight_decay=0.1)


def _weights(recipe: Recipe, columns: Mapping[str, ColumnFacts], roles: Roles) -> int:
    """About as many as one member has, less those for text."""
    numbers, categories, vectors = (
        [columns[name] for name in roles.inputs.get(kind, [])] for kind in ("numbers", "categories", "vectors")
    )
    embedded = numbers if recipe.bins else []
    features = len(numbers) + sum(4 + min(recipe.bins, it.distinct - 1) for it in embedded)
    features += sum(it.distinct for it in categories) + sum(it.width for it in vectors)
    features += recipe.embedding * sum(len(roles.inputs.get(kind, [])) for kind in ("codes", "dates"))
    units = sum(guess.units for guess in roles.targets.values())
    return recipe.width * (features + (recipe.depth - 1) * recipe.width + units) + _WORK_OF_A_NUMBER * len(embedded)
