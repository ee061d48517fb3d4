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
from .recipe import SCALE_GAIN, Recipe, around, recipe_for
from .roles import Roles
from .text_recipe import TextRecipe, text_recipe

_COMMENT_WIDTH = 96


class Holdout(NamedTuple):
    """Where the validation rows come from."""

    kind: Literal["source", "last", "random", "none"]
    group: str | None = None
    may_bag: bool = False
    """Whether each member may have a fold of its own."""


class _Setting(NamedTuple):
    """A `let` value, and where `mlp tune` looks for a better one."""

    value: object
    range: str


def spec_text(path: str | None, source: DataSource, reading: Reading, roles: Roles, holdout: Holdout) -> str:
    columns, rows = source.columns, source.rows
    recipe = recipe_for(columns, rows, roles, holdout.may_bag)
    if text := text_recipe(source, roles, recipe, holdout.may_bag and holdout.kind == "random"):
        recipe = text.training
    origin = shorten(path.rpartition("/")[2], 60) if path else "a table that you pass as `data`"
    header = [
        *_comment(f"Predicts {_names(roles.targets)} from {plural(rows, 'row')} of {origin}."),
        *_comment("Remove any column that is not yet known when you predict: it would flatter the scores."),
    ]
    lists: list[str] = []
    inputs = _inputs(columns, roles, recipe, lists, text)
    settings = {} if text and text.alone else _settings(recipe, "ramps" in inputs)
    lets = [*(f"let {name} = {it.value}" for name, it in settings.items()), *(text.lets() if text else [])]
    lets += [_layer(recipe), *lists] if settings else []
    ranges = [*(f"{name} = {it.range}" for name, it in settings.items()), *(text.ranges() if text else [])]
    blocks = {
        "data": _data(path, reading, roles, recipe, holdout),
        "model": _model(columns, roles, recipe, inputs, text),
        "train": _train(recipe, text, validates=holdout.kind != "none"),
        "tune": [*_comment("Only `mlp tune` reads this block."), *ranges],
    }
    parts = [header, lets, *([f"{name} {{", *lines, "}"] for name, lines in blocks.items())]
    return "\n\n".join("\n".join(lines) for lines in parts) + "\n"


def _comment(text: str) -> list[str]:
    return [f"# {line}" for line in textwrap.wrap(text, _COMMENT_WIDTH)]


def _names(names: Iterable[str]) -> str:
    return listing((shorten(name) for name in names), 20)


def _columns(names: Sequence[str]) -> str:
    return spell_column(names[0]) if len(names) == 1 else f"[{', '.join(map(spell_column, names))}]"


def _data(path: str | None, reading: Reading, roles: Roles, recipe: Recipe, holdout: Holdout) -> list[str]:
    lines = [f"source = {quote(path)}"] if path else []
    for name, value in msgspec.structs.asdict(reading).items():
        if value != getattr(Reading(), name):
            lines.append(f"{name} = {_setting(name, value)}")
    if holdout.group:
        lines += _comment("This id repeats, so each one's rows stay in one part.")
        lines.append(f"group = {spell_column(holdout.group)}")
    if roles.order and holdout.kind == "last":
        lines += _comment("Validate on the latest rows, as the model will meet later ones.")
        latest = "folds" if recipe.bagged else f"last({recipe.validation}%)"
        return [*lines, f"order = {spell_column(roles.order)}", f"validation = {latest}"]
    if holdout.kind == "source":
        return [*lines, *_comment("The source has validation rows of its own.")]
    if holdout.kind == "none":
        return [*lines, *_comment("There are too few rows to set any aside."), "validation = none"]
    if roles.order:
        lines += _comment(f"To predict the future, {'' if recipe.bagged else 'write last(…) below, and '}add:")
        lines.append(f"# order = {shorten(spell_column(roles.order), 200)}")
    if recipe.bagged:
        return [*lines, *_comment("Each member validates on its own share of the rows."), "validation = folds"]
    return [*lines, f"validation = {recipe.validation}%"]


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
        lines += ["", *_hidden(table, recipe)]
    lines += _comment(text.explanation()) if text else []
    for name, guess in roles.targets.items():
        activation = {"classes": "softmax", "yes_no": "sigmoid", "numbers": None}[guess.task]
        if guess.task == "classes" and columns[name].type == "number":
            lines += _comment("These numbers are taken as classes. To predict a quantity, end in dense(1).")
        plain = f"hidden -> dense({guess.units}{f', {activation}' if activation else ''})"
        lines.append(f"output {spell_column(name)} = {text.output(guess.units, activation) if text else plain}")
    return lines


def _hidden(inputs: list[str], recipe: Recipe) -> list[str]:
    parts = [*inputs, *(["waves"] if "ramps" in inputs else [])]
    stages = [f"concat({', '.join(parts)})" if len(parts) > 1 else parts[0]]
    lines = []
    if "ramps" in inputs:
        lines += _comment("Ramps and waves make a number's curves and steps easy to learn.")
        lines.append("waves = numbers -> periodic(stddev = 1)")
    if recipe.input_dropout:
        stages.append("dropout(input_drop)")
    if recipe.penalty:
        lines += _comment("`scale` learns how much each input matters. The penalties turn off those that do not help.")
        stages.append(f"scale(gain = {SCALE_GAIN}, scale_regularizer = l1(penalty))")
    if recipe.penalizes_weights:
        stages += ["dense(width, gelu, kernel_regularizer = l1(penalty / 70))", "dropout(drop)"]
    stages.append(f"repeat({'depth - 1' if recipe.penalizes_weights else 'depth'}, layer)")
    return [*lines, f"hidden = {' -> '.join(stages)}"]


def _layer(recipe: Recipe) -> str:
    start = ", kernel_initializer = variance_scaling(0.3)" if recipe.penalty and not recipe.penalizes_weights else ""
    return f"let layer = dense(width, gelu{start}) -> dropout(drop)"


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
    add("ramps", names if recipe.bins else [], "piecewise_linear(bins)")
    add("categories", roles.inputs.get("categories", []), "one_hot")
    add("codes", roles.inputs.get("codes", []), f"ordinal(min_count = 3) -> embedding({recipe.embedding})")
    add("dates", roles.inputs.get("dates", []), "date_parts")
    add("words", roles.inputs.get("text", []), text.encoder() if text else "")
    add("vectors", roles.inputs.get("vectors", []), "auto")
    add("block", pixels, "standardize(std = global)")
    return inputs


def _settings(recipe: Recipe, has_ramps: bool) -> dict[str, _Setting]:
    """Those that the best values differ most for, from one table to the next."""
    width, bins = recipe.width, recipe.bins
    settings = {
        "width": _Setting(width, f"choice({width // 2}, {width}, {width * 2})"),
        "depth": _Setting(recipe.depth, "choice(2, 3, 4)"),
        "drop": _Setting(recipe.dropout, f"uniform(0, {recipe.dropout * 2 + 0.1:.1g})"),
        "rate": _Setting(recipe.rate, around(recipe.rate, 4)),
    }
    if recipe.input_dropout:
        settings["input_drop"] = _Setting(recipe.input_dropout, "uniform(0, 0.4)")
    if recipe.penalty:
        settings["penalty"] = _Setting(spell_value(recipe.penalty, 2), around(recipe.penalty, 10))
    if has_ramps:
        settings["bins"] = _Setting(bins, f"choice({bins // 4}, {bins}, {bins * 2})")
    return settings


def _train(recipe: Recipe, text: TextRecipe | None, validates: bool) -> list[str]:
    average = ", use_ema = true" if recipe.averages_weights else ""
    adamw = f"adamw(cosine_decay(rate), weight_decay = {recipe.weight_decay}, beta_2 = 0.95{average})"
    lines = [
        f"optimizer = {text.optimizer() if text and text.alone else adamw}",
        f"batch_size = {recipe.batch_size}",
        f"epochs = {recipe.epochs}",
    ]
    if validates and recipe.patience:
        lines += [
            *_comment("After so many epochs with no gain, training stops. The best epoch's weights are kept."),
            f"patience = {recipe.patience}",
        ]
    if recipe.members > 1:
        lines += [*_comment("So many networks, the members, are trained and averaged."), f"members = {recipe.members}"]
    return lines
