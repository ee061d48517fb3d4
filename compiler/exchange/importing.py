"""A saved Keras model to a spec."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

from .. import catalogue
from ..diagnostics import Source, failure
from ..files import file_error
from ..plan import Construct
from ..syntax.formatter import format_spec
from ..views.constructs import spell_briefly, spell_value
from ..wording import shorten
from .keras_graph import DIGITS, Graph, is_unscaling, read_graph, spec_name, statements, unsupported_layers
from .keras_objects import Config, Unsupported, construct_of

_LONGEST_CONFIG = 50_000_000
_SUPPORTED = "a spec has dense layers, activations, dropout and noise, norms, embeddings and merges"


def import_keras(model: str | os.PathLike[str]) -> str:
    """The spec of a .keras file's architecture, loss and optimizer. Its weights do not come along."""
    path = Path(model)
    if found := _unsupported_in(path):
        raise failure("unsupported-layer", path, f"a spec cannot express this: {'; '.join(found[:10])}", _SUPPORTED)
    from ..backend.saved import configuration

    serialized = configuration(path)
    try:
        graph = read_graph(serialized)
    except Unsupported as error:
        raise failure("unsupported-layer", path, f"a spec cannot express {error}", _SUPPORTED) from error
    return format_spec(Source(path.name, _spec(path.name, graph, serialized.get("compile_config") or {})))


def _unsupported_in(path: Path) -> list[str]:
    try:
        with ZipFile(path) as archive, archive.open("config.json") as file:
            return list(unsupported_layers(json.loads(file.read(_LONGEST_CONFIG))))
    except OSError as error:
        raise file_error(path, "read", error) from error
    except (AttributeError, BadZipFile, KeyError, RecursionError, TypeError, ValueError) as error:
        hint = 'in Keras, model.save("model.keras") writes one'
        raise failure("bad-file", path, "this is not a whole .keras file", hint) from error


def _spec(file: str, graph: Graph, compiled: Config) -> str:
    frozen = [it.name for it in graph.layers.values() if it.config.get("trainable") is False]
    notes = [f"# Not carried over: that `{shorten(name)}` is frozen" for name in frozen]

    def spelled(kind: str, serialized: Any) -> Iterator[str]:
        """Nothing, for what a spec cannot say. A comment at the top then names it."""
        try:
            construct = _with_decay(construct_of(kind, serialized))
        except Unsupported as error:
            notes.append(f"# Not carried over: {shorten(str(error), 80)}")
            return
        yield spell_briefly(catalogue.entry(kind, construct.name), construct, DIGITS)

    lines, chains = statements(graph)
    for index, (name, chain) in enumerate(chains.items()):
        loss, weight, metrics = (
            _for_output(compiled.get(key), name, index, len(chains)) for key in ("loss", "loss_weights", "metrics")
        )
        options = [f"loss = {text}" for it in loss[:1] for text in spelled("loss", it)]
        options += [f"weight = {spell_value(it, DIGITS)}" for it in weight[:1] if it != 1]
        if measured := [text for it in metrics for text in spelled("metric", it)]:
            options.append(f"metrics = [{', '.join(measured)}]")
        last = graph.layers[graph.outputs[name]]
        if is_unscaling(last, graph) and last.config.get("offset") == -1:
            options.append("scale_target = log1p")
        column = (
            spec_name(name) if len(chains) > 1 or not name.startswith(("dense", "activation", "softmax")) else "label"
        )
        bracketed = f"({', '.join(options)})" if options else ""
        lines.append(f"output {column}{bracketed} = {chain}")
    train = [
        f"optimizer = {text}" for it in filter(None, [compiled.get("optimizer")]) for text in spelled("optimizer", it)
    ]
    train += [f"members = {graph.members}"] * (graph.members > 1)
    head = [
        f"# Imported from {shorten(file, 60)}, without its weights.",
        "# To train it, add a data block, and name the inputs and outputs for its columns.",
    ]
    return "\n".join([*head, *notes, "", "model {", *lines, "}", *(["train {", *train, "}"] if train else [])])


def _for_output(setting: Any, name: str, index: int, outputs: int) -> list[Any]:
    """Keras takes one value for all outputs, a list in their order, or a dict by their names."""
    if isinstance(setting, dict) and setting.get("class_name") == "__tuple__":
        setting = list(setting["config"]["value"])
    if isinstance(setting, dict) and "class_name" not in setting:
        setting = setting.get(name) if outputs > 1 else list(setting.values())
    elif isinstance(setting, list) and len(setting) == outputs > 1:
        setting = setting[index]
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
