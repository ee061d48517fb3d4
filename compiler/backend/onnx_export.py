"""Keras's own ONNX export, with the operations that it lacks."""

import logging
import warnings
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from tf2onnx.handler import tf_op

from ..plan import Plan
from .startup import native_log_dropped

_OPSET = 17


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


def with_named_outputs(model: Any, plan: Plan) -> tuple[Any, list[Any]]:
    """An export keeps the names of a dict of outputs, but not those of a list. Also the inputs' signature."""
    outputs = {output.keras_name: tensor for output, tensor in zip(plan.model.outputs, model.outputs, strict=True)}
    specs = [tf.TensorSpec((None, it.width), tf.float32, it.keras_name) for it in plan.model.inputs]
    return keras.Model(model.input, outputs), specs if len(specs) == 1 else [specs]


def export_onnx(model: Any, plan: Plan, path: Path) -> None:
    named, signature = with_named_outputs(model, plan)
    logging.getLogger("tf2onnx").setLevel(logging.CRITICAL)
    with native_log_dropped(), warnings.catch_warnings(action="ignore"):
        named.export(str(path), format="onnx", verbose=False, input_signature=signature, opset_version=_OPSET)
