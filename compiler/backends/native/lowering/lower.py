"""Lowers a traced step: it walks TensorFlow's operations, and keeps each variable's latest value."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np

from ... import traces
from ..calling import SOURCE_WORDS
from ..primitives import Key, Node, NotLowered
from .formulas import FORMULAS
from .rules import RULES, Call
from .tensors import Space, Tensor, extent_of, kept_extent

Form = Literal["dense", "bytes", "sparse"]
Variables = dict[Key, Tensor]

_ASSIGNMENTS: dict[str, Callable[[Tensor, Call], Tensor]] = {
    "AssignVariableOp": lambda old, call: call[0],
    "AssignAddVariableOp": lambda old, call: old + call[0],
    "AssignSubVariableOp": lambda old, call: old - call[0],
    "ResourceScatterAdd": lambda old, call: old + call[1].spread(call[0], old.shape[0]),
    "ResourceScatterSub": lambda old, call: old - call[1].spread(call[0], old.shape[0]),
}


def lower(trace: traces.Trace, forms: Sequence[Form], space: Space) -> list[Node]:
    """The nodes that have an effect: those that emit the results, and then those that store the variables."""
    graph = space.graph
    given = [_argument(space, it, forms[it.number] if it.role == "input" else "dense") for it in trace.arguments]
    keys = [Key(it.role, it.number) for it in trace.arguments]
    before = {key: tensor for key, tensor in zip(keys, given, strict=True) if key.role == "variable"}
    after = dict(before)
    inputs = [key if key in before else tensor for key, tensor in zip(keys, given, strict=True)]
    results = Call(space, _walk(space, trace.graph, inputs, after), {}).tensors()
    emitted = [
        graph.node("emit", [_source(space, "result", number), graph.in_memory(it.node)], it.node.shape, "float32")
        for number, it in enumerate(results)
    ]
    changed = [
        [space.kept(it.node, it.node.shape) for it in (before[key], new)]
        for key, new in after.items()
        if new.node is not before[key].node
    ]
    return emitted + [graph.store(*pair) for pair in changed]


def _source(space: Space, role: str, number: int) -> Node:
    return space.graph.buffer(Key(role, number), (1, SOURCE_WORDS), "int64")


def _argument(space: Space, argument: traces.Argument, form: Form) -> Tensor:
    graph, (role, number, shape, dtype) = space.graph, argument
    if role in ("variable", "dial"):
        stored = graph.buffer(Key(role, number), kept_extent(shape, space.tables), dtype)
        return Tensor(space, space.kept(stored, extent_of(shape)), shape)
    extent, source = (shape[0], shape[1] if len(shape) > 1 else 1), _source(space, role, number)
    if form == "sparse":
        return Tensor(space, graph.node("densify", [source], extent, dtype), shape)
    rows_of_batch = graph.node("fetch", [source], extent, "uint8" if form == "bytes" else dtype)
    if form == "bytes":
        scale, offset = (graph.buffer(Key(it, number), (1, extent[1]), dtype) for it in ("scale", "offset"))
        scaled = graph.elementwise("multiply", [graph.elementwise("convert", [rows_of_batch], dtype), scale])
        rows_of_batch = graph.elementwise("add", [scaled, offset])
    return Tensor(space, rows_of_batch, extent).reshaped(shape)


def _walk(space: Space, graph: traces.Graph, inputs: list[Any], variables: Variables) -> list[Any]:
    """A value is a tensor, a constant array, or a variable's key."""
    values = dict(zip(graph.inputs, inputs, strict=True))

    def value_of(reference: traces.Reference) -> Any:
        return values[reference] if isinstance(reference, str) else reference

    for operation in graph.operations:
        results = _lowered(space, operation, list(map(value_of, operation.inputs)), variables)
        values.update(zip(operation.results, results if isinstance(results, list) else [results], strict=False))
    return list(map(value_of, graph.outputs))


def _lowered(space: Space, operation: traces.Operation, inputs: list[Any], variables: Variables) -> Any:
    kind, call = operation.type, Call(space, inputs, operation.attributes)
    if kind in FORMULAS:
        return FORMULAS[kind](*call.tensors())
    if kind in RULES:
        return RULES[kind](call)
    if kind == "ReadVariableOp":
        return variables[inputs[0]]
    if kind in _ASSIGNMENTS:
        variables[inputs[0]] = _ASSIGNMENTS[kind](variables[inputs[0]], Call(space, inputs[1:], {}))
        return []
    if "branches" in operation.attributes:
        return _conditional(call, variables)
    raise NotLowered(f"the operation {kind}")


def _conditional(call: Call, variables: Variables) -> list[Any]:
    """Both branches are computed, and the condition selects among their results."""
    if_true, if_false = call.attributes["branches"]
    space, condition, inputs = call.space, call[0].reshaped([]), call.inputs[1:]
    # Keras divides an embedding's gradient by way of `Where` only if the divisor has a 0, which epsilon rules out,
    # or a NaN, which the other branch passes on too.
    if any(operation.type == "Where" for operation in if_true.operations):
        return _walk(space, if_false, inputs, variables)

    def either(first: Any, second: Any) -> Any:
        if first is second or (not isinstance(first, Tensor) and np.array_equal(first, second)):
            return first
        first, second = Call(space, [first, second], {}).tensors()
        return first.where(condition, second)

    changed = dict(variables)
    results = zip(_walk(space, if_true, inputs, changed), _walk(space, if_false, inputs, variables), strict=True)
    variables.update({key: either(changed[key], value) for key, value in variables.items()})
    return [either(*pair) for pair in results]
