"""What `mlp init` says of its guesses, each with the way to overrule it."""

from collections.abc import Iterable, Iterator, Sequence

from ...common.wording import listing, shorten
from ...data.source import DataSource
from ...plan import Plan
from .roles import AN_ID, EXCLUDED, Roles

_USELESS = ("empty", "the same in every row", "nested values", EXCLUDED)


def guesses(source: DataSource, roles: Roles, missing: Sequence[str], plan: Plan) -> Iterator[str]:
    for name, guess in roles.targets.items():
        if guess.note:
            yield f"target `{shorten(name)}`: {guess.note}"
    if missing:
        yield f"{_names(missing)} means unknown, in every column. --set 'data.missing=[]' keeps it as a value"
    for reason, names in roles.left_out.items():
        yield f"left out, {reason}: {_names(names)}{'' if reason in _USELESS else '. --include COLUMN keeps one'}"
    if plan.data.group:
        yield f"the rows of each `{shorten(plan.data.group)}` stay in one part. The spec's `group` says so"
    if plan.data.order:
        yield f"the latest rows by `{shorten(plan.data.order)}` are the validation rows. The spec's `order` says so"
    if plan.data.validation.kind == "none":
        yield "there are too few rows to set any aside, so nothing measures the model on new rows"
    if roles.learned_ids:
        yield (
            f"embedded, an id that repeats often: {_names(roles.learned_ids)}. "
            "If you will predict for new ones, pass --exclude COLUMN"
        )
    if roles.number_codes:
        yield (
            f"read as categories too, since the numbers act as names: {_names(roles.number_codes)}. "
            "If one is an id and you will predict for new ones, pass --exclude COLUMN and write `group = COLUMN`"
        )
    if roles.names_as_text:
        yield f"read as text, since the letters tell of the target: {_names(roles.names_as_text)}"
    if numbered := [it for it in roles.inputs.get("dates", []) if source.columns[it].type == "number"]:
        yield f"read as dates, though written as numbers: {_names(numbered)}. The spec's `date_parts` says so"
    if roles.counters:
        counters = _names(roles.counters)
        yield f"kept, since the target follows it: {counters}. If it only numbers the rows, pass --exclude COLUMN"
    if roles.strong:
        yield (
            f"kept, but enough on its own to settle the target: {_names(roles.strong)}. "
            "If one is not yet known when you predict, pass --exclude COLUMN"
        )
    worded = [*roles.inputs.get("codes", []), *roles.inputs.get("text", []), *roles.left_out.get(AN_ID, [])]
    for name in (it for it in dict.fromkeys(worded) if _starts_with_numbers(source, it)):
        yield (
            f"`{shorten(name)}` is taken for words, since many of its cells cannot be read as numbers or dates. "
            "If it holds quantities, write them in one way"
        )
    yield from _readings(source, plan)


def _starts_with_numbers(source: DataSource, name: str) -> bool:
    """An address starts with a number too, but has more letters."""
    sample = source.cells.column(name).sample
    mostly_digits = sample.text.str.contains(r"^\W*\d[^\p{L}]*(\p{L}+[^\p{L}]*)?$")
    return not source.columns[name].numeric and 2 * mostly_digits.sum() > len(sample)


def _readings(source: DataSource, plan: Plan) -> Iterator[str]:
    read = [(name, it.type) for declared in plan.model.inputs for it in declared.features for name in it.columns]
    read += [(name, output.target_type) for output in plan.model.outputs for name in output.columns]
    alike: dict[str, list[str]] = {}
    for name, kind in dict.fromkeys(read):
        stored_so = source.cells.table.columns[name].dtype.is_nested()
        if not stored_so and (said := source.cells.reading(name, kind).describe()):
            alike.setdefault(f"{kind} ({said})", []).append(name)
    if alike.pop("number (decimal comma)", None):
        yield "the numbers are read with a decimal comma. --set data.decimal=. overrules that"
    yield from (f"read as {reading}: {_names(names)}" for reading, names in alike.items())


def _names(names: Iterable[str]) -> str:
    return listing((f"`{shorten(name)}`" for name in names), 30)
