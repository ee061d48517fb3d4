"""The layers that mlpspec itself adds to a model, told apart from a user's that look like them."""

import re

from .graph import Graph, Layer
from .keras_objects import unwrapped

MEMBER = re.compile(r"member(\d+)__")


def unscaling(graph: Graph, end: str) -> list[Layer]:
    """The layers, last first, with which `scale_target` restores an output's units. It scales each column apart."""
    chain = [graph.layers[end]]
    for expected in (f"{end}__last1", f"{end}__last2"):
        if chain[-1].inputs == [expected]:
            chain.append(graph.layers[expected])
    kinds = [(it.kind, it.config.get("activation", it.config.get("offset"))) for it in chain]
    logarithmic = len(chain) == 3 and kinds[:2] == [("Rescaling", -1), ("Activation", "exponential")]
    chain = chain if logarithmic else chain[:1]
    by_column = chain[-1].kind == "Rescaling" and isinstance(unwrapped(chain[-1].config["scale"]), list)
    if not by_column or any(graph.users(it.name) > 1 for it in chain):
        return []
    is_linear = graph.layers[chain[-1].inputs[0]].config.get("activation", "linear") == "linear"
    return chain if is_linear or logarithmic else []


def ensemble_averages(graph: Graph) -> list[Layer]:
    """The layer that joins the members for each output, if the model is nothing but copies of one network."""
    averages = []
    for end in graph.outputs.values():
        restoring = unscaling(graph, end)
        averages.append(graph.layers[restoring[-1].inputs[0] if restoring else end])
    members = {found[0] for name in graph.layers if (found := MEMBER.match(name))}
    if len(members) < 2 or any(it.kind != "Average" or len(it.inputs) != len(members) for it in averages):
        return []
    forms: dict[str, int] = {}
    for name, layer in graph.layers.items():
        settings = layer.config if layer.kind == "InputLayer" else layer.config | {"name": None}
        forms[name] = hash((layer.kind, repr(settings), *(forms[it] for it in layer.inputs)))
    alike = all(len({forms[name] for name in it.inputs}) == 1 for it in averages)
    apart = all(MEMBER.match(name) for name, layer in graph.layers.items() if layer.kind == "Dense")
    return averages if alike and apart else []
