"""The optimizer, with its schedule fitted to the length of the run."""

from itertools import pairwise

from ...common.diagnostics import Findings
from ...plan import Construct
from ..resolve.program import Use

_CLIPPING = ("clipnorm", "clipvalue", "global_clipnorm")


def plan_optimizer(optimizer: Use, total_steps: int, findings: Findings) -> Construct:
    """`total_steps` is 0 when there is no data, and a schedule's length then stays open."""
    clipping = [name for name in _CLIPPING if optimizer[name] is not None]
    if len(clipping) > 1:
        message = f"`{clipping[0]}` and `{clipping[1]}` cannot both be set"
        findings.error("conflicting-arguments", optimizer.span_of(clipping[1]), message)
    schedule = optimizer["learning_rate"]
    if not isinstance(schedule, Use):
        return optimizer.construct()
    if optimizer["decay"]:
        message = "`decay` and a schedule both lower the learning rate: keep one"
        findings.error("conflicting-arguments", optimizer.span_of("decay"), message)
    if not schedule.failed:
        _check_schedule(schedule, findings)
    length = schedule.entry.traits.length
    if length is None or schedule[length] is not None or not total_steps:
        return optimizer.construct()
    warmup = schedule.integer("warmup_steps") if schedule.values.get("warmup_target") else 0
    return optimizer.construct(learning_rate=schedule.construct(**{length: max(1, total_steps - warmup)}))


def _check_schedule(schedule: Use, findings: Findings) -> None:
    if schedule.name == "cosine_decay" and schedule["warmup_steps"] and schedule["warmup_target"] is None:
        findings.error(
            "missing-argument",
            schedule.span_of("warmup_steps"),
            "`warmup_steps` does nothing without `warmup_target`",
            "write cosine_decay(0, warmup_target = 0.001, warmup_steps = 100)",
        )
    if schedule.name == "piecewise_constant_decay":
        boundaries, values = schedule.listed("boundaries", float), schedule.listed("values", float)
        if len(values) != len(boundaries) + 1:
            message = f"`values` needs one more entry than `boundaries`: {len(boundaries) + 1}, not {len(values)}"
            findings.error("conflicting-arguments", schedule.span_of("values"), message)
        if any(later <= earlier for earlier, later in pairwise(boundaries)):
            findings.error("out-of-range", schedule.span_of("boundaries"), "`boundaries` must rise")
