"""Decides what each column of a table is for."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from ...common.diagnostics import failure
from ...common.wording import listing, shorten
from ...data.columns.lists import holds_vectors
from ...data.evidence import TableEvidence
from ...data.source import DataSource
from .targets import Guess

_MOST_ONE_HOT = 32
_OFTEN = 10
"""An id with this many rows on average is worth learning."""
_FEWEST_DATES = 10
_FEWEST_NAMES = 100
_LEAST_GAIN = 0.03
"""The share of the target's variance that the letters of new names must explain. Chance gives under 0.01."""
_REPEATS = 3

EXCLUDED = "as you asked"
AN_ID = "an id"
_A_GROUP = "an id that repeats"


@dataclass
class Roles:
    targets: Mapping[str, Guess]
    inputs: dict[str, list[str]] = field(default_factory=dict)
    """By kind: numbers, categories, codes, dates, text and vectors."""
    left_out: dict[str, list[str]] = field(default_factory=dict)
    """By reason."""
    group: str | None = None
    order: str | None = None
    learned_ids: list[str] = field(default_factory=list)
    """Ids that repeat often enough to be embedded."""
    number_codes: list[str] = field(default_factory=list)
    """Whole numbers that are read as categories too."""
    names_as_text: list[str] = field(default_factory=list)
    """Too short to look like text, but their letters tell of the target."""
    counters: list[str] = field(default_factory=list)
    """Inputs that count the rows, and that the target follows."""
    strong: list[str] = field(default_factory=list)
    """Inputs that each all but settle a target."""


def assign_roles(
    source: DataSource, targets: Mapping[str, Guess], included: Sequence[str], excluded: Sequence[str]
) -> Roles:
    roles = Roles(targets)
    evidence = TableEvidence(source.cells, source.columns, [(name, it.type) for name, it in targets.items()])
    names = [name for name in source.columns if name not in targets]
    roles.names_as_text = [name for name in names if name not in excluded and _is_telling_name(source, evidence, name)]
    reasons = {
        name: EXCLUDED if name in excluded else _reason_to_leave_out(source, evidence, name, roles, len(names) == 1)
        for name in names
        if name not in included
    }
    if not included and all(reasons.values()):
        # With nothing else to go on, as in a table of ratings, the ids are what the model is for.
        reasons = {name: None if reason == _A_GROUP else reason for name, reason in reasons.items()}
    for name in names:
        if reason := reasons.get(name):
            roles.left_out.setdefault(reason, []).append(name)
        else:
            _take(source, evidence, name, roles, len(names) == 1)
    if len(roles.inputs) > 1:
        _embed_repeating_texts(source, roles)
    if not roles.inputs:
        why = [f"{listing(map(shorten, names))}: {reason}" for reason, names in roles.left_out.items()]
        hints = [*why, "--include COLUMN keeps a column all the same"] if why else []
        raise failure("no-columns", source.cells.table.files[0], "no column is left to predict from", *hints)
    unread = [*roles.left_out.get(_A_GROUP, []), *roles.left_out.get(EXCLUDED, [])]
    groups = [name for name in unread if not _is_nested(source, name) and evidence.is_group(name)]
    roles.group = min(groups, key=lambda name: source.columns[name].distinct, default=None)
    roles.order = next((name for name in roles.inputs.get("dates", []) if _dates_events(source, name)), None)
    return roles


def _reason_to_leave_out(
    source: DataSource, evidence: TableEvidence, name: str, roles: Roles, alone: bool
) -> str | None:
    """With one column to go on, the task is to learn its relation to the target, however close that is."""
    if name in source.cells.table.bookkeeping:
        return "a row index"
    if _is_nested(source, name) and not _holds_even_vectors(source, name):
        return "nested values"
    column = source.columns[name]
    if column.distinct + (column.missing > 0) < 2:
        return "the same in every row" if column.distinct else "empty"
    if (alone and column.type == "number") or evidence.numbers_dates(name):
        return None
    targets = [(target, guess.type) for target, guess in roles.targets.items()]
    if evidence.is_group(name):
        often = column.rows - column.missing >= _OFTEN * column.distinct
        if not often or any(evidence.gives_away(name, *target) for target in targets):
            return _A_GROUP
    elif evidence.is_id(name) and name not in roles.names_as_text:
        return AN_ID
    if not alone and any(evidence.restates(name, *target) for target in targets):
        return "a copy of the target"
    if not alone and any(evidence.marks_a_class(name, *target) for target in targets):
        return "filled in for one class only"
    return None


def _take(source: DataSource, evidence: TableEvidence, name: str, roles: Roles, alone: bool) -> None:
    column = source.columns[name]
    categories = "categories" if column.distinct <= _MOST_ONE_HOT else "codes"
    kinds = [{"number": "numbers", "date": "dates", "vector": "vectors", "text": "text"}.get(column.type, categories)]
    if (column.joins_tags and column.distinct > _MOST_ONE_HOT) or name in roles.names_as_text:
        kinds = ["text"]
    elif evidence.numbers_dates(name):
        kinds = ["dates"]
    elif evidence.is_group(name):
        kinds = ["codes"]
        roles.learned_ids.append(name)
    elif not evidence.is_id(name) and (evidence.is_named_code(name) or evidence.is_postal_code(name)):
        kinds = [categories]
    elif evidence.acts_as_code(name):
        kinds.append(categories)
        roles.number_codes.append(name)
    for kind in kinds:
        roles.inputs.setdefault(kind, []).append(name)
    if not alone and evidence.counts_the_rows(name) and not evidence.is_id(name):
        roles.counters.append(name)
    if not alone and any(evidence.gives_away(name, target, it.type) for target, it in roles.targets.items()):
        roles.strong.append(name)


def _is_telling_name(source: DataSource, evidence: TableEvidence, name: str) -> bool:
    """Names of a word or two, most of them too rare to learn one by one. Those with digits are codes."""
    if name in source.cells.table.bookkeeping or _is_nested(source, name):
        return False
    column = source.columns[name]
    if column.type != "category" or column.joins_tags or evidence.is_named_code(name):
        return False
    if column.distinct < max(_FEWEST_NAMES, (column.rows - column.missing) / _OFTEN):
        return False
    sample = source.cells.column(name).sample.text
    worth = evidence.text_worth([name]) if 2 * sample.str.contains(r"\d").sum() < len(sample) else None
    return worth is not None and worth.gain >= _LEAST_GAIN


def _embed_repeating_texts(source: DataSource, roles: Roles) -> None:
    """Words only add to the answer. As a category too, a text can act together with the other columns."""
    for column in (source.columns[name] for name in roles.inputs.get("text", [])):
        if column.rows - column.missing >= _REPEATS * column.distinct:
            roles.inputs.setdefault("codes", []).append(column.name)


def _is_nested(source: DataSource, name: str) -> bool:
    cells = source.cells.table.columns[name]
    return cells.dtype.is_nested() and getattr(cells.dtype, "inner", None) != pl.String


def _holds_even_vectors(source: DataSource, name: str) -> bool:
    return holds_vectors(source.cells.table.columns[name]) and not source.cells.read(name, "vector").strays


def _dates_events(source: DataSource, name: str) -> bool:
    column = source.columns[name]
    complete = not source.cells.read(name, "date").values.has_nulls()
    return complete and column.distinct >= _FEWEST_DATES and not re.search("birth|dob", name, re.IGNORECASE)
