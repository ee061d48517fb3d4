"""Finds the chains of Keras layers that stand for one of ours, such as `periodic`."""

from collections.abc import Iterator

from ...language import catalogue
from ...plan import Construct
from ...plan.keras_calls import COMPOSED, KerasCall
from .graph import Graph, Layer
from .keras_objects import construct_of, unwrapped

PARTS = ("EinsumDense", "Cos")
"""The classes that a spec can express only as parts of such a chain."""
_MOST_PARTS = 4


def join_composed_layers(graph: Graph) -> None:
    """Each chain becomes one layer, under the name of its last part."""
    for first in [it for it in graph.layers.values() if it.kind == "EinsumDense"]:
        chain = _chain_from(first, graph) if first.name in graph.layers else []
        lost: list[str] = []
        for construct, width in _guesses(chain, lost):
            calls = COMPOSED[construct.name](construct, width)
            if len(calls) <= len(chain) and all(map(_is_made_by, chain, calls)):
                *inner, last = chain[: len(calls)]
                for part in inner:
                    del graph.layers[part.name]
                serialized = {"config": construct.arguments}
                graph.layers[last.name] = Layer(last.name, construct.name, serialized, first.inputs, composed=construct)
                graph.lost += [f"in layer `{last.name}`, {it}" for it in lost]
                break


def _chain_from(first: Layer, graph: Graph) -> list[Layer]:
    """As far as each layer is the only reader of the one before."""
    chain = [first]
    while len(chain) < _MOST_PARTS and graph.users(chain[-1].name) == 1:
        if not (readers := [it for it in graph.layers.values() if it.inputs == [chain[-1].name]]):
            break
        chain += readers
    return chain


def _guesses(chain: list[Layer], lost: list[str]) -> Iterator[tuple[Construct, int]]:
    """The layers that the chain's settings point to, each with its width. The longest chain comes first."""
    match [{key: unwrapped(value) for key, value in it.config.items()} for it in chain]:
        case [
            {"output_shape": [count, frequencies], "kernel_initializer": {"config": {"stddev": stddev}}},
            _,
            {"output_shape": [_, length]},
            _,
        ] if _is_valid("periodic", "stddev", stddev):
            arguments = {"output_dim": length, "frequencies": frequencies, "stddev": stddev}
            yield Construct("periodic", arguments), count * length
        case [{"output_shape": [int(width)], "kernel_regularizer": penalty}, *rest]:
            regularizer = penalty and construct_of("regularizer", penalty, lost)
            for gain in (*(it.get("scale") for it in rest[:1]), 1):
                if _is_valid("scale", "gain", gain):
                    yield Construct("scale", {"gain": gain, "scale_regularizer": regularizer}), width


def _is_valid(layer: str, argument: str, value: object) -> bool:
    return bool(catalogue.entry("layer", layer).validator(argument).is_valid(value))


def _is_made_by(layer: Layer, call: KerasCall) -> bool:
    from ...backends.keras.saved import configuration_of

    if layer.kind.lower() != call.path.rpartition(".")[2].lower():
        return False
    return call.is_function or layer.config == configuration_of(call.given(name=layer.name))["config"]
