"""One generated function: its loops, its local variables and its access to memory."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from llvmlite import ir

from ..primitives import Extent
from .values import POINTER, Value, call, constant, type_of

Index = int | Value
_WORD = ir.IntType(64)


class Code:
    """All of its parameters and its result are 64-bit words."""

    def __init__(self, module: Any, name: str, parameters: int) -> None:
        self.function = ir.Function(module, ir.FunctionType(_WORD, [_WORD] * parameters), name)
        self._entry = ir.IRBuilder(self.function.append_basic_block())
        self.builder = ir.IRBuilder(self.function.append_basic_block())
        self._entry.position_before(self._entry.branch(self.builder.block))
        self.parameters = [Value(self.builder, it, "int64", 0) for it in self.function.args]

    def constant(self, value: float, dtype: str, lanes: int = 0) -> Value:
        return constant(self.builder, value, dtype, lanes)

    def index(self, value: Index) -> Value:
        return self.constant(value, "int64") if isinstance(value, int) else value

    def vector(self, values: Sequence[int], dtype: str) -> Value:
        return Value(self.builder, ir.Constant(type_of(dtype, len(values)), list(values)), dtype, len(values))

    def local(self, first: Value) -> "Local":
        """LLVM keeps it in a register."""
        local = Local(self._entry.alloca(first.raw.type), first)
        local.set(first)
        return local

    def scratch(self, shape: Extent, dtype: str = "float32") -> "Matrix":
        memory = self._entry.alloca(type_of(dtype), shape[0] * shape[1])
        memory.align, memory.type = 64, POINTER
        return Matrix(self, memory, dtype, shape, shape[1])

    def memory(self, address: Value, dtype: str = "int64", shape: Extent = (1, 1), stride: int = 1) -> "Matrix":
        return Matrix(self, self.builder.inttoptr(address.raw, POINTER), dtype, shape, stride)

    @contextmanager
    def loop(self, start: Index, stop: Index, step: int = 1) -> Iterator[Value]:
        known = isinstance(start, int) and isinstance(stop, int)
        if known and len(range(start, stop, step)) == 1:  # type: ignore[arg-type]
            yield self.index(start)
            return
        counter, stop = self.local(self.index(start)), self.index(stop)
        body, after = self.function.append_basic_block(), self.function.append_basic_block()
        self.builder.cbranch((counter.get() < stop).raw, body, after)
        self.builder.position_at_end(body)
        yield (position := counter.get())
        counter.set(following := position + step)
        self.builder.cbranch((following < stop).raw, body, after)
        self.builder.position_at_end(after)

    @contextmanager
    def when(self, condition: Value, likely: bool | None = None) -> Iterator[None]:
        with self.builder.if_then(condition.raw, likely):
            yield

    def columns(self, width: int, lanes: int, exact: bool = False) -> Iterator[tuple[Value, int]]:
        """Writes a loop over a row's vectors. Each comes with how many lanes count, and only `exact` leaves any out."""
        whole = width - width % lanes if exact else width
        if whole:
            with self.loop(0, whole, lanes) as column:
                yield column, lanes
        if whole < width:
            yield self.index(whole), width - whole

    def first_lanes(self, count: int, lanes: int) -> Value:
        return self.vector([int(lane < count) for lane in range(lanes)], "bool")

    def finish(self, result: Index = 0) -> None:
        self.builder.ret(self.index(result).raw)


@dataclass(frozen=True)
class Local:
    _memory: Any
    _like: Value

    def get(self) -> Value:
        return self._like.of(self._like.builder.load(self._memory, typ=self._like.raw.type))

    def set(self, value: Value) -> None:
        self._like.builder.store(value.raw, self._memory)


@dataclass(frozen=True)
class Matrix:
    """Memory, from some place in it. Truth values lie there as bytes."""

    code: Code
    pointer: Any
    dtype: str
    shape: Extent
    stride: int

    @property
    def _stored(self) -> str:
        return "uint8" if self.dtype == "bool" else self.dtype

    def at(self, row: Index, column: Index = 0) -> "Matrix":
        offset = row * self.stride
        offset = offset + column if isinstance(column, int) else column + offset
        if isinstance(offset, int) and not offset:
            return self
        element = type_of(self._stored)
        moved = self.code.builder.gep(self.pointer, [self.code.index(offset).raw], source_etype=element)
        return replace(self, pointer=moved)

    def __getitem__(self, column: Index) -> Value:
        return self.at(0, column).load()

    def load(self, lanes: int = 0, count: int = 0) -> Value:
        """With a `count`, it touches no memory beyond so many values."""
        builder, zero = self.code.builder, self.code.constant(0, self._stored, lanes)
        if 0 < count < lanes:
            arguments = [self.pointer, self.code.first_lanes(count, lanes).raw, zero.raw]
            raw = call(builder, f"llvm.masked.load.{zero.suffix}.p0", zero.raw.type, arguments)
        else:
            raw = builder.load(self.pointer, typ=zero.raw.type, align=np.dtype(self._stored).itemsize)
        return zero.of(raw).converted(self.dtype)

    def store(self, value: Value, count: int = 0) -> None:
        value = value.converted(self._stored)
        if 0 < count < value.lanes:
            arguments = [value.raw, self.pointer, self.code.first_lanes(count, value.lanes).raw]
            call(self.code.builder, f"llvm.masked.store.{value.suffix}.p0", ir.VoidType(), arguments)
        else:
            self.code.builder.store(value.raw, self.pointer, align=np.dtype(self._stored).itemsize)

    def prefetch(self, level: int) -> None:
        """Into that level of the cache. Any address is harmless."""
        options = [ir.IntType(32)(it) for it in (0, 4 - level, 1)]
        call(self.code.builder, "llvm.prefetch.p0", ir.VoidType(), [self.pointer, *options])
