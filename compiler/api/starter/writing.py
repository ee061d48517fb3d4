"""Writes the spec for a table's roles and recipe."""

import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

import msgspec

from ...analysis.model.columns import spell_column
from ...analysis.model.features import like_named_blocks, share_one_scale
from ...common.wording import listing, plural, shorten
from ...data.source import DataSource
from ...language.syntax.strings import quote
from ...plan import Reading
from ...plan.facts import ColumnFacts
from ...plan.names import ColumnFinder
from ...views.constructs import spell_value
from .recipe import Recipe, recipe_for
from .roles import Roles
from .text_recipe import TextRecipe, text_recipe

_COMMENT_WIDTH = 96
_WIDE = 300


class Holdout(NamedTuple):
    """Where the validation rows come from."""

    kind: Literal["source", "last", "random", "none"]
    group: str | None = None


def spec_text(path: str | None, source: DataSource, reading: Reading, roles: Roles, holdout: Holdout) -> str:
    columns, rows = source.columns, source.rows
    numbers = [columns[name] for name in roles.inputs.get("numbers", [])]
    wide = "vectors" in roles.inputs or len(numbers) > _WIDE
    predicts_numbers = any(guess.task == "numbers" for guess in roles.targets.values())
    recipe = recipe_for(rows, len(numbers), wide, predicts_numbers)
    if text := text_recipe(source, roles, recipe, holdout.kind):
        recipe = text.training
    origin = shorten(path.rpartition("/")[2], 60) if path else "a table that you pass as `data`"
    header = [
        *_comment(f"Predicts {_names(roles.targets)} from {plural(rows, 'row')} of {origin}."),
        *_comment("Remove any column that is not yet known when you predict: it would flatter the scores."),
    ]
    lets = [
        f"let width = {recipe.width}",
        f"let drop = {recipe.dropout}",
        f"let rate = {recipe.rate}",
        f"let decay = {recipe.weight_decay}",
    ]
    if recipe.l1:
        lets.append(f"let penalty = {spell_value(recipe.l1, 1)}")
    if text:
        lets = text.lets() if text.alone else [*lets, *text.lets()]
    inputs = _inputs(columns, roles, recipe, lets, text)
    blocks = {
        "data": _data(path, reading, roles, recipe, holdout, bagged=bool(text and text.bagged)),
        "model": _model(columns, roles, recipe, inputs, text),
        "train": _train(recipe, text, validates=holdout.kind != "none"),
        "tune": _tune(recipe, text),
    }
    parts = [header, lets, *([f"{name} {{", *lines, "}"] for name, lines in blocks.items())]
    return "\n\n".join("\n".join(lines) for lines in parts) + "\n"


def _comment(text: str) -> list[str]:
    return [f"# {line}" for line in textwrap.wrap(text, _COMMENT_WIDTH)]


def _names(names: Iterable[str]) -> str:
    return listing((shorten(name) for name in names), 20)


def _columns(names: Sequence[str]) -> str:
    return spell_column(names[0]) if len(names) == 1 else f"[{', '.join(map(spell_column, names))}]"


def _data(
    path: str | None, reading: Reading, roles: Roles, recipe: Recipe, holdout: Holdout, bagged: bool
) -> list[str]:
    lines = [f"source = {quote(path)}"] if path else []
    for name, value in msgspec.structs.asdict(reading).items():
        if value != getattr(Reading(), name):
            lines.append(f"{name} = {_setting(name, value)}")
    if holdout.group:
        lines += _comment("This id repeats, so each one's rows stay in one part.")
        lines.append(f"group = {spell_column(holdout.group)}")
    if roles.order and holdout.kind == "last":
        lines += _comment("Validate on the latest rows, as the model will meet later ones.")
        return [*lines, f"order = {spell_column(roles.order)}", f"validation = last({recipe.validation}%)"]
    if holdout.kind == "source":
        return [*lines, *_comment("The source has validation rows of its own.")]
    if holdout.kind == "none":
        return [*lines, *_comment("There are too few rows to set any aside."), "validation = none"]
    if roles.order:
        lines += _comment("To predict the future, write last(…) below, and:")
        lines.append(f"# order = {shorten(spell_column(roles.order), 200)}")
    return [*lines, "validation = folds" if bagged else f"validation = {recipe.validation}%"]


def _setting(name: str, value: object) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(quote, value))}]"
    if isinstance(value, str):
        return value if name == "spellings" else quote(value)
    return str(value or "none")


def _model(
    columns: Mapping[str, ColumnFacts], roles: Roles, recipe: Recipe, inputs: Mapping[str, str], text: TextRecipe | None
) -> list[str]:
    lines = [
        line for reason, names in roles.left_out.items() for line in _comment(f"Left out, {reason}: {_names(names)}")
    ]
    lines += [f"input {name} = {chain}" for name, chain in inputs.items()]
    if table := [name for name in inputs if name != "words"]:
        joined = f"concat({', '.join(table)})" if len(table) > 1 else table[0]
        penalty = ", kernel_regularizer = l1(penalty)" if recipe.l1 else ""
        stages = [f"dense(width, gelu{extra}) -> dropout(drop)" for extra in [penalty, *[""] * (recipe.depth - 1)]]
        lines += [
            "",
            *(_comment("The l1 penalty lets the first layer ignore inputs that do not help.") if penalty else []),
        ]
        lines.append(f"hidden = {' -> '.join([joined, *stages])}")
    lines += _comment(text.explanation()) if text else []
    for name, guess in roles.targets.items():
        activation = {"classes": "softmax", "yes_no": "sigmoid", "numbers": None}[guess.task]
        if guess.task == "classes" and columns[name].type == "number":
            lines += _comment("These numbers are taken as classes. To predict a quantity, end in dense(1).")
        plain = f"hidden -> dense({guess.units}{f', {activation}' if activation else ''})"
        lines.append(f"output {spell_column(name)} = {text.output(guess.units, activation) if text else plain}")
    return lines


def _inputs(
    columns: Mapping[str, ColumnFacts], roles: Roles, recipe: Recipe, lets: list[str], text: TextRecipe | None
) -> dict[str, str]:
    """A list of columns that two inputs read is added to `lets`."""
    inputs: dict[str, str] = {}

    def add(name: str, names: Sequence[str], encoders: str) -> None:
        if names:
            inputs[name] = f"{_columns(names)} -> {encoders}"

    blocks = like_named_blocks([columns[name] for name in roles.inputs.get("numbers", [])])
    numbers = [column for block in blocks if not share_one_scale(block) for column in block]
    fill = "fill(median, indicator = true) -> " if any(column.missing for column in numbers) else ""
    pixels = [column.name for block in blocks if share_one_scale(block) for column in block]
    names = [column.name for column in numbers]
    if recipe.bins and len(names) > 2 and not ColumnFinder(columns).find("measures"):
        lets.append(f"let measures = {_columns(names)}")
        names = ["measures"]
    add("numbers", names, f"{fill}robust_scale(smooth_clip = 3)")
    add("ramps", names if recipe.bins else [], f"piecewise_linear({recipe.bins})")
    add("categories", roles.inputs.get("categories", []), "one_hot")
    add("codes", roles.inputs.get("codes", []), f"ordinal(min_count = 3) -> embedding({recipe.embedding})")
    add("dates", roles.inputs.get("dates", []), "date_parts")
    add("words", roles.inputs.get("text", []), text.encoder() if text else "")
    add("vectors", roles.inputs.get("vectors", []), "auto")
    add("block", pixels, "standardize(std = global)")
    return inputs


def _tune(recipe: Recipe, text: TextRecipe | None) -> list[str]:
    opening = [*_comment("Only `mlp tune` reads this block."), *(text.ranges() if text else [])]
    if text and text.alone:
        return opening
    penalty = f"penalty = log_uniform({spell_value(recipe.l1 / 10, 1)}, {spell_value(recipe.l1 * 10, 1)})"
    return [
        *opening,
        f"width = choice({recipe.width // 2}, {recipe.width}, {recipe.width * 2})",
        f"drop = uniform(0, {recipe.dropout * 1.4 + 0.1:.1g})",
        f"rate = log_uniform({spell_value(recipe.rate / 5, 1)}, {spell_value(recipe.rate * 3, 1)})",
        "decay = log_uniform(0.01, 1)",
        *([penalty] if recipe.l1 else []),
    ]


def _train(recipe: Recipe, text: TextRecipe | None, validates: bool) -> list[str]:
    stopping = [
        *_comment("The run ends on the weights of its best epoch."),
        f"patience = {recipe.epochs}",
    ]
    adamw = "adamw(cosine_decay(rate), weight_decay = decay, beta_2 = 0.95)"
    return [
        f"optimizer = {text.optimizer() if text and text.alone else adamw}",
        f"batch_size = {recipe.batch_size}",
        f"epochs = {recipe.epochs}",
        *(stopping if validates and recipe.keeps_best else []),
        *(
            [*_comment("Several copies are trained and averaged."), f"members = {recipe.members}"]
            if recipe.members > 1
            else []
        ),
    ]
