"""What every routine starts with: its arguments, and its element-wise steps."""

from typing import Any

from ..calling import LEFT, OPERANDS, TOP
from ..schedule.routines import Routine, Step
from ..target import Target
from .code import Code, Index, Matrix
from .functions import FROM_THE_C_LIBRARY, FUNCTIONS
from .values import Value

_CHAINS_AT_ONCE = 4


class Frame(Code):
    def __init__(self, module: Any, name: str, routine: Routine, target: Target) -> None:
        super().__init__(module, name, 3)
        record, self.step, fault = self.parameters
        arguments, self._fault = self.memory(record), self.memory(fault)
        self.routine, self.target, self.lanes = routine, target, routine.lanes
        self.rows, self.width = routine.shape
        self.has_functions = any(step.op in FUNCTIONS for step in routine.steps)
        self.top, self.left = arguments[TOP], arguments[LEFT]
        self.operands = [
            self.memory(arguments[OPERANDS + position], it.dtype, it.shape, it.stride)
            for position, it in enumerate(routine.operands)
        ]
        self._scalars: dict[Step, Value] = {
            step: self.operands[step.detail].load()
            for step in routine.steps
            if step.op == "load" and self.operands[step.detail].shape == (1, 1)
        }

    def checked(self, index: Value, limit: Index) -> Value:
        """Every index that comes from memory passes through here. A bad one is reported, and replaced by 0."""
        index = index.converted("int64")
        outside = index.of(self.builder.icmp_unsigned(">=", index.raw, self.index(limit).raw), "bool")
        with self.when(outside, likely=False):
            self._fault.store(self.index(1))
        return index.unless(outside, 0)

    def streamed(self) -> list[Matrix]:
        """The operands that the steps read a new vector of at each place."""
        loaded = [self.operands[step.detail] for step in self.routine.steps if step.op == "load"]
        return [it for it in loaded if it.shape == self.routine.shape]

    def lanes_at_once(self, vectors: int) -> int:
        """A function is a long chain in which each instruction waits for the last, so several vectors go together."""
        most = _CHAINS_AT_ONCE if self.has_functions else 1
        return self.lanes * max(count for count in range(1, most + 1) if vectors % count == 0)

    def compute(self, row: Index, column: Index, lanes: int, head: Value | None = None) -> Value:
        """Writes the steps for the vector at that place, and gives the last one's value."""
        values: list[Value] = []
        for step in self.routine.steps:
            inputs = [values[position] for position in step.inputs]
            values.append(head if head and step.op == "head" else self._value(step, inputs, (row, column), lanes))
        return values[-1]

    def _value(self, step: Step, inputs: list[Value], place: tuple[Index, Index], lanes: int) -> Value:
        match step.op:
            case "constant":
                return self.constant(_number(step.detail), step.dtype, lanes)
            case "load" if step in self._scalars:
                return self._scalars[step].splat(lanes)
            case "load":
                return _load(self.operands[step.detail], *place, lanes)
            case "write":
                self.operands[step.detail].at(*place).store(inputs[0])
                return inputs[0]
            case "copy" | "convert":
                return inputs[0].converted(step.dtype)
            case name if name in FUNCTIONS and not (lanes == 1 and name in FROM_THE_C_LIBRARY):
                return FUNCTIONS[name](*inputs)
        return inputs[0].apply(step.op, *inputs[1:])


def _load(operand: Matrix, row: Index, column: Index, lanes: int) -> Value:
    rows, columns = operand.shape
    return (
        operand.at(row).load().splat(lanes) if columns == 1 else operand.at(row if rows > 1 else 0, column).load(lanes)
    )


def _number(text: str) -> float:
    return text == "True" if text in ("True", "False") else int(text) if text.lstrip("-").isdigit() else float(text)
