"""What a Keras model was compiled with, as a spec's output options and optimizer."""

from collections.abc import Collection, Iterator
from typing import Any

from ...language import catalogue
from ...language.syntax.strings import quote
from ...plan import Construct, OutputPlan
from ...plan.keras_calls import LAYER_PATH, OUTPUT_WEIGHTS
from ...views.constructs import spell_briefly, spell_value
from .graph import Graph
from .keras_graph import DIGITS
from .keras_objects import Config, Unsupported, construct_of, unwrapped
from .own_layers import unscaling


def output_options(graph: Graph, name: str, compiled: Config, planned: OutputPlan | None) -> str:
    loss, weight, metrics, weighted = (
        _for_output(compiled.get(key), graph, name) for key in ("loss", "loss_weights", "metrics", "weighted_metrics")
    )
    lost: list[str] = []
    losses = [text for it in loss[:1] for text in _spelled("loss", it, lost)]
    options = [f"loss = {text}" for text in losses]
    options += [f"weight = {spell_value(it, DIGITS)}" for it in weight[:1] if it != 1]
    logits = bool(loss and _config(loss[0]).get("from_logits"))
    measured = [text for it in (*metrics, *weighted) for text in _spelled("metric", it, lost, _implied(it, logits))]
    if measured:
        options.append(f"metrics = [{', '.join(dict.fromkeys(measured))}]")
    if len(unscaling(graph, graph.outputs[name])) > 1:
        options.append("scale_target = log1p")
    if planned:
        options += _yes_no_options(planned)
    elif any(text.startswith("binary_") or text.removeprefix("squared_") == "hinge" for text in losses):
        lost.append("`positive` and `threshold`, which a Keras model does not hold")
    if weighted:
        lost.append("the weighting of weighted_metrics: every row counts the same in a metric")
    if compiled.get("loss") and not loss:
        lost.append("that it has no loss")
    graph.lost += [f"for output `{name}`, {it}" for it in lost]
    return ", ".join(options)


def optimizer_text(compiled: Config, lost: list[str]) -> Iterator[str]:
    if not (optimizer := compiled.get("optimizer")):
        return
    excluded = _config(optimizer).get("exclude_layers")
    is_ours = all(pattern.startswith(LAYER_PATH) for pattern in excluded or ())
    if excluded is not None and is_ours and not any(pattern.endswith(OUTPUT_WEIGHTS) for pattern in excluded):
        optimizer = optimizer | {"config": optimizer["config"] | {"exclude_outputs": False}}
    yield from _spelled("optimizer", optimizer, lost, ["exclude_layers"] if is_ours else [])


def _yes_no_options(planned: OutputPlan) -> Iterator[str]:
    if planned.task == "yes_no" and len(planned.labels) == 1:
        yield f"positive = {quote(planned.labels[0][1])}"
    if planned.threshold != 0.5:
        yield f"threshold = {spell_value(planned.threshold, DIGITS)}"


def _config(serialized: Any) -> Config:
    config = serialized.get("config") if isinstance(serialized, dict) else None
    return config if isinstance(config, dict) else {}


def _implied(metric: Any, logits: bool) -> list[str]:
    """A metric's settings that a spec works out from the loss."""
    even = 0 if logits else 0.5
    implied = {"from_logits": logits, "threshold": even, "thresholds": even}
    return [key for key, value in implied.items() if _config(metric).get(key) == value]


def _spelled(kind: str, serialized: Any, lost: list[str], handled: Collection[str] = ()) -> Iterator[str]:
    """Nothing, for what a spec cannot say."""
    try:
        construct = _with_decay(construct_of(kind, serialized, lost, handled))
    except Unsupported as error:
        lost.append(str(error))
        return
    yield spell_briefly(catalogue.entry(kind, construct.name), construct, DIGITS)


def _for_output(setting: Any, graph: Graph, name: str) -> list[Any]:
    """Keras takes one value for all outputs, a list in their order, or a dict by their names."""
    setting, outputs = unwrapped(setting), list(graph.outputs)
    if isinstance(setting, dict) and "class_name" not in setting:
        by_name = setting.get(name, setting.get(graph.outputs[name]))
        setting = unwrapped(by_name if len(outputs) > 1 else list(setting.values()))
    elif isinstance(setting, list) and len(setting) == len(outputs) > 1:
        setting = setting[outputs.index(name)]
    listed = setting if isinstance(setting, list) else [setting]
    return [it for item in listed for it in (item if isinstance(item, list) else [item]) if it is not None]


def _with_decay(construct: Construct) -> Construct:
    """The schedule that `decay` compiles to comes back as `decay`."""
    rate = construct.arguments.get("learning_rate")
    if not isinstance(rate, Construct) or rate.name != "inverse_time_decay" or rate["decay_steps"] != 1:
        return construct
    return Construct(
        construct.name,
        construct.arguments | {"learning_rate": rate["initial_learning_rate"], "decay": rate["decay_rate"]},
    )
