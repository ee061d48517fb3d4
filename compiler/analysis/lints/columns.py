"""Lints on what the columns hold."""

from collections.abc import Iterator

from ...common.diagnostics import Span
from ...common.wording import listing, plural, shorten
from ...plan import Feature
from ...plan.names import marker_meaning
from ..model.columns import spell_column
from ..model.features import BLOCK_SIZE
from ..resolve.program import Input
from .subject import Subject

_MOST_CODES = 100


def _read_columns(subject: Subject) -> Iterator[tuple[Input, Feature, str, Span]]:
    for declared, features in subject.draft.features.items():
        for feature in features:
            for name in feature.columns:
                yield declared, feature, name, subject.draft.roles.inputs[declared][name]


def _warn_about_inputs(
    subject: Subject, code: str, found: list[tuple[Input, str, Span]], one: str, many: str, why: str
) -> None:
    """`columns` is one place in the spec, so all that it takes go in one message."""
    by_place: dict[Span, tuple[Input, list[str]]] = {}
    for (name, span), declared in {(name, span): declared for declared, name, span in found}.items():
        by_place.setdefault(span, (declared, []))[1].append(name)
    for span, (declared, names) in by_place.items():
        quoted = listing(f"`{shorten(name)}`" for name in names)
        message = f"column {quoted} {one}" if len(names) == 1 else f"columns {quoted} {many}"
        excepted = f"add {listing(map(spell_column, names))} to columns(except = […])"
        subject.findings.warning(
            code, span, message, why, excepted if declared.selection else "remove it from the input"
        )


def ids_and_leaks(subject: Subject) -> None:
    """With one input column, the task is to learn that column's relation to the target, however close it is."""
    evidence, read = subject.evidence, list(_read_columns(subject))
    if evidence is None:
        return
    alone = len({name for _, _, name, _ in read}) == 1 and read[0][1].type != "category"
    ids = (
        []
        if alone
        else [
            (declared, name, span)
            for declared, it, name, span in read
            if len(it.columns) < BLOCK_SIZE and it.type != "text" and evidence.is_id(name)
        ]
    )
    why = "a model can only memorize an id, and new rows have new ones"
    _warn_about_inputs(subject, "id-as-input", ids, "looks like an id", "look like ids", why)
    for goal in subject.draft.goals:
        for target in goal.targets[:BLOCK_SIZE] if not alone else []:
            leaks = [
                (declared, name, span)
                for declared, feature, name, span in read
                if len(feature.columns) < 20 * BLOCK_SIZE
                and (declared, name, span) not in ids
                and name != target.name
                and evidence.gives_away(name, target.name, goal.target_type)
            ]
            settles = f"`{shorten(target.name)}`, also on rows that were held out"
            why = "it may be a copy of the target, or be known only afterwards; the scores would then be too good"
            _warn_about_inputs(subject, "target-leak", leaks, f"alone settles {settles}", f"each settle {settles}", why)


def measurements_as_categories(subject: Subject) -> None:
    columns = subject.draft.columns or {}
    for declared, feature, name, _ in _read_columns(subject):
        column = columns[name]
        if (
            feature.type == "category"
            and column.type == "number"
            and not column.whole
            and column.distinct > _MOST_CODES
        ):
            use = declared.encoders[0]
            message = (
                f"`{use.name}` makes a category of each of the {column.distinct:,} numbers in column `{shorten(name)}`"
            )
            subject.findings.warning(
                "measurement-as-category", use.span, message, "for a measurement, write standardize or piecewise_linear"
            )


def markers_as_classes(subject: Subject) -> None:
    for goal in subject.draft.goals if subject.facts else []:
        for column in goal.targets if goal.target_type == "category" and goal.output in subject.sized.labels else []:
            labels = subject.facts.labels[column.name] if subject.facts else []
            rows = {it.label: sum(it.counts.values()) for it in labels}
            for found in (it for it in labels if marker_meaning(it.label, rows) != "value"):
                subject.findings.warning(
                    "marker-as-class",
                    goal.output.span,
                    f"`{found.label}` counts as a class of `{shorten(column.name)}`, in "
                    f"{plural(sum(found.counts.values()), 'row')}",
                    f'if it means that the label is unknown, write missing = ["{found.label}"] in data {{ }}',
                )


def targets_against_the_task(subject: Subject) -> None:
    """Several target columns are exclusive classes if each row's values add up to 1, and separate labels if not."""
    for goal in subject.draft.goals if subject.evidence else []:
        names = [column.name for column in goal.targets]
        if goal.task == "numbers" and len(names) == 1 and goal.targets[0].distinct == 1 < goal.targets[0].rows:
            message = (
                f"column `{shorten(names[0])}` is {goal.targets[0].low:g} in every row, so there is nothing to learn"
            )
            subject.findings.error("one-class", goal.output.span, message)
        if (
            goal.task == "numbers"
            or goal.target_type == "tags"
            or sum(column.width for column in goal.targets) < 2
            or subject.evidence is None
        ):
            continue
        numeric = all(column.numeric or column.type == "vector" for column in goal.targets)
        exclusive = numeric and subject.evidence.adds_up_to_one(names)
        if goal.task == "classes" and not exclusive:
            message = "these units are exclusive classes, but the target's values in a row do not add up to 1"
            hint = "for labels that can hold together, write sigmoid and binary_crossentropy"
            subject.findings.error("target-out-of-range", goal.head.span, message, hint)
        elif goal.task == "yes_no" and exclusive and sum(column.width for column in goal.targets) > 2:
            message = (
                "each unit answers yes or no, but the target's values add up to 1 in every row, as exclusive classes do"
            )
            subject.findings.error(
                "binary-on-many-classes", goal.head.span, message, "write softmax and categorical_crossentropy"
            )


CHECKS = (targets_against_the_task, ids_and_leaks, measurements_as_categories, markers_as_classes)
