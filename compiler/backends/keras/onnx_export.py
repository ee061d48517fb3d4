"""ONNX export through tf2onnx, as Keras does it, with the operations that it lacks."""

import math
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from ...plan import Plan
from .isolation import environment, own_settings
from .libraries import keras, tf
from .startup import native_log_quiet

# Importing or calling it overwrites TensorFlow's log level in the environment.
with native_log_quiet():
    import tf2onnx
    from tf2onnx.handler import tf_op

_OPSET = 17
_LARGE_VALUES = 10_000


def _as_difference(graph: Any, node: Any, operation: str, one_first: bool) -> None:
    one = graph.make_const(f"{node.name}_one", np.array(1, np.float32)).output[0]
    result = graph.make_node(operation, list(node.input)).output[0]
    node.type = "Sub"
    graph.replace_inputs(node, [one, result] if one_first else [result, one])


@tf_op("Erfc")
class _Erfc:
    """gelu uses it, and ONNX has no such operation."""

    @classmethod
    def version_9(cls, graph: Any, node: Any, **_: Any) -> None:
        _as_difference(graph, node, "Erf", one_first=True)


@tf_op("Expm1")
class _Expm1:
    """celu uses it, and ONNX has no such operation."""

    @classmethod
    def version_1(cls, graph: Any, node: Any, **_: Any) -> None:
        _as_difference(graph, node, "Exp", one_first=False)


def _spell_out_sigmoids(graph: Any) -> None:
    """ONNX Runtime's own Sigmoid is right only to 1e-7, so it puts small probabilities in the wrong order."""
    make, nodes = onnx.helper.make_node, []
    for node in graph.node:
        if node.op_type != "Sigmoid":
            nodes.append(node)
            continue
        negated, power, one, total = (f"{node.output[0]}__{it}" for it in ("negated", "power", "one", "total"))
        nodes += [
            make("Constant", [], [one], value_float=1.0),
            make("Neg", node.input, [negated]),
            make("Exp", [negated], [power]),
            make("Add", [power, one], [total]),
            make("Reciprocal", [total], node.output),
        ]
    graph.ClearField("node")
    graph.node.extend(nodes)


def with_named_outputs(model: Any, plan: Plan) -> tuple[Any, list[Any]]:
    """An export keeps the names of a dict of outputs, but not those of a list. Also the inputs' signature."""
    outputs = {output.keras_name: tensor for output, tensor in zip(plan.model.outputs, model.outputs, strict=True)}
    specs = [tf.TensorSpec((None, it.width), tf.float32, it.keras_name) for it in plan.model.inputs]
    return keras.Model(model.input, outputs), specs if len(specs) == 1 else [specs]


@own_settings()
def export_onnx(model: Any, plan: Plan, path: Path) -> None:
    """tf2onnx makes some forty copies of each constant, so large weights are converted as inputs and put in after."""
    named, signature = with_named_outputs(model, plan)
    large = [it for it in model.weights if math.prod(it.shape) >= _LARGE_VALUES]

    # A parameter's name is taken in the graph, and no input's name starts with an underscore.
    def forward(_inputs: Any, *_weights: Any) -> Any:
        with keras.StatelessScope(list(zip(large, _weights, strict=True))):
            return named(_inputs, training=False)

    signature += [tf.TensorSpec(it.shape, it.dtype, f"_weights_{number}") for number, it in enumerate(large)]
    # Otherwise tf2onnx copies the whole graph before each of its passes, in case one fails.
    with environment(TF2ONNX_CATCH_ERRORS="false"), native_log_quiet(), warnings.catch_warnings(action="ignore"):
        converted, _ = tf2onnx.convert.from_function(tf.function(forward, autograph=False), signature, _OPSET)
    graph = converted.graph
    _spell_out_sigmoids(graph)
    # TensorFlow may have changed the names that they were given.
    names = [it.name for it in graph.input[len(plan.model.inputs) :]]
    del graph.input[len(plan.model.inputs) :]
    graph.initializer.extend(map(onnx.numpy_helper.from_array, (it.numpy() for it in large), names))
    path.write_bytes(converted.SerializeToString())
