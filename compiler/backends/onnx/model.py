"""The whole model: every member's layers, their average, and the way back to the user's units."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np
from onnx import ModelProto

from ...data.matrices import Array
from ...data.targets import TargetScale
from ...plan import ModelPlan, Plan
from ...plan.keras_calls import layer_calls
from ..members import member_prefixes
from .graph import Graph, Tensor
from .layers import Layer, average, result_of


def build_onnx(plan: Plan, scales: Mapping[str, TargetScale], weights: Mapping[str, Array]) -> ModelProto:
    """A weight's name is its Keras layer's and its own, such as `member1__dense/kernel`."""
    by_layer: defaultdict[str, dict[str, Array]] = defaultdict(dict)
    for path, values in weights.items():
        layer_name, _, weight_name = path.rpartition("/")
        by_layer[layer_name][weight_name] = values
    graph = Graph("model")
    inputs = {it.keras_name: graph.input(it.keras_name, it.width) for it in plan.model.inputs}
    members = [_member(graph, plan.model, prefix, inputs, by_layer) for prefix in member_prefixes(plan)]
    for output in plan.model.outputs:
        graph.scope = output.keras_name
        result = average([tensors[output.layer] for tensors in members])
        scale = scales.get(output.name)
        graph.output(output.keras_name, output.width, _unscaled(result, scale) if scale else result)
    return graph.model


def _member(
    graph: Graph, model: ModelPlan, prefix: str, inputs: dict[str, Tensor], weights: Mapping[str, dict[str, Array]]
) -> dict[str, Tensor]:
    tensors = dict(inputs)
    for layer in model.layers:
        graph.scope = prefix + layer.keras_name
        names = (call.arguments.get("name", "") for call in layer_calls(model, layer, prefix))
        parts: list[Mapping[str, Array]] = [weights[name] for name in names if name in weights]
        tensors[layer.keras_name] = result_of(Layer(layer.layer, [tensors[it] for it in layer.inputs], parts))
    return tensors


def _unscaled(scaled: Tensor, scale: TargetScale) -> Tensor:
    result = (scaled.cast(np.float64) if scale.needs_float64 else scaled) * scale.spread + scale.centre
    return result.apply("Exp") - 1 if scale.log else result
