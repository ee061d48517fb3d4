"""Guesses what kind of answer each target column holds."""

import re
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ...common.diagnostics import MlpError, failure
from ...common.wording import listing, plural, shorten
from ...data.evidence import TableEvidence
from ...data.evidence.identifiers import words_of
from ...data.labels import LabelCounter
from ...data.source import DataSource
from ...plan import ColumnType, Task
from ...plan.facts import ColumnFacts, LabelFacts, Target
from ...plan.names import marker_meaning

TaskOption = Literal["classes", "number", "labels"]

_FEW_VALUES = 5
_MOST_COUNTED_CLASSES = 12
_MOST_CLASSES = 1_000
_LABEL_NAME = re.compile(r"(^| )(class|label|digit|category|type|kind|species)( id| code)?$")


@dataclass(frozen=True)
class Guess:
    task: Task
    type: ColumnType
    units: int
    note: str = ""
    """Empty where the column leaves no choice."""


def missing_labels(source: DataSource, name: str, answered: bool) -> list[str]:
    """The target's spellings of "unknown". `answered` says that the user has set `missing`."""
    if source.columns[name].type != "category" or answered:
        return []
    labels = _labels(source, name)
    rows = {it.label: it.counts["all"] for it in labels}
    meanings = {label: marker_meaning(label, rows) for label in rows}
    for label in (it for it, meaning in meanings.items() if meaning == "either"):
        raise failure(
            "ambiguous-label",
            source.cells.table.files[0],
            f"`{label}` is in {plural(rows[label], 'row')} of the target `{shorten(name)}`, beside "
            f"{listing((shorten(it) for it in rows if it != label), 5)}. It may be a class, or mean unknown",
            "if it is a class, pass --set 'data.missing=[]'",
            f"if it means unknown, pass --set 'data.missing=[\"{label}\"]'",
        )
    markers = [label for label, meaning in meanings.items() if meaning == "missing"]
    return markers if len(rows) - len(markers) >= 2 else []


def guess_task(source: DataSource, name: str, chosen: TaskOption | None) -> Guess:
    column = source.columns[name]
    if column.type == "vector":
        return _of_vectors(source, column, chosen)
    if column.distinct < 2:
        message = f"column `{shorten(name)}` has {plural(column.distinct, 'value')}, so there is nothing to predict"
        raise failure("one-class", source.cells.table.files[0], message)
    if column.tags and (chosen == "labels" or (chosen is None and column.joins_tags and column.distinct > 2)):
        note = (
            f"it is taken as {len(column.tags)} labels that can hold together: {listing(map(shorten, column.tags), 8)}"
        )
        return Guess("yes_no", "tags", len(column.tags), "" if chosen else f"{note}. --task classes overrules that")
    if chosen == "number":
        if not column.numeric and not column.words:
            raise _unsuited(source, column, "which are not numbers")
        return Guess("numbers", "number", 1)
    if column.type != "number" or chosen:
        return _of_labels(source, column, chosen)
    as_classes = _are_classes(source, column)
    if as_classes and (labels := _of_labels(source, column, None)).units == 1:
        return labels
    values = f"its {plural(column.distinct, 'value')} from {column.low:g} to {column.high:g}"
    if as_classes:
        values = f"its {labels.units} values"
        return Guess(
            "classes", "category", labels.units, f"{values} are taken as classes. --task number overrules that"
        )
    open_to_doubt = column.whole and column.distinct <= min(_MOST_CLASSES, column.rows / 3)
    note = f"{values} are taken as a quantity. --task classes overrules that"
    return Guess("numbers", "number", 1, note if open_to_doubt else "")


def _of_vectors(source: DataSource, column: ColumnFacts, chosen: TaskOption | None) -> Guess:
    shares = column.low >= 0 and column.high <= 1 and column.width > 1
    exclusive = shares and TableEvidence(source.cells, source.columns).adds_up_to_one([column.name])
    guessed = "classes" if exclusive else "labels" if shares and column.whole else "number"
    tasks: dict[str, Task] = {"classes": "classes", "labels": "yes_no", "number": "numbers"}
    said = {"classes": "add up to 1, so they are taken as classes", "labels": "are 0 or 1, so they are taken as labels"}
    note = f"the values in each row {said[guessed]}. --task number overrules that" if guessed in said else ""
    return Guess(tasks[chosen or guessed], "vector", column.width, "" if chosen else note)


def _of_labels(source: DataSource, column: ColumnFacts, chosen: TaskOption | None) -> Guess:
    count = source.cells.typed(column.name, "category").drop_nulls().n_unique()
    if count == 2:
        return Guess("yes_no", "category", 1)
    if chosen == "labels":
        raise _unsuited(source, column, "but no labels that are joined by | or ; or a comma")
    if chosen is None and (column.type == "date" or count > min(_MOST_CLASSES, max(_FEW_VALUES, column.rows / 2))):
        raise _unsuited(source, column, "so it is neither classes nor a number", "--task classes takes them as classes")
    return Guess("classes", "category", count)


def _are_classes(source: DataSource, column: ColumnFacts) -> bool:
    """Whole numbers are classes unless rows with neighbouring values are alike, or the values thin out as counts do."""
    if not column.whole or column.distinct > min(_MOST_CLASSES, max(2, column.rows / 3)):
        return False
    if column.distinct == 2 or _LABEL_NAME.search(words_of(column.name)):
        return True
    sizes = np.unique(source.cells.read(column.name, "number").values.drop_nulls().to_numpy(), return_counts=True)[1]
    ordered = TableEvidence(source.cells, source.columns).order_matters(column.name)
    if column.distinct <= _FEW_VALUES:
        return not (ordered and (np.diff(sizes) < 0).all())
    counts_up = column.low in (-1, 0, 1) and column.high - column.low + 1 == column.distinct
    if counts_up and sizes.max() <= 2 * sizes.min():
        return ordered is not True or column.distinct <= _MOST_COUNTED_CLASSES
    thins_out = sizes[-1] < sizes.max() / 5 and np.mean(np.diff(sizes[sizes.argmax() :]) <= 0) >= 0.6
    if column.distinct <= _MOST_COUNTED_CLASSES:
        return not ordered and not thins_out
    return ordered is False and sizes.min() >= _FEW_VALUES and not thins_out


def _labels(source: DataSource, name: str) -> list[LabelFacts]:
    counter = LabelCounter([Target(name, [name], "category", None)])
    counter.add({"all": source.cells.all_rows()})
    return counter.facts()[name]


def _unsuited(source: DataSource, column: ColumnFacts, why: str, *hints: str) -> MlpError:
    different = f"{column.distinct:,} different values in {plural(column.rows, 'row')}"
    holds = "dates" if column.type == "date" else f"{different} ({listing(map(shorten, column.examples), 3)})"
    message = f"column `{shorten(column.name)}` holds {holds}, {why}"
    return failure("target-type", source.cells.table.files[0], message, *hints)
