"""Settles every width, and holds what the spec declares against what the data has."""

from dataclasses import dataclass

from ...common.diagnostics import Findings, Fix
from ...common.wording import listing, plural, shorten
from ...plan.facts import DataFacts
from ..resolve.program import Input, Output
from .draft import Draft
from .heads import SHARES, head_of
from .labels import describe_labels, plan_labels, rarest_label_hint
from .shapes import Shapes, infer_shapes
from .tasks import Goal


@dataclass(frozen=True)
class Sized:
    shapes: Shapes
    labels: dict[Output, list[list[str]]]


def size_model(draft: Draft, facts: DataFacts | None, findings: Findings) -> Sized:
    program = draft.program
    shapes = Shapes()
    live = program.graph.live()
    for declared in program.graph.inputs:
        if declared in live and (width := _input_width(declared, draft, facts, findings)):
            shapes.widths[declared] = width
        if facts and declared.name in facts.index_counts:
            shapes.index_counts[declared] = facts.index_counts[declared.name]

    labels: dict[Output, list[list[str]]] = {}
    needed: dict[Output, int] = {}
    for goal in draft.goals:
        if facts and (found := plan_labels(goal, facts, program.data, findings)) is not None:
            labels[goal.output] = found
        if width := _needed_width(goal, labels.get(goal.output), shapes):
            needed[goal.output] = width
            shapes.units |= {node: width for node in goal.head.dense if node.use and node.use["units"] is None}

    heads = [head_of(output.tensor) for output in program.graph.outputs]
    last = {node for head in heads if head for node in head.dense}
    infer_shapes(program.graph, shapes, last if all(heads) and program.whole else set(program.graph.nodes), findings)
    for goal in draft.goals:
        _check_output(goal, shapes.widths.get(goal.output.tensor), needed.get(goal.output), draft, facts, findings)
    return Sized(shapes, labels)


def _input_width(declared: Input, draft: Draft, facts: DataFacts | None, findings: Findings) -> int | None:
    if facts is None or declared not in draft.features:
        if draft.lacks_source and not declared.broken and declared.width is None:
            findings.error(
                "needs-data",
                declared.span,
                f"the width of input `{declared.name}` is unknown",
                f"write it, as in input {declared.name}[10], or set `source` in data {{ }}",
            )
        return declared.width
    widths = facts.feature_widths[declared.name]
    if declared.width_span and declared.width != sum(widths):
        features = zip(draft.features[declared], widths, strict=True)
        findings.error(
            "input-width",
            declared.width_span,
            f"input `{declared.name}` is declared {declared.width:,} wide, but its data is {sum(widths):,} wide",
            f"after encoding: {listing(f'{shorten(it.columns[0])} {width:,}' for it, width in features)}",
            fixes=[Fix(declared.width_span, str(sum(widths)), certain=False)],
        )
    return sum(widths)


def _needed_width(goal: Goal, labels: list[list[str]] | None, shapes: Shapes) -> int | None:
    if goal.reconstructs:
        return shapes.widths.get(goal.reconstructs)
    if goal.target_type == "tags":
        return len(goal.targets[0].tags)
    if goal.target_type != "category":
        return sum(column.width for column in goal.targets) or None
    if not labels:
        return None
    return len(labels[0]) if goal.task == "classes" else len(labels)


def _check_output(
    goal: Goal, width: int | None, needed: int | None, draft: Draft, facts: DataFacts | None, findings: Findings
) -> None:
    dense = goal.head.dense[0].use if len(goal.head.dense) == 1 else None
    if goal.reconstructs and draft.program.whole and goal.reconstructs not in draft.program.graph.live():
        message = f"input `{goal.reconstructs.name}` can be a target only if the model also reads it"
        findings.error("target-type", goal.output.options.span_of("target"), message)
    if width is None:
        open_ended = [it for it in goal.head.dense if it.use and it.use["units"] is None and not it.use.failed]
        if open_ended and draft.lacks_source and not goal.reconstructs:
            message = "`dense` needs `units`, since there is no data to take them from"
            findings.error("needs-data", open_ended[0].span, message)
        return
    hints = _describe_targets(goal, facts, width)
    if width == 1 and goal.task == "classes":
        softmax = goal.head.name in SHARES
        two = needed in (None, 2)
        findings.error(
            "softmax-one-unit",
            goal.head.span,
            "a softmax over 1 unit always gives 1, so this model cannot learn",
            *hints,
            "write dense(1, sigmoid) or dense(2, softmax)" if two else f"write dense({needed}, softmax)",
            fixes=[
                *([Fix(goal.head.span, "sigmoid", certain=False)] if two and softmax else []),
                *([Fix(dense.span_of("units"), str(needed or 2), certain=False)] if dense and dense["units"] else []),
            ],
        )
    elif needed is not None and width != needed:
        span = dense.span_of("units") if dense else goal.output.tensor.span
        findings.error(
            "output-width",
            span,
            f"output `{shorten(goal.output.name)}` has {plural(width, 'unit')}, but its target needs {needed:,}",
            *hints,
            *(["one sigmoid unit serves two classes"] if goal.task == "yes_no" and needed == 1 else []),
            fixes=[Fix(span, str(needed), certain=False)] if dense and dense["units"] else [],
        )


def _describe_targets(goal: Goal, facts: DataFacts | None, width: int) -> list[str]:
    if goal.reconstructs:
        return [f"it reconstructs input `{goal.reconstructs.name}`, after encoding"]
    if facts and goal.target_type == "category" and len(goal.targets) == 1:
        found = facts.labels[goal.targets[0].name]
        return [describe_labels(goal.targets[0].name, found), *rarest_label_hint(found)]
    if goal.target_type == "tags":
        return [f"the cells of `{shorten(goal.targets[0].name)}` join {listing(map(shorten, goal.targets[0].tags))}"]
    if goal.task == "numbers" and [it.distinct for it in goal.targets] == [width]:
        return [
            f"to predict the {width} values of `{shorten(goal.targets[0].name)}` as classes, end the output in softmax"
        ]
    return [f"it predicts {listing(shorten(column.name) for column in goal.targets)}"] if goal.targets else []
