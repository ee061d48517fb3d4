"""Draft and data facts to plan."""

import re
import unicodedata
from collections import Counter
from typing import Any

from msgspec.structs import replace

from ...common.diagnostics import Findings
from ...plan import FORMAT_VERSION, InputPlan, LayerPlan, ModelPlan, OutputPlan, Plan, SpecText, Split, TrainPlan
from ...plan.facts import DataFacts
from ..resolve.program import Input, Node, Tensor
from .declared_widths import Sized
from .draft import Draft
from .labels import plan_class_weights
from .metrics import plan_metrics, plan_monitor
from .optimizers import plan_optimizer
from .shapes import Shapes
from .tasks import Goal

SPARSE_WIDTH = 512


class _KerasNames:
    """Keras and ONNX take only unique ASCII names."""

    def __init__(self, has_cosines: bool) -> None:
        self._has_cosines = has_cosines
        self._taken: set[str] = set()
        self._counts: Counter[str] = Counter()

    def take(self, wanted: str, otherwise: str) -> str:
        letters = unicodedata.normalize("NFKD", wanted).encode("ascii", "ignore").decode()
        stem = re.sub(r"^[^A-Za-z]+|_$", "", re.sub(r"[^A-Za-z0-9]+", "_", letters))[:60] or otherwise
        # Keras names the cosines of a periodic layer itself, as `cos`, `cos_1` and so on.
        if self._has_cosines and re.fullmatch(r"cos(_\d+)?", stem):
            stem += f"_{otherwise}"
        name = stem
        while name.lower() in self._taken:
            self._counts[stem] += 1
            name = f"{stem}_{self._counts[stem]}"
        self._taken.add(name.lower())
        return name


def bind(
    draft: Draft, facts: DataFacts | None, sized: Sized, name: str, spec: SpecText, findings: Findings
) -> Plan | None:
    """Checks the training settings, and gives the plan if nothing at all is wrong."""
    program, train = draft.program, draft.program.train
    rows = facts.rows if facts else {}
    steps = -(-(facts.epoch_rows if facts else 0) // train.integer("batch_size")) * train.integer("epochs")
    optimizer = plan_optimizer(train.nested("optimizer"), steps, findings)

    namer = _KerasNames(any(it.use and it.use.layer_kind.expands for it in program.graph.nodes))
    live = program.graph.live()
    names: dict[Tensor, str] = {it: namer.take(it.name, "input") for it in program.graph.inputs if it in live}
    outputs = [_output(goal, draft, facts, sized, namer, names, findings) for goal in draft.goals]
    if not program.whole or len(outputs) < len(program.graph.outputs) or not outputs:
        return None
    validates = bool(rows.get("validation")) if facts else draft.data.validation.kind != "none"
    monitor, best = "val_loss", "min"
    if not any("metrics" in it.failed for it in [train, *(goal.output.options for goal in draft.goals)]):
        monitor, best = plan_monitor(outputs, train, validates or "validation" in program.data.failed, findings)
    if facts and train["class_weight"] and not findings.failed and not any(it.class_weights for it in outputs):
        message = "`class_weight` needs an output that predicts one column of labels"
        findings.error("option-does-not-apply", train.span_of("class_weight"), message)
    if findings.failed:
        return None

    nodes = [node for node in program.graph.nodes if node in live]
    for node in sorted(nodes, key=lambda it: it.tensor is None):
        if node not in names and node.use:
            names[node] = namer.take(node.tensor or node.use.name, node.use.name)
    layers = [_layer(node, names, sized.shapes) for node in nodes]
    terms = [term for node in nodes for term in sized.shapes.terms(node)]
    outputs = [replace(it, layer=names[goal.output.tensor]) for it, goal in zip(outputs, draft.goals, strict=True)]
    if not any(term.trainable for term in terms):
        findings.error("incomplete-model", program.graph.span, "the model has no weights to train", "add a dense layer")
        return None
    members = train.integer("members")
    model = ModelPlan(
        [_input(it, names[it], draft, facts, sized) for it in program.graph.inputs if it in live],
        layers,
        outputs,
        members * sum(term.size for term in terms),
        members * sum(term.size for term in terms if term.trainable),
    )
    settings: dict[str, Any] = {
        key: train[key] for key in ("batch_size", "epochs", "shuffle", "seed", "patience", "members")
    }
    settings |= {"monitor": monitor, "monitor_best": best, "sample_weight": draft.roles.settings.get("sample_weight")}
    data = (
        replace(draft.data, rows=rows, streamed=facts.streamed, member_rows=facts.member_rows) if facts else draft.data
    )
    if facts and data.test.kind == "source" and not rows.get("test"):
        data = replace(data, test=Split("none"))
    lines = {
        f"{block.name}.{key}": span.line
        for block in (program.data, train)
        for key, span in block.spans.items()
        if span.source is program.source
    }
    lines |= {block.name: block.span.line for block in (program.data, train) if block.span.text == block.name}
    return Plan(FORMAT_VERSION, name, data, model, TrainPlan(optimizer, **settings), replace(spec, lines=lines))


def _input(declared: Input, keras_name: str, draft: Draft, facts: DataFacts | None, sized: Sized) -> InputPlan:
    widths = facts.feature_widths[declared.name] if facts else []
    features = [replace(it, width=width) for it, width in zip(draft.features.get(declared, []), widths, strict=True)]
    width = sized.shapes.widths[declared]
    sparse = sum(feature.width for feature in features if feature.type == "text") >= SPARSE_WIDTH
    return InputPlan(declared.name, keras_name, features, width, sparse, sized.shapes.index_counts.get(declared))


def _layer(node: Node, names: dict[Tensor, str], shapes: Shapes) -> LayerPlan:
    inputs, size = [names[tensor] for tensor in node.inputs], shapes.parameters(node)
    return LayerPlan(names[node], shapes.layer(node), inputs, shapes.widths[node], size, node.tensor, node.span.line)


def _output(
    goal: Goal,
    draft: Draft,
    facts: DataFacts | None,
    sized: Sized,
    namer: _KerasNames,
    names: dict[Tensor, str],
    findings: Findings,
) -> OutputPlan:
    output, train = goal.output, draft.program.train
    keras_name = namer.take(output.name, "output")
    # Averaging and unscaling add layers of their own, and the last of those takes the output's name.
    if train.integer("members") == 1 and not goal.scale_target:
        names.setdefault(output.tensor, keras_name)
    labels = sized.labels.get(output, [])
    return OutputPlan(
        name=output.name,
        keras_name=keras_name,
        layer=keras_name,
        task=goal.task,
        columns=[column.name for column in goal.targets],
        target_type=goal.target_type,
        reconstructs=goal.reconstructs.name if goal.reconstructs else None,
        activation=goal.head.name,
        loss=goal.loss.construct(),
        weight=output.options.number("weight"),
        metrics=plan_metrics(goal, draft.goals, train, findings),
        threshold=output.options.number("threshold"),
        scale_target=goal.scale_target,
        width=sized.shapes.widths.get(output.tensor, 0),
        labels=labels,
        class_weights=plan_class_weights(goal, labels, facts, train, findings) if facts else None,
        tags=list(goal.targets[0].tags) if goal.target_type == "tags" else [],
        tag_separator=goal.targets[0].tag_separator if goal.target_type == "tags" else "",
    )
