"""The layers of a serialized Sequential or Functional model, as the chains of a spec."""

import re
from collections import Counter
from collections.abc import Iterator
from math import prod
from typing import Any

from ...views.constructs import spell_layer, spell_value
from .composed_layers import PARTS, join_composed_layers
from .graph import Graph, Layer
from .keras_objects import Config, Unsupported, account_for_the_rest, construct_of, find_entry, unwrapped
from .own_layers import MEMBER, ensemble_averages, unscaling

DIGITS = 7
MODELS = ("Sequential", "Functional")
_RESHAPING = ("InputLayer", "Flatten", "Reshape", "Identity", "Rescaling", "Normalization")
_FROM_THE_DATA = ("input_dim",)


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
            kind in (*_RESHAPING, *PARTS, "Activation") or find_entry("layer", kind) or find_entry("merge", kind)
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
            if any(node.get("kwargs", {}).get("training") for node in layer["inbound_nodes"]):
                graph.lost.append(f"that layer `{layer['name']}` is called with training=True")
            _add_sequence(graph, [layer], list(_sources(layer["inbound_nodes"])))
        graph.outputs = _outputs(unwrapped(config["output_layers"]))
    join_composed_layers(graph)
    endings, flat = _take_out_endings(graph), dict[str, bool]()
    for name, layer in graph.layers.items():
        flat[name], lost = _is_flat(layer, flat), list[str]()
        if layer.kind not in (*_RESHAPING, "Embedding") and not all(flat[it] for it in layer.inputs):
            raise Unsupported(f"layer `{name}`, which works on a tensor that is not flat")
        try:
            layer.stage = "" if name in endings else _stage(layer, graph, flat, lost)
        except Unsupported as error:
            raise Unsupported(f"layer `{name}`: {error}") from error
        graph.lost += [f"in layer `{name}`, {it}" for it in lost]
    return graph


def _outputs(ends: Any) -> dict[str, str]:
    """Keras takes a dict's outputs in the order of their keys."""
    ends = [ends] if isinstance(ends, list) and isinstance(ends[0], str) else ends
    named = sorted(ends.items()) if isinstance(ends, dict) else [(None, end) for end in ends]
    if not all(isinstance(end, list | tuple) and isinstance(end[0], str) for _, end in named):
        raise Unsupported("outputs that are nested in lists or dicts")
    outputs = {str(name or end[0]): end[0] for name, end in named}
    if len(outputs) < len(named):
        raise Unsupported("an output that is listed twice")
    return outputs


def _add_sequence(graph: Graph, layers: list[Config], sources: list[str]) -> str:
    for layer in layers:
        name, kind, config = layer["config"]["name"], layer["class_name"], layer["config"]
        if kind == "Sequential":
            inner = [it for it in config["layers"] if it["class_name"] != "InputLayer"]
            kind, sources, layer = "Identity", [_add_sequence(graph, inner, sources)], {"config": {}}
        if not sources and kind != "InputLayer":
            raise Unsupported("a model that was saved before it was built, and so has no input shape")
        if name in graph.layers:
            raise Unsupported(f"layer `{name}`, whose name is used twice")
        graph.layers[name], sources = Layer(name, kind, layer, sources), [name]
    return sources[0]


def _sources(value: Any) -> Iterator[str]:
    if isinstance(value, dict) and value.get("class_name") == "__keras_tensor__":
        yield value["config"]["keras_history"][0]
    elif isinstance(value, dict | list | tuple):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _sources(inner)


def _take_out_endings(graph: Graph) -> set[str]:
    """The layers after the outputs' own, which a spec gives as options or not at all."""
    averages = ensemble_averages(graph)
    endings = {it.name for it in averages}
    for end in graph.outputs.values():
        if restoring := unscaling(graph, end):
            endings.update(it.name for it in restoring)
        elif graph.layers[end].kind == "Rescaling" and graph.users(end) == 1:
            scale, offset = (unwrapped(graph.layers[end].config[key]) for key in ("scale", "offset"))
            graph.lost.append(f"the last layer `{end}`, a Rescaling by {scale} with offset {offset}")
            endings.add(end)
    graph.members = len(averages[0].inputs) if averages else 1
    for average in averages:
        average.inputs = average.inputs[:1]
    return endings


def _is_flat(layer: Layer, flat: dict[str, bool]) -> bool:
    config = layer.config
    shape = config.get("batch_shape", [None, 1])[1:] if layer.kind == "InputLayer" else config.get("target_shape")
    if shape is not None:
        return len(unwrapped(shape)) == 1
    return layer.kind == "Flatten" or (layer.kind != "Embedding" and all(flat[it] for it in layer.inputs))


def _stage(layer: Layer, graph: Graph, flat: dict[str, bool], lost: list[str]) -> str:
    kind = layer.kind
    if layer.composed:
        return spell_layer(layer.composed, DIGITS)
    if kind == "InputLayer":
        if None in layer.config["batch_shape"][1:]:
            raise Unsupported("an input whose width is not fixed")
        return ""
    if kind in ("Rescaling", "Normalization"):
        return _encoder(layer, graph, flat, lost)
    if kind in _RESHAPING:
        account_for_the_rest("layer", layer.serialized, lost, ["target_shape"])
        return ""
    merges = find_entry("merge", kind) is not None
    if merges and len(layer.inputs) < 2:
        raise Unsupported("arithmetic with a constant")
    text = spell_layer(construct_of("merge" if merges else "layer", layer.serialized, lost, _FROM_THE_DATA), DIGITS)
    return f"ordinal -> {text}" if kind == "Embedding" and _is_raw(graph.layers[layer.inputs[0]], graph) else text


def _encoder(layer: Layer, graph: Graph, flat: dict[str, bool], lost: list[str]) -> str:
    """An encoder changes its input for every layer that reads it."""
    config = {key: unwrapped(value) for key, value in layer.config.items()}
    if not _is_raw(graph.layers[layer.inputs[0]], graph, unshared=True):
        raise Unsupported(f"a {layer.kind} other than straight after an input that nothing else reads")
    if layer.kind == "Rescaling":
        if isinstance(config["scale"], list) or isinstance(config["offset"], list):
            raise Unsupported("a Rescaling with more than one factor or offset")
        return f"rescale({spell_value(config['scale'], DIGITS)}, offset = {spell_value(config['offset'], DIGITS)})"
    account_for_the_rest("layer", layer.serialized, lost, ["axis", "mean", "variance"])
    if config["mean"] is not None:
        lost.append("the given mean and variance of Normalization: `standardize` takes them from the data")
    if not flat[layer.name] or config["axis"] not in ([-1], [1]):
        lost.append(f"axis={config['axis']} of Normalization: `standardize` takes each column apart")
    return "standardize"


def _is_raw(layer: Layer, graph: Graph, unshared: bool = False) -> bool:
    if layer.kind not in _RESHAPING or (unshared and graph.users(layer.name) > 1):
        return False
    return all(_is_raw(graph.layers[name], graph, unshared) for name in layer.inputs)


def spec_name(name: str, taken: set[str]) -> str:
    """It adds the name to `taken`."""
    name = re.sub(r"^(?=\d|$)|\W", "_", MEMBER.sub("", name))
    while name in taken:
        name += "_"
    taken.add(name)
    return name


def statements(graph: Graph, taken: set[str]) -> tuple[list[str], dict[str, str]]:
    """The inputs and named tensors, and each output's chain. A tensor gets a name only where the graph branches."""
    live = set(graph.outputs.values())
    for layer in reversed(graph.layers.values()):
        live.update(layer.inputs if layer.name in live else ())
    layers = [layer for layer in graph.layers.values() if layer.name in live]
    uses = Counter([*graph.outputs.values(), *(name for layer in layers for name in layer.inputs)])
    inputs: dict[str, list[str]] = {}
    named, chains = [], dict[str, str]()
    for layer in layers:
        sources = [chains[it] for it in layer.inputs]
        if layer.kind == "InputLayer":
            name = spec_name(layer.name, taken)
            inputs[name], chain = [f"input {name}[{prod(layer.config['batch_shape'][1:])}]"], name
        elif len(sources) > 1:
            chain = f"{layer.stage}({', '.join(sources)})"
        elif layer.stage.startswith(("rescale", "standardize", "ordinal")) and sources[0] in inputs:
            encoder, _, stage = layer.stage.partition(" -> ")
            if encoder != "ordinal" or encoder not in inputs[sources[0]]:
                inputs[sources[0]].append(encoder)
            chain = " -> ".join(filter(None, (sources[0], stage)))
        else:
            chain = " -> ".join(filter(None, (sources[0], layer.stage)))
        if uses[layer.name] > 1 and not chain.isidentifier():
            name = spec_name(layer.name, taken)
            named.append(f"{name} = {chain}")
            chain = name
        chains[layer.name] = chain
    declared = [f"{head} = {' -> '.join([name, *rest])}" if rest else head for name, (head, *rest) in inputs.items()]
    return declared + named, {name: chains[end] for name, end in graph.outputs.items()}
