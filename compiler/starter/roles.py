"""Decides what each column of a table is for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from ..data.source import DataSource
from ..diagnostics import failure
from ..plan import ColumnType, Task
from ..plan.facts import ColumnFacts
from ..plan.names import MISSING_WORDS, ColumnFinder
from ..wording import plural, shorten

_MOST_ONE_HOT = 32
_MOST_NUMBER_CLASSES = 12
_MOST_CLASSES = 1_000


@dataclass
class Roles:
    targets: dict[str, Task] = field(default_factory=dict)
    inputs: dict[str, list[str]] = field(default_factory=dict)
    """By kind: numbers, categories, large categories, dates, text and vectors."""
    left_out: dict[str, list[str]] = field(default_factory=dict)
    """By reason."""
    group: str | None = None
    order: str | None = None
    missing: list[str] = field(default_factory=list)


def assign_roles(source: DataSource, targets: Sequence[str], excluded: Sequence[str]) -> Roles:
    roles = Roles()
    for name in _found(source, targets):
        roles.targets[name] = _task(source, name, roles)
    skipped = _found(source, excluded)
    for name in source.columns:
        if name in roles.targets:
            continue
        if reason := "excluded" if name in skipped else _reason_to_leave_out(source, name, roles):
            roles.left_out.setdefault(reason, []).append(name)
        else:
            roles.inputs.setdefault(_kind(source, name), []).append(name)
    if not roles.inputs:
        reasons = [f"{', '.join(map(shorten, names))}: {reason}" for reason, names in roles.left_out.items()]
        raise failure("no-columns", source.cells.table.files[0], "no column is left to predict from", *reasons)
    dates = [source.columns[name] for name in roles.inputs.get("dates", [])]
    events = [
        it
        for it in dates
        if not it.missing and it.distinct >= 10 and not re.search("birth|dob", it.name, re.IGNORECASE)
    ]
    roles.order = events[0].name if events else None
    return roles


def _found(source: DataSource, names: Sequence[str]) -> list[str]:
    table, finder = source.cells.table, ColumnFinder(source.columns)
    table.needing(names)
    return [found for name in names if (found := finder.find(name))]


def _task(source: DataSource, name: str, roles: Roles) -> Task:
    column, file = source.columns[name], source.cells.table.files[0]
    if column.type == "vector":
        return "numbers"
    distinct = column.distinct
    if column.type == "category":
        labels = source.cells.typed(name, "category").drop_nulls().unique()
        markers = [label for label in labels if label in MISSING_WORDS]
        if distinct - len(markers) >= 2:
            roles.missing += [marker.upper() for marker in sorted(markers)]
            distinct -= len(markers)
    if distinct < 2:
        raise failure(
            "one-class",
            file,
            f"column `{shorten(name)}` has {plural(distinct, 'value')}, so there is nothing to predict",
        )
    if distinct == 2 and (column.type != "number" or column.whole):
        return "yes_no"
    if column.type == "number":
        return "classes" if _is_class_number(column) else "numbers"
    if column.type == "date" or distinct > min(_MOST_CLASSES, column.rows / 2):
        holds = "dates" if column.type == "date" else f"{distinct:,} different values in {plural(column.rows, 'row')}"
        raise failure(
            "target-type", file, f"column `{shorten(name)}` holds {holds}, so it is neither classes nor a number"
        )
    return "classes"


def _is_class_number(column: ColumnFacts) -> bool:
    """Labels count up from 0 or 1. With more than a few of them, the name must say that they are labels."""
    counts_up = column.whole and column.low in (-1, 0, 1) and column.high - column.low + 1 == column.distinct
    named = re.search(r"class|label|digit|categ|type|kind|species", column.name, re.IGNORECASE)
    return (
        column.whole
        and column.distinct <= min(_MOST_CLASSES, column.rows / 3)
        and bool(
            named
            or (
                counts_up
                and column.distinct <= _MOST_NUMBER_CLASSES
                and not re.search(r"count|num|n_|visits", column.name, re.IGNORECASE)
            )
        )
    )


def _reason_to_leave_out(source: DataSource, name: str, roles: Roles) -> str | None:
    raw = source.cells.table.columns[name]
    if raw.dtype.is_nested() and not source.cells.holds_vectors(name):
        return "nested values"
    column, clues = source.columns[name], source.clues
    if column.distinct + (column.missing > 0) < 2:
        return "the same in every row" if column.distinct else "empty"
    if clues.is_group(name):
        if roles.group is None or column.distinct < source.columns[roles.group].distinct:
            roles.group = name
        return "an id"
    if clues.is_id(name):
        return "an id"
    for target, task in roles.targets.items():
        kind: ColumnType = "category" if task != "numbers" else source.columns[target].type
        if len(source.columns) > 1 + len(roles.targets) and clues.gives_away(name, target, kind):
            return "gives the target away"
    return None


def _kind(source: DataSource, name: str) -> str:
    column = source.columns[name]
    if column.type == "category" or source.clues.is_code(name):
        return "categories" if column.distinct <= _MOST_ONE_HOT else "large categories"
    return {"number": "numbers", "date": "dates", "text": "text", "vector": "vectors"}[column.type]
