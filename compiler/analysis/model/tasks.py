"""Each output's task, loss and target scaling, from its last layer, its loss and its columns."""

from dataclasses import dataclass, replace
from typing import Literal, cast

from ...common.diagnostics import Findings, Fix
from ...common.wording import listing, plural, shorten
from ...plan import ColumnType, Task
from ...plan.facts import ColumnFacts
from ..resolve.constructs import default_use
from ..resolve.program import Input, Output, Use
from .heads import PROBABILITIES, SHARES, Head

TASK_WORDS = {"classes": "classes", "yes_no": "yes/no", "numbers": "numbers"}
_DEFAULT_LOSS = {"classes": "categorical_crossentropy", "yes_no": "binary_crossentropy", "numbers": "mse"}
_MOST_NUMBER_CLASSES = 20
Scaling = Literal["standardize", "log1p"]


@dataclass(frozen=True)
class Goal:
    """What one output learns. `targets` is empty for an autoencoder and when there is no data."""

    output: Output
    head: Head
    task: Task
    loss: Use
    targets: list[ColumnFacts]
    target_type: ColumnType
    reconstructs: Input | None
    scale_target: Scaling | None


def decide_goal(
    output: Output, head: Head, train: Use, targets: list[ColumnFacts], reconstructs: Input | None, findings: Findings
) -> Goal | None:
    if "loss" in output.options.failed or (output.options["loss"] is None and "loss" in train.failed):
        return None
    loss = output.options.optional("loss", Use) or train.optional("loss", Use)
    if loss and loss.failed:
        return None
    task = _task(head, loss, targets)
    loss = loss or default_use("loss", _DEFAULT_LOSS[task], output.span)
    if not _loss_suits_head(loss, head, findings):
        return None
    target_type = _target_type(task, targets, head)
    goal = Goal(output, head, task, loss, targets, target_type, reconstructs, None)
    if not _targets_suit_task(goal, findings):
        return None
    _check_options(goal, findings)
    return replace(goal, scale_target=_scale_target(goal))


def _task(head: Head, loss: Use | None, targets: list[ColumnFacts]) -> Task:
    by_head: Task = "classes" if head.name in SHARES else "yes_no" if head.name in PROBABILITIES else "numbers"
    if loss is None:
        return by_head
    by_loss = loss.entry.traits.task
    labelled = any(column.type == "category" and not column.numeric for column in targets)
    return by_head if by_loss == "numbers" and (by_head == "classes" or labelled) else by_loss


def _loss_suits_head(loss: Use, head: Head, findings: Findings) -> bool:
    if not loss.entry.traits.probabilities:
        return True
    over_classes = loss.entry.traits.task == "classes"
    wanted, wanted_names = ("softmax", SHARES) if over_classes else ("sigmoid", PROBABILITIES)
    if loss.values.get("from_logits"):
        if head.name not in (*SHARES, *PROBABILITIES):
            return True
        span = loss.span_of("from_logits")
        findings.error(
            "logits-after-activation",
            span,
            f"`from_logits = true` expects raw scores, but this output already ends in {head.name}",
            f"drop the {head.name}, or drop `from_logits`",
            fixes=[Fix(span, "false")],
        )
    elif head.name in wanted_names:
        return True
    elif head.name in (*SHARES, *PROBABILITIES):
        findings.error(
            "loss-activation-mismatch",
            head.span,
            f"`{loss.written}` goes with {wanted}, but this output ends in {head.name}",
            "for one class out of several, write softmax and categorical_crossentropy",
            "for yes/no answers, write sigmoid and binary_crossentropy",
        )
    else:
        logits = f", or write {loss.written}(from_logits = true)" if "from_logits" in loss.values else ""
        findings.error(
            "crossentropy-needs-probabilities",
            head.span,
            f"`{loss.written}` needs probabilities, but this output is {head.name}",
            f"end the output in {wanted}{logits if head.name in ('linear', 'log_softmax') else ''}",
        )
    return False


def _target_type(task: Task, targets: list[ColumnFacts], head: Head) -> ColumnType:
    if task == "yes_no" and len(targets) == 1 and len(targets[0].tags) > 1:
        plainly = targets[0].joins_tags and targets[0].distinct > 2 and _units(head) != 1
        if plainly or _units(head) == len(targets[0].tags):
            return "tags"
    if any(column.type == "vector" for column in targets):
        return "vector"
    if task == "numbers" or not targets or (task == "classes" and len(targets) > 1):
        return "number"
    soft = any(it.type == "number" and not it.whole and 0 <= it.low <= it.high <= 1 for it in targets)
    return "number" if task == "yes_no" and soft else "category"


def _targets_suit_task(goal: Goal, findings: Findings) -> bool:
    span = goal.head.span
    if goal.target_type == "vector" and len(goal.targets) > 1:
        message = "a column of vectors must be an output's only target"
        findings.error("target-type", goal.output.options.span_of("target"), message)
        return False
    for column in goal.targets if goal.target_type != "tags" else []:
        name = f"column `{shorten(column.name)}`"
        examples = listing(map(shorten, column.examples), 5)
        if goal.target_type == "category":
            coded = column.whole and goal.task == "classes" and column.high - column.low < 2 * column.distinct
            labels = (
                column.distinct <= _MOST_NUMBER_CLASSES
                or ((coded or column.spelled) and column.distinct <= column.rows / 3)
                or (column.whole and _units(goal.head) == column.distinct)
            )
            if column.type == "number" and not labels:
                findings.error(
                    "classes-on-numbers",
                    span,
                    f"this output predicts {TASK_WORDS[goal.task]}, but {name} holds "
                    f"{plural(column.distinct, 'different number')}, from {column.low:g} to {column.high:g}",
                    "to predict a number, end in dense(1) with no activation, and use a loss such as mse",
                )
                return False
        elif column.type not in ("number", "vector") and not column.numeric and not column.words:
            right = "dense(1, sigmoid)" if column.distinct == 2 else f"dense({column.distinct}, softmax)"
            advice = f"to predict those labels, give the column an output that ends in {right}"
            hints = [advice] if column.type == "category" else []
            findings.error("target-type", span, f"this output needs numbers, but {name} holds {examples}", *hints)
            return False
        elif goal.task != "numbers" and (column.low < 0 or column.high > 1):
            findings.error(
                "target-out-of-range",
                span,
                f"this output gives probabilities, but {name} runs from {column.low:g} to {column.high:g}",
            )
            return False
    return True


def _units(head: Head) -> int | None:
    return next((node.use.optional("units", int) for node in head.dense if node.use), None)


def _scale_target(goal: Goal) -> Scaling | None:
    if goal.task != "numbers" or goal.reconstructs:
        return None
    chosen = cast(Scaling | Literal[False] | None, goal.output.options["scale_target"])
    if chosen is not None:
        return chosen or None
    return "standardize" if goal.head.name == "linear" and not goal.loss.entry.traits.raw else None


def _check_options(goal: Goal, findings: Findings) -> None:
    options = goal.output.options
    applies = {
        "positive": goal.task == "yes_no" and (goal.target_type == "category" or not goal.targets),
        "threshold": goal.task == "yes_no" and bool(goal.loss.entry.traits.probabilities or goal.head.activation),
        "scale_target": (goal.task == "numbers" and not goal.reconstructs) or not options["scale_target"],
    }
    for option, suits in applies.items():
        if option in options.spans and not suits:
            what = "reconstructs an input" if goal.reconstructs else f"predicts {TASK_WORDS[goal.task]}"
            message = f"`{option}` has no effect on this output, which {what} with {goal.loss.written}"
            findings.error("option-does-not-apply", options.span_of(option), message)
    if options["scale_target"] and goal.task == "numbers" and goal.loss.entry.traits.raw:
        message = f"`{goal.loss.written}` needs the target's own values, so it cannot be scaled"
        findings.error("option-does-not-apply", options.span_of("scale_target"), message)
    if goal.loss.entry.traits.indices and (goal.reconstructs or (goal.targets and goal.target_type != "category")):
        message = f"`{goal.loss.written}` needs one column of labels"
        findings.error("target-type", goal.loss.span, message, "write categorical_crossentropy")
