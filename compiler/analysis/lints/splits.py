"""Lints on how the rows are split and ordered."""

import math

from ...common.diagnostics import Span
from ...common.wording import shorten
from ...plan import Split
from ..model.columns import spell_column
from .subject import Subject

_MOST_COLUMNS_SEARCHED = 200
_WIDE_GAP = 0.2


def _splits(subject: Subject) -> list[tuple[str, Split, Span]]:
    data, rows = subject.draft.data, subject.facts.rows if subject.facts else {}
    parts = (("validation", data.validation), ("test", data.test))
    return [(part, split, subject.program.data.span_of(part)) for part, split in parts if rows.get(part)]


def ungrouped_ids(subject: Subject) -> None:
    """An embedding of an id asks the model to learn each one, so there it is meant to repeat."""
    if subject.evidence is None or subject.program.data["group"] or not subject.program.whole:
        return
    embedded = {
        name
        for declared, read in subject.draft.roles.inputs.items()
        if any(it.use and it.use.layer_kind.reads_indices for it in subject.readers[declared])
        for name in read
    }
    predicted = {name for names in subject.draft.roles.targets.values() for name in names}
    for part, _, span in _splits(subject):
        for name in subject.draft.columns or ():
            if name not in embedded and name not in predicted and subject.evidence.repeats_in(name, part):
                subject.findings.warning(
                    "ungrouped-id",
                    span,
                    f"the same `{shorten(name)}` has rows in both training and {part}, which flatters the scores",
                    f"keep each one's rows together: group = {spell_column(name)} in data {{ }}",
                )
                return


def unordered_dates(subject: Subject) -> None:
    columns, evidence = subject.draft.columns or {}, subject.evidence
    for part, split, span in _splits(subject):
        if evidence is None or split.kind not in ("first", "last") or subject.program.data["order"]:
            continue
        dates = [name for name in list(columns)[:_MOST_COLUMNS_SEARCHED] if evidence.holds_dates(name)]
        if dates and not any(
            evidence.is_in_order(it) or (split.kind == "first" and evidence.is_in_order(it, rising=False))
            for it in dates
        ):
            subject.findings.warning(
                "unordered-dates",
                span,
                f"`{part}` takes the file's {split.kind} rows, but the file is not in order of `{shorten(dates[0])}`",
                f"to split by time, write order = {spell_column(dates[0])} in data {{ }}",
            )


def uneven_classes(subject: Subject) -> None:
    """The gap must be wide, and also more than chance would give so few rows."""
    facts = subject.facts
    for part, split, span in _splits(subject):
        if facts is None or split.kind not in ("first", "last"):
            continue
        for column, labels in facts.labels.items():
            shares = [[it.counts.get(name, 0) / facts.rows[name] for name in ("train", part)] for it in labels]
            gaps = [abs(trained - held) for trained, held in shares]
            chance = 1.5 * math.sqrt(len(labels) / 2 / min(facts.rows["train"], facts.rows[part]))
            if all(trained for trained, _ in shares) and sum(gaps) / 2 > max(_WIDE_GAP, chance):
                label, (trained, held) = labels[gaps.index(max(gaps))].label, shares[gaps.index(max(gaps))]
                subject.findings.warning(
                    "uneven-split",
                    span,
                    f"`{shorten(label)}` is {held:.0%} of `{shorten(column)}` in the {part} rows, and "
                    f"{trained:.0%} in the training rows",
                    f"if the file is sorted by label, write {part} = 10% for a stratified split",
                )


def reused_files(subject: Subject) -> None:
    data = subject.draft.data
    for part, split, span in _splits(subject):
        if split.path and split.path == data.source:
            message = f"`{part}` reads the same file as `source`, so the model is scored on rows that it trained on"
            subject.findings.warning("same-file", span, message, f"write {part} = 10% to set rows aside")


def unshuffled_classes(subject: Subject) -> None:
    train, evidence = subject.program.train, subject.evidence
    if (
        train["shuffle"]
        or evidence is None
        or subject.facts is None
        or subject.facts.rows["train"] <= train.integer("batch_size")
    ):
        return
    for column in subject.facts.labels:
        if evidence.comes_in_runs(column):
            message = f"the rows are sorted by `{shorten(column)}`, so without shuffling each epoch ends on one class"
            subject.findings.warning("unshuffled-classes", train.span_of("shuffle"), message, "write shuffle = true")


CHECKS = (ungrouped_ids, unordered_dates, uneven_classes, reused_files, unshuffled_classes)
