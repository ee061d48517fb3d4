"""The exact metrics of each output, and the score that early stopping watches."""

from typing import Literal

from ...common.diagnostics import Findings
from ...common.wording import either
from ...language import catalogue
from ...plan import MetricPlan, OutputPlan
from ..resolve.constructs import default_use
from ..resolve.program import Use
from ..resolve.spelling import report_unknown
from .tasks import TASK_WORDS, Goal

_ACCURACY = {"classes": "categorical_accuracy", "yes_no": "binary_accuracy"}


def _written_metrics(settings: Use) -> list[Use] | None:
    """An empty list asks for no metrics, and None asks for the usual ones."""
    return None if settings["metrics"] is None else settings.listed("metrics", Use)


def plan_metrics(goal: Goal, goals: list[Goal], train: Use, findings: Findings) -> list[MetricPlan]:
    """Of the metrics in `train`, each output takes those that suit its task."""
    own = _written_metrics(goal.output.options)
    shared = [other for other in goals if other.output.options["metrics"] is None]
    listed = own if own is not None else _written_metrics(train)
    chosen = []
    for use in listed or []:
        if goal.task in use.entry.traits.tasks:
            chosen.append(use)
        elif own is not None or not any(other.task in use.entry.traits.tasks for other in shared):
            findings.error(
                "metric-task-mismatch",
                use.span,
                f"`{use.written}` scores {either(TASK_WORDS[task] for task in use.entry.traits.tasks)}, "
                f"but output `{goal.output.name}` predicts {TASK_WORDS[goal.task]}",
                f"write {either(_defaults(goal))}",
            )
    if listed is None or (listed and not chosen):
        chosen = [default_use("metric", name, goal.output.span) for name in _defaults(goal)]
    metrics: list[MetricPlan] = []
    for use in chosen:
        exact = default_use("metric", _ACCURACY[goal.task], use.span) if use.name == "accuracy" else use
        repeats = sum(other.written == use.written for other in chosen[: len(metrics)])
        metrics.append(MetricPlan(f"{use.written}_{repeats}" if repeats else use.written, exact.construct()))
    return metrics


def _defaults(goal: Goal) -> list[str]:
    if goal.reconstructs:
        return ["mae", "rmse"]
    if goal.task == "numbers":
        return ["mae", "rmse", "r2_score"]
    if goal.task == "classes":
        return ["accuracy"]
    hard = all(column.whole for column in goal.targets) or goal.target_type == "category"
    return ["accuracy", "auc", "pr_auc"] if hard else ["mae"]


def plan_monitor(
    outputs: list[OutputPlan], train: Use, validates: bool, findings: Findings
) -> tuple[str, Literal["min", "max"]]:
    measured: dict[str, Literal["min", "max"]] = {"loss": "min"}
    other_names: dict[str, str] = {}
    for output in outputs:
        prefix = f"{output.name}/" if len(outputs) > 1 else ""
        measured[f"{prefix}loss"] = "min"
        for metric in output.metrics:
            entry = catalogue.entry("metric", metric.metric.name)
            measured[prefix + metric.name] = entry.traits.best
            for alias in (entry.name, *entry.traits.aliases):
                other_names[f"val_{prefix}{alias}"] = f"val_{prefix}{metric.name}"
    measured |= {f"val_{name}": best for name, best in measured.items()}
    monitor = train.text("monitor")
    if monitor not in measured:
        known = sorted(measured, key=lambda name: not name.startswith("val_"))
        message = f"`monitor` names `{monitor}`, which is not measured"
        spelled = {name: name if name.isidentifier() else f'"{name}"' for name in known}
        also = {name: spelled[right] for name, right in other_names.items()} | spelled
        report_unknown(findings, "unknown-monitor", train.span_of("monitor"), monitor, message, spelled.values(), also)
    elif train["patience"] is not None and monitor.startswith("val_") and not validates:
        findings.error(
            "patience-without-validation",
            train.span_of("patience"),
            f"`patience` watches `{monitor}`, but there are no validation rows",
            "set `validation` in data { }, for example to 10%",
        )
    return monitor, measured.get(monitor, "min")
