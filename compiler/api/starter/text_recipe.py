"""The model of a table's texts, and its lines in the spec.

Each word, pair of words and group of letters has its own weight on each output. A hidden layer over them measured no
better with tests/benchmarks/text_quality.py, and is slower. Beside a table, their sum is added to the network's answer.
"""

from bisect import bisect_right
from dataclasses import dataclass, replace

from ...data.evidence import TableEvidence
from ...data.source import DataSource
from ...views.constructs import spell_value
from .recipe import Recipe, around
from .roles import Roles

_MANY_UNITS = 10
_MEMBERS = 5
_MOST_BAGGED_ROWS = 30_000
_MOST_BAGGED_BYTES = 100_000_000
_WEIGHTS = 12_000_000
"""Of all the members together. Each step updates every weight, so this bounds the time as well as the files."""
_UPDATES = 5_000_000_000
"""Weights × steps. Training that would take more is cut short."""
_FEWEST_EPOCHS = 3
_AMPLE_EPOCHS = 40
_TOKENS = (5_000, 200_000)
_LEAST_GAIN = 0.01


@dataclass(frozen=True)
class TextRecipe:
    alone: bool
    """With no other inputs, the texts have a model and a schedule of their own."""
    training: Recipe
    max_tokens: int
    min_count: int
    letters: bool
    penalty: float = 0
    """On the words' weights, for texts that add little to the table."""
    damping: float = 0
    """Adagrad's epsilon. Its root is the gradient below which a weight takes less than a full step."""

    def lets(self) -> list[str]:
        lets = ["let phrase = 2", f"let fewest = {self.min_count}"]
        if self.alone:
            return [*lets, f"let rate = {self.training.rate}", f"let damping = {spell_value(self.damping, 1)}"]
        return [*lets, f"let word_penalty = {spell_value(self.penalty, 1)}"]

    def encoder(self) -> str:
        letters = ", letters = [2, 5]" if self.letters else ""
        return f"tf_idf({self.max_tokens}, min_count = fewest, ngrams = phrase{letters})"

    def explanation(self) -> str:
        if self.alone:
            return "Each term has its own weight in the answer. A higher `damping` holds back the rare terms."
        return "The words' weights add to the network's answer. A lower `word_penalty` gives them more say."

    def output(self, units: int, activation: str | None) -> str:
        """The chain of an output, from the input `words` and, beside a table, from its network `hidden`."""
        if self.alone:
            return f"words -> dense({units}, {f'{activation}, ' if activation else ''}kernel_initializer = zeros)"
        words = f"words -> dense({units}, kernel_initializer = zeros, kernel_regularizer = l2(word_penalty))"
        return f"add(hidden -> dense({units}), {words}){f' -> {activation}' if activation else ''}"

    def optimizer(self) -> str:
        """For texts alone. Adagrad's steps stay long for a rare word, and shrink for a common one."""
        return "adagrad(cosine_decay(rate), initial_accumulator_value = 0, epsilon = damping)"

    def ranges(self) -> list[str]:
        ranges = ["phrase = choice(1, 2, 3)", "fewest = choice(1, 2, 4)"]
        if self.alone:
            return [*ranges, f"rate = {around(self.training.rate, 4)}", f"damping = {around(self.damping, 100)}"]
        return [*ranges, f"word_penalty = {around(self.penalty, 30)}"]


def text_recipe(source: DataSource, roles: Roles, table: Recipe, may_bag: bool) -> TextRecipe | None:
    """`table` is the recipe that the other inputs would have without the texts."""
    if not (names := roles.inputs.get("text")):
        return None
    rows, units = source.rows, sum(it.units for it in roles.targets.values())
    row_bytes = sum(source.cells.column(name).text.str.len_bytes().sum() for name in names) / len(source.cells.table)
    # Letter groups take ten times as long as words, and long texts have words enough without them.
    letters = rows * row_bytes <= min(2_500_000 + 250 * rows, 15_000_000)
    bagged = may_bag and rows <= _MOST_BAGGED_ROWS and rows * row_bytes <= _MOST_BAGGED_BYTES
    bagged = bagged and units * len(names) * _MEMBERS * 2 * min(_TOKENS) <= _WEIGHTS
    alone, members = len(roles.inputs) == 1, _MEMBERS if bagged else 1
    weights_per_token = units * len(names) * (members if alone else min(table.members, _MEMBERS))
    max_tokens = int(float(f"{min(max(_WEIGHTS / weights_per_token, min(_TOKENS)), max(_TOKENS)):.1g}"))
    recipe = TextRecipe(alone, table, max_tokens, 2 if units > _MANY_UNITS or not alone else 1, letters)
    if alone:
        return _by_itself(recipe, roles, rows, members, weights_per_token * max_tokens)
    return _beside_a_table(recipe, source, roles, weights_per_token)


def _by_itself(recipe: TextRecipe, roles: Roles, rows: int, members: int, weights: int) -> TextRecipe:
    targets = roles.targets.values()
    batch_size = 32 * 2 ** bisect_right([500, 2_500, 8_000, 100_000], rows)
    numbers = any(it.task == "numbers" for it in targets)
    # Among many classes the accuracy still rises after the validation loss has turned, so the last epoch is kept.
    many = all(it.task == "classes" and it.units > _MANY_UNITS for it in targets)
    # The loss is a mean over the batch, and over an output's labels, which shrinks each gradient.
    terms = batch_size * max(1 if it.task == "classes" else it.units for it in targets)
    # Fewer epochs cost less accuracy than larger batches do.
    affordable = max(_FEWEST_EPOCHS, _UPDATES * batch_size // (weights * rows))
    epochs = min(affordable, 30 if rows < 100 else 10 if rows < 200_000 else 4)
    # On few rows a rare term tells little, so its steps are damped more, and those of the common ones are longer.
    caution = 2 if rows < 10_000 and not numbers else 1
    training = replace(
        recipe.training,
        batch_size=batch_size,
        validation=10 if rows < 10_000 else 5,
        epochs=epochs,
        rate=caution * (0.2 if numbers else 0.5 if many else 0.3),
        patience=None if many else epochs,
        members=members,
        bagged=members > 1,
    )
    return replace(recipe, training=training, damping=caution**3 * (4 if numbers else 0.004) / terms**2)


def _beside_a_table(recipe: TextRecipe, source: DataSource, roles: Roles, weights_per_token: int) -> TextRecipe:
    """Words can learn any training rows by heart, so the less they add to the table, the more they are held back."""
    names, table, rows = roles.inputs["text"], recipe.training, source.rows
    evidence = TableEvidence(source.cells, source.columns, [(name, it.type) for name, it in roles.targets.items()])
    others = dict.fromkeys(name for each in roles.inputs.values() for name in each if name not in names)
    worth = evidence.text_worth(names, list(others))
    numbers = all(it.task == "numbers" for it in roles.targets.values())
    ridge = worth.ridge if worth else 1
    # A label's loss curves less than a squared error does, and bears overfitting better.
    penalty = (ridge / 2 if numbers else ridge**2 / 200) / rows
    if worth and worth.gain < _LEAST_GAIN:
        recipe = replace(recipe, max_tokens=min(_TOKENS), letters=False)
    weights = weights_per_token * min(recipe.max_tokens, 10 * rows)
    training = replace(table, members=min(table.members, _MEMBERS))
    if (affordable := _UPDATES * table.batch_size // (weights * rows)) < _AMPLE_EPOCHS:
        # The weights' average would lag too far behind so few steps.
        training = replace(training, batch_size=2 * table.batch_size, rate=0.01, averages_weights=False)
        affordable *= 2
    epochs = min(table.epochs, max(_FEWEST_EPOCHS, affordable))
    patience = table.patience and min(table.patience, epochs)
    return replace(recipe, training=replace(training, epochs=epochs, patience=patience), penalty=penalty)
