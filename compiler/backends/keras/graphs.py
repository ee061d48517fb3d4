"""A TensorFlow graph as plain data, with its constants worked out."""

import inspect
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from ..traces import Graph, Operation, Reference
from .internals import branches_of, operation_definition
from .libraries import tf


def plain_graph(graph: Any) -> Graph:
    captured = [(outer, inner) for outer, inner in graph.captures if not tf.is_symbolic_tensor(outer)]
    constants: dict[str, Reference] = {inner.name: it.numpy() for it, inner in captured if it.dtype != tf.resource}
    operations = []
    for node in graph.get_operations():
        if node.type == "Const":
            constants[node.outputs[0].name] = np.asarray(tf.make_ndarray(node.get_attr("value")))
        elif node.inputs:
            inputs = [constants.get(it.name, it.name) for it in node.inputs]
            results = [it.name for it in node.outputs]
            if any(isinstance(it, str) for it in inputs):
                operations.append(Operation(node.type, inputs, _attributes(node), results))
            else:
                constants.update(zip(results, _computed(node, inputs), strict=False))
    outputs = [constants.get(it.name, it.name) for it in graph.outputs]
    return Graph([it.name for it in graph.inputs if it.name not in constants], operations, outputs)


def _attributes(node: Any) -> dict[str, Any]:
    if node.type in ("If", "StatelessIf"):
        return {"branches": list(map(plain_graph, branches_of(node)))}
    return {name: it.name if isinstance(it, tf.DType) else it for name, it in _stated(node).items()}


def _stated(node: Any) -> dict[str, Any]:
    return {name: node.get_attr(stored) for name, stored in _signature(node.type)[2].items()}


def _computed(node: Any, inputs: list[Reference]) -> list[Reference]:
    """Most are arithmetic on shapes. TensorFlow does it, so that none of it has to be lowered."""
    function, parameters, _ = _signature(node.type)
    rest = list(inputs)
    arguments: list[Any] = []
    for declared in node.op_def.input_arg:
        if declared.number_attr or declared.type_list_attr:
            count = node.get_attr(declared.number_attr) if declared.number_attr else len(rest)
            arguments.append([rest.pop(0) for _ in range(count)])
        else:
            arguments.append(rest.pop(0))
    given = tf.nest.map_structure(tf.constant, dict(zip(parameters, arguments, strict=True)))
    return [np.asarray(it) for it in tf.nest.flatten(function(**given, **_stated(node))) if it is not None]


@cache
def _signature(kind: str) -> tuple[Callable[..., Any], list[str], dict[str, str]]:
    """An operation's function, the names of its inputs, and the attributes that its inputs do not imply."""
    function = getattr(tf.raw_ops, kind)
    names = [name for name in inspect.signature(function).parameters if name != "name"]
    count = len(operation_definition(kind).input_arg)
    # Squeeze alone stores an attribute under another name than its function gives it.
    return function, names[:count], {name: "squeeze_dims" if kind == "Squeeze" else name for name in names[count:]}
