"""An ONNX graph under construction, and its tensors, which take Python's arithmetic."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from onnx import helper

from ...data.matrices import Array

OPSET = 17
_ROWS = "rows"

Attribute = int | float | list[int]


def element_type(dtype: DTypeLike) -> int:
    return int(helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))


class Graph:
    """It grows inside its model, since `make_graph` and `make_model` would each copy every weight."""

    def __init__(self, name: str) -> None:
        opsets = [helper.make_opsetid("", OPSET)]
        self.model = helper.make_model(
            helper.make_graph([], name, [], []),
            producer_name="mlpspec",
            opset_imports=opsets,
            ir_version=helper.find_min_ir_version_for(opsets),
        )
        self._graph = self.model.graph
        self.scope = ""
        """Starts the names of the next nodes and constants, so that a reader can tell which layer they belong to."""

    def input(self, name: str, width: int) -> "Tensor":
        self._graph.input.append(helper.make_tensor_value_info(name, element_type(np.float32), [_ROWS, width]))
        return Tensor(self, name, np.float32)

    def output(self, name: str, width: int, tensor: "Tensor") -> None:
        self._graph.node.append(helper.make_node("Identity", [tensor.name], [name]))
        self._graph.output.append(helper.make_tensor_value_info(name, element_type(tensor.dtype), [_ROWS, width]))

    def constant(self, values: ArrayLike, dtype: DTypeLike) -> "Tensor":
        array = np.asarray(values, np.dtype(dtype).newbyteorder("<"))
        name = f"{self.scope}/constant_{len(self._graph.initializer)}"
        self._graph.initializer.add(
            name=name, data_type=element_type(dtype), dims=array.shape, raw_data=array.tobytes()
        )
        return Tensor(self, name, dtype)

    def node(self, operator: str, inputs: list["Tensor"], results: int, attributes: dict[str, Attribute]) -> list[str]:
        """The names of its results. They have a slash, which no input's or output's name has."""
        name = f"{self.scope}/{operator}_{len(self._graph.node)}"
        names = [f"{name}:{position}" for position in range(results)]
        self._graph.node.append(helper.make_node(operator, [it.name for it in inputs], names, name, **attributes))
        return names


@dataclass(frozen=True)
class Tensor:
    graph: Graph
    name: str
    dtype: DTypeLike
    """The type that plain numbers take beside it."""

    def apply(self, operator: str, *others: "Operand", **attributes: Attribute) -> "Tensor":
        """An operator with this as its first input."""
        (name,) = self.graph.node(operator, [self, *map(self._as_tensor, others)], 1, attributes)
        return Tensor(self.graph, name, self.dtype)

    def apply_for_two(self, operator: str, *others: "Tensor", **attributes: Attribute) -> list["Tensor"]:
        names = self.graph.node(operator, [self, *others], 2, attributes)
        return [Tensor(self.graph, name, self.dtype) for name in names]

    def cast(self, dtype: DTypeLike) -> "Tensor":
        return Tensor(self.graph, self.apply("Cast", to=element_type(dtype)).name, dtype)

    def where_above(self, threshold: float, above: "Operand", otherwise: "Operand") -> "Tensor":
        return self.apply("Greater", threshold).apply("Where", self._as_tensor(above), self._as_tensor(otherwise))

    def _as_tensor(self, operand: "Operand") -> "Tensor":
        return operand if isinstance(operand, Tensor) else self.graph.constant(operand, self.dtype)

    def __neg__(self) -> "Tensor":
        return self.apply("Neg")

    def __add__(self, other: "Operand") -> "Tensor":
        return self.apply("Add", other)

    def __sub__(self, other: "Operand") -> "Tensor":
        return self.apply("Sub", other)

    def __mul__(self, other: "Operand") -> "Tensor":
        return self.apply("Mul", other)

    def __truediv__(self, other: "Operand") -> "Tensor":
        return self.apply("Div", other)


Operand = Tensor | Array | list[float] | float
