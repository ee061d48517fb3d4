"""Lints on the size of values: those that go in, and those that an output must reach."""

import math
from dataclasses import dataclass

from ...common.wording import shorten
from ...plan import Construct, Feature
from ...plan.facts import PIXEL_RANGE, ColumnFacts
from ..model.features import BLOCK_SIZE
from ..model.tasks import Goal
from ..resolve.program import Input
from .subject import Subject

_LARGE = 20
_TINY = 0.008
_UNEVEN = 50


@dataclass(frozen=True)
class Extent:
    column: str
    low: float
    high: float
    spread: float

    @property
    def size(self) -> float:
        """A typical distance from zero. The extremes would make one outlier look like a scale."""
        return max(self.spread, self.low, -self.high)


def _encoded(column: ColumnFacts, feature: Feature, share: float) -> Extent:
    """An estimate, so that it also serves for a named set. `share` is its spread against its feature's widest."""
    plain = feature.type in ("number", "vector")
    low, high, spread = (column.low, column.high, column.spread) if plain else (0.0, 1.0, 0.5)
    for encoder in feature.encoders:
        low, high, spread = _after(encoder, low, high, spread, column)
        if encoder.arguments.get("std") == "global":
            low, high, spread = low * share, high * share, spread * share
    return Extent(column.name, low, high, spread)


def _after(
    encoder: Construct, low: float, high: float, spread: float, column: ColumnFacts
) -> tuple[float, float, float]:
    match encoder.name:
        case "rescale":
            ends = sorted(end * encoder.number("scale") + encoder.number("offset") for end in (low, high))
            return ends[0], ends[1], spread * abs(encoder.number("scale"))
        case "standardize" | "robust_scale" | "date_parts":
            return -2, 2, 1
        case "min_max" | "piecewise_linear":
            return 0, 1, 0.3
        case "ordinal":
            return 0, column.distinct, column.distinct / 3.5
        case "count":
            return 0, 5, 0.5
        case "log1p":
            low, high = (math.copysign(math.log1p(abs(end)), end) for end in (low, high))
        case "clip":
            floor, ceiling = (
                limit if limit is not None else far
                for limit, far in (
                    (encoder.optional("min", float), -math.inf),
                    (encoder.optional("max", float), math.inf),
                )
            )
            low, high = (min(max(end, floor), ceiling) for end in (low, high))
    return low, high, min(spread, (high - low) / 2)


def _extents(subject: Subject, declared: Input) -> list[Extent]:
    columns = subject.draft.columns or {}
    features = subject.draft.features.get(declared, [])
    widest = [max(columns[name].spread for name in feature.columns) or 1 for feature in features]
    return [
        _encoded(columns[name], it, columns[name].spread / most)
        for it, most in zip(features, widest, strict=True)
        for name in it.columns
    ]


def unscaled_inputs(subject: Subject) -> None:
    for declared, features in subject.draft.features.items():
        readers = subject.readers[declared]
        if all(it.use is None or it.use.layer_kind.takes_any_scale for it in readers) or _is_ordinal(declared):
            continue
        extents = [it for it in _extents(subject, declared) if it.spread]
        if not extents:
            continue
        largest = max(extents, key=lambda it: it.size)
        # The corners of an image hardly vary, and that is no difference of scale.
        alone = {feature.columns[0] for feature in features if len(feature.columns) < BLOCK_SIZE}
        apart = [it for it in extents if it.column in alone]
        smallest = min(apart, key=lambda it: it.high - it.low, default=largest)
        runs = f"`{shorten(largest.column)}` runs from {largest.low:.4g} to {largest.high:.4g}"
        if largest.size > _LARGE or max(-largest.low, largest.high) < _TINY:
            message = f"input `{declared.name}` is not scaled to around 1: {runs}"
        elif largest.spread > _UNEVEN * (smallest.high - smallest.low):
            other = f"`{shorten(smallest.column)}` from {smallest.low:.4g} to {smallest.high:.4g}"
            message = f"the columns of input `{declared.name}` differ widely in size: {runs}, and {other}"
        else:
            continue
        pixels = (largest.low, largest.high) == PIXEL_RANGE and len(features) == 1
        encoder = f"rescale(1 / {largest.high:g})" if pixels else "standardize"
        advice = (
            "check its last encoder"
            if declared.encoders and declared.encoders[-1].name in ("rescale", "standardize")
            else f"add -> {encoder}"
        )
        hint = f"training is slow or unstable on such values: {advice}"
        subject.findings.warning(
            "unscaled-input", declared.span, message, hint, fixes=[declared.append_encoder(encoder)]
        )


def _is_ordinal(declared: Input) -> bool:
    return [use.name for use in declared.encoders] == ["ordinal"]


def ordinals_as_numbers(subject: Subject) -> None:
    columns = subject.draft.columns or {}
    for declared, features in subject.draft.features.items():
        plain = any(it.use and not it.use.layer_kind.reads_indices for it in subject.readers[declared])
        if _is_ordinal(declared) and plain and any(columns[it.columns[0]].distinct > 2 for it in features):
            subject.findings.warning(
                "ordinal-as-number",
                declared.encoders[0].span,
                "`ordinal` numbers the categories in alphabetical order, and a layer reads those numbers as sizes",
                "follow it with embedding(8), or write one_hot",
            )


def unreachable_targets(subject: Subject) -> None:
    for goal in subject.draft.goals:
        low, high = goal.head.range
        if goal.task != "numbers" and not goal.reconstructs:
            continue
        if goal.loss.values.get("from_logits"):
            low, high = 0, 1
        for extent, what in _targets(subject, goal):
            slack = 1e-6 * max(1, extent.high - extent.low)
            if (low is not None and extent.low < low - slack) or (high is not None and extent.high > high + slack):
                gives = (
                    f"from {low:g} to {high:g}"
                    if None not in (low, high)
                    else f"{low:g} or more"
                    if high is None
                    else f"{high:g} or less"
                )
                message = f"{goal.head.name} gives values {gives}, but {what}"
                hint = "scale the input with min_max, or end" if goal.reconstructs else "end"
                subject.findings.error(
                    "target-out-of-range",
                    goal.head.span,
                    message,
                    f"{hint} the output in a dense layer with no activation",
                )
            elif goal.loss.entry.traits.non_negative and extent.low < 0:
                message = f"`{goal.loss.written}` is for values of 0 or more, but {what}"
                subject.findings.error("target-out-of-range", goal.loss.span, message, "use mse or huber")


def _targets(subject: Subject, goal: Goal) -> list[tuple[Extent, str]]:
    if goal.reconstructs:
        return [
            (it, f"input `{goal.reconstructs.name}` goes beyond that once encoded")
            for it in _extents(subject, goal.reconstructs)
        ]
    if goal.scale_target:
        return [
            (Extent(it.name, -2, 2, 1), "a scaled target has values on both sides of 0, with no limit")
            for it in goal.targets
        ]
    return [
        (
            Extent(it.name, it.low, it.high, it.spread),
            f"column `{shorten(it.name)}` runs from {it.low:g} to {it.high:g}",
        )
        for it in goal.targets
    ]


def _futile(goal: Goal, width: int | None) -> tuple[str, str] | None:
    """A loss that this output can hardly lower, and what to write."""
    loss, head = goal.loss, goal.head
    if loss.name == "cosine_similarity" and width == 1:
        return "the cosine between single numbers is always 1 or -1, so there is nothing to learn from", "use mse"
    if loss.name in ("hinge", "squared_hinge") and head.range[0] == 0:
        return (
            f"`{loss.written}` trains a score towards -1 and 1, and {head.name} is never negative",
            "drop the activation",
        )
    if loss.values.get("from_logits") and head.name not in ("linear", "log_softmax"):
        return f"logits need to take any value, and {head.name} limits them", "drop the activation"
    return None


def fragile_losses(subject: Subject) -> None:
    for goal in subject.draft.goals:
        low = goal.head.range[0]
        zeros = [it for it in goal.targets if 0 in (it.low, it.high)]
        if problem := _futile(goal, subject.sized.shapes.widths.get(goal.output.tensor)):
            subject.findings.warning("fragile-loss", goal.head.span, *problem)
        elif goal.loss.entry.traits.positive_output and (low is None or low < 0):
            message = (
                f"`{goal.loss.written}` takes the log of the output, and a {goal.head.name} output can be negative"
            )
            subject.findings.warning(
                "fragile-loss", goal.head.span, message, "end the output in exponential or softplus"
            )
        elif goal.loss.name == "mean_absolute_percentage_error" and zeros:
            message = f"`{goal.loss.written}` divides by the target, and column `{shorten(zeros[0].name)}` has zeros"
            subject.findings.warning("fragile-loss", goal.loss.span, message, "use mae or msle")


CHECKS = (unscaled_inputs, ordinals_as_numbers, unreachable_targets, fragile_losses)
