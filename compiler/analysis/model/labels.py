"""The label map and class weights of an output, from the labels that the data has."""

import math

from ...common.diagnostics import Findings
from ...common.wording import listing, plural, shorten
from ...plan.facts import DataFacts, LabelFacts
from ...plan.names import MISSING_WORDS, label_key, natural_order
from ..resolve.program import Use
from .tasks import Goal

_YES = ("1", "true", "yes")


def plan_labels(goal: Goal, facts: DataFacts, data: Use, findings: Findings) -> list[list[str]] | None:
    """For each target column, its labels in unit order. None after an error."""
    if goal.target_type != "category":
        return []
    labels = [_column_labels(goal, it.name, facts.labels[it.name], data, findings) for it in goal.targets]
    return None if None in labels else [found for found in labels if found]


def describe_labels(column: str, found: list[LabelFacts]) -> str:
    names = listing(shorten(it.label) for it in in_class_order(found))
    return f"column `{shorten(column)}` has {plural(len(found), 'value')}: {names}"


def in_class_order(found: list[LabelFacts]) -> list[LabelFacts]:
    def order(it: LabelFacts) -> tuple[float, list[tuple[str, int]], str]:
        return math.inf if it.value is None else it.value, natural_order(label_key(it.label)), it.label

    return sorted(found, key=order)


def rarest_label_hint(found: list[LabelFacts]) -> list[str]:
    """A stray label is the usual cause of one class too many."""
    if marker := next((it.label for it in found if label_key(it.label) in MISSING_WORDS), None):
        return [f'if `{marker}` means that the label is unknown, write missing = ["{marker}"] in data {{ }}']
    totals = [sum(it.counts.values()) for it in found]
    rarest = found[totals.index(min(totals))]
    if not rarest.first_seen or min(totals) > sum(totals) / len(totals) / 4:
        return []
    return [f"`{shorten(rarest.label)}` is in only {plural(min(totals), 'row')}, first at {rarest.first_seen}"]


def _column_labels(goal: Goal, column: str, found: list[LabelFacts], data: Use, findings: Findings) -> list[str] | None:
    output = goal.output
    if len(found) == 1:
        message = f"{describe_labels(column, found)}, so there is nothing to tell apart"
        findings.error("one-class", output.span, message)
        return None
    if unseen := [it for it in found if not it.counts.get("train")]:
        part = "validation" if unseen[0].counts.get("validation") else "test"
        by_position = isinstance(data[part], Use)
        findings.error(
            "class-missing-from-training",
            data.span_of(part) if by_position else output.span,
            f"the label `{shorten(unseen[0].label)}` is in the {part} rows ({unseen[0].first_seen}), "
            "but in no training row",
            f"the training rows have {listing(shorten(it.label) for it in in_class_order(found) if it not in unseen)}",
            *([f"the rows look sorted by label: write `{part} = 10%` for a stratified split"] if by_position else []),
        )
        return None
    if goal.task == "classes":
        return [it.label for it in in_class_order(found)]
    if len(found) > 2:
        findings.error(
            "binary-on-many-classes",
            goal.head.span,
            f"this output answers yes or no, but column `{shorten(column)}` has {len(found)} exclusive classes",
            describe_labels(column, found),
            *rarest_label_hint(found),
            f"write dense({len(found)}, softmax), with categorical_crossentropy",
        )
        return None
    yes = _positive(output.options, column, in_class_order(found), findings)
    return None if yes is None else [next(it.label for it in found if it is not yes), yes.label]


def _positive(options: Use, column: str, pair: list[LabelFacts], findings: Findings) -> LabelFacts | None:
    by_key = {label_key(it.label): it for it in pair}
    if options["positive"] is not None:
        written = str(options["positive"])
        exact = next((it for it in pair if it.label == written or it.value == options["positive"]), None)
        if (chosen := exact or by_key.get(label_key(written))) is None:
            message = f"`positive` must be one of the labels, and {describe_labels(column, pair)}"
            findings.error("unknown-label", options.span_of("positive"), message)
        return chosen
    usual = [by_key[word] for word in _YES if word in by_key]
    return usual[0] if usual else min(reversed(pair), key=lambda it: it.counts["train"])


def plan_class_weights(
    goal: Goal, labels: list[list[str]], facts: DataFacts, train: Use, findings: Findings
) -> list[float] | None:
    if train["class_weight"] is None or len(labels) != 1:
        return None
    column = goal.targets[0].name
    if train["class_weight"] == "balanced":
        counts = {it.label: it.counts["train"] for it in facts.labels[column]}
        return [sum(counts.values()) / (len(counts) * counts[label]) for label in labels[0]]
    weights = train.listed("class_weight", float)
    if len(weights) != len(labels[0]):
        findings.error(
            "class-weight-count",
            train.span_of("class_weight"),
            f"`class_weight` has {plural(len(weights), 'weight')}, for {len(labels[0])} classes",
            f"in order, the classes of `{shorten(column)}` are {listing(map(shorten, labels[0]))}",
        )
    return [float(weight) for weight in weights]
