"""The layers of a serialized Sequential or Functional model, as the chains of a spec."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from math import prod
from typing import Any

from ..views.constructs import spell_layer, spell_value
from .keras_objects import Config, Unsupported, construct_of, find_entry

DIGITS = 7
MODELS = ("Sequential", "Functional")
_RESHAPING = ("InputLayer", "Flatten", "Reshape", "Identity", "Rescaling", "Normalization")
_MEMBER = re.compile(r"member(\d+)__")


@dataclass
class Layer:
    name: str
    kind: str
    config: Config
    inputs: list[str]
    stage: str = ""
    """Its text in a chain. A layer that only reshapes has none."""


@dataclass
class Graph:
    layers: dict[str, Layer] = field(default_factory=dict)
    outputs: dict[str, str] = field(default_factory=dict)
    """The last layer of each."""
    members: int = 1


def unsupported_layers(model: Config) -> Iterator[str]:
    """It reads only names, so it can run before Keras loads anything."""
    if model["class_name"] not in MODELS:
        yield f"the model is a {model['class_name']}, not Sequential or Functional"
        return
    for layer in model["config"]["layers"]:
        kind, own = layer["class_name"], str(layer.get("module")).startswith("keras")
        if kind == "Sequential":
            yield from unsupported_layers(layer)
        elif not own or not (
            kind in (*_RESHAPING, "Activation") or find_entry("layer", kind) or find_entry("merge", kind)
        ):
            yield f"layer `{layer['config'].get('name')}` is a {kind}"


def read_graph(model: Config) -> Graph:
    graph, config = Graph(), model["config"]
    if model["class_name"] == "Sequential":
        last = _add_sequence(graph, config["layers"], [])
        graph.outputs[last] = last
    else:
        for layer in config["layers"]:
            if len(layer["inbound_nodes"]) > 1:
                raise Unsupported(f"layer `{layer['name']}`, which is used more than once with the same weights")
            _add_sequence(graph, [layer], list(_sources(layer["inbound_nodes"])))
        ends = config["output_layers"]
        ends = [ends] if isinstance(ends, list | tuple) and isinstance(ends[0], str) else ends
        graph.outputs = (
            {name: end[0] for name, end in ends.items()} if isinstance(ends, dict) else {end[0]: end[0] for end in ends}
        )
    graph.members = max((int(found[1]) for name in graph.layers if (found := _MEMBER.match(name))), default=1)
    flat: dict[str, bool] = {}
    for layer in graph.layers.values():
        layer.stage = _stage(layer, graph, flat)
    return graph


def _add_sequence(graph: Graph, layers: list[Config], sources: list[str]) -> str:
    for layer in layers:
        name, kind, config = layer["config"]["name"], layer["class_name"], layer["config"]
        if kind == "Sequential":
            inner = [it for it in config["layers"] if it["class_name"] != "InputLayer"]
            kind, sources = "Identity", [_add_sequence(graph, inner, sources)]
        if not sources and kind != "InputLayer":
            raise Unsupported("a model that was saved before it was built, and so has no input shape")
        if name in graph.layers:
            raise Unsupported(f"layer `{name}`, whose name is used twice")
        graph.layers[name], sources = Layer(name, kind, config, sources), [name]
    return sources[0]


def _sources(value: Any) -> Iterator[str]:
    if isinstance(value, dict) and value.get("class_name") == "__keras_tensor__":
        yield value["config"]["keras_history"][0]
    elif isinstance(value, dict | list | tuple):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _sources(inner)


def is_unscaling(layer: Layer, graph: Graph) -> bool:
    """One of the layers that mlpspec adds after an output, to average its members or to restore its units."""
    averages = layer.kind == "Average" and graph.members > 1 and not _MEMBER.match(layer.name)
    return averages or "__last" in layer.name or (layer.kind == "Rescaling" and layer.name in graph.outputs.values())


def _stage(layer: Layer, graph: Graph, flat: dict[str, bool]) -> str:
    kind, config = layer.kind, layer.config
    shape = config.get("batch_shape", [None, 1])[1:] if kind == "InputLayer" else config.get("target_shape")
    flat[layer.name] = kind == "Flatten" or (
        len(shape) == 1 if shape is not None else kind != "Embedding" and all(flat[it] for it in layer.inputs)
    )
    if is_unscaling(layer, graph):
        layer.inputs = layer.inputs[:1]
        return ""
    if kind in ("Rescaling", "Normalization"):
        if not _is_raw(graph.layers[layer.inputs[0]], graph) or isinstance(config.get("scale"), list | dict):
            raise Unsupported(f"layer `{layer.name}`: a {kind} other than one factor straight after an input")
        return (
            "standardize"
            if kind == "Normalization"
            else f"rescale({spell_value(config['scale'], DIGITS)}, offset = {spell_value(config['offset'], DIGITS)})"
        )
    if kind in _RESHAPING:
        if kind == "InputLayer" and None in config["batch_shape"][1:]:
            raise Unsupported(f"input `{layer.name}`, whose width is not fixed")
        return ""
    if kind != "Embedding" and not all(flat[name] for name in layer.inputs):
        raise Unsupported(f"layer `{layer.name}`, which works on a tensor that is not flat")
    merges = find_entry("merge", kind) is not None
    if merges and len(layer.inputs) < 2:
        raise Unsupported(f"layer `{layer.name}`, which does arithmetic with a constant")
    try:
        construct = construct_of("merge" if merges else "layer", {"class_name": kind, "config": config})
    except Unsupported as error:
        raise Unsupported(f"layer `{layer.name}`: {error}") from error
    return (
        "ordinal -> " if kind == "Embedding" and _is_raw(graph.layers[layer.inputs[0]], graph) else ""
    ) + spell_layer(construct, DIGITS)


def _is_raw(layer: Layer, graph: Graph) -> bool:
    return layer.kind in _RESHAPING and all(_is_raw(graph.layers[name], graph) for name in layer.inputs)


def spec_name(name: str) -> str:
    return re.sub(r"^(?=\d|$)|\W", "_", _MEMBER.sub("", name))


def statements(graph: Graph) -> tuple[list[str], dict[str, str]]:
    """The inputs and named tensors, and each output's chain. A tensor gets a name only where the graph branches."""
    live = set(graph.outputs.values())
    for layer in reversed(graph.layers.values()):
        live.update(layer.inputs if layer.name in live else ())
    layers = [layer for layer in graph.layers.values() if layer.name in live]
    uses = Counter([*graph.outputs.values(), *(name for layer in layers for name in layer.inputs)])
    inputs: dict[str, list[str]] = {}
    named, chains = [], dict[str, str]()
    for layer in layers:
        name, sources = spec_name(layer.name), [chains[it] for it in layer.inputs]
        if layer.kind == "InputLayer":
            inputs[name], chain = [f"input {name}[{prod(layer.config['batch_shape'][1:])}]"], name
        elif len(sources) > 1:
            chain = f"{layer.stage}({', '.join(sources)})"
        elif layer.stage.startswith(("rescale", "standardize", "ordinal")) and sources[0] in inputs:
            encoder, _, stage = layer.stage.partition(" -> ")
            inputs[sources[0]] += [encoder] * (encoder not in inputs[sources[0]])
            chain = " -> ".join(filter(None, (sources[0], stage)))
        else:
            chain = " -> ".join(filter(None, (sources[0], layer.stage)))
        if uses[layer.name] > 1 and not chain.isidentifier():
            named.append(f"{name} = {chain}")
        chains[layer.name] = name if uses[layer.name] > 1 and not chain.isidentifier() else chain
    declared = [f"{head} = {' -> '.join([name, *rest])}" if rest else head for name, (head, *rest) in inputs.items()]
    return declared + named, {name: chains[end] for name, end in graph.outputs.items()}
