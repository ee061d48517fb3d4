"""Values in generated code. Arithmetic on them writes LLVM instructions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from llvmlite import ir

from ..arithmetic import COMPARISONS, Arithmetic

POINTER = ir.PointerType()
_ELEMENTS = {"float32": ir.FloatType(), "float64": ir.DoubleType(), "bool": ir.IntType(1), "uint8": ir.IntType(8)}
_ELEMENTS |= {"int32": ir.IntType(32), "int64": ir.IntType(64)}
_OF_FLOATS = {"add": "fadd", "subtract": "fsub", "multiply": "fmul", "divide": "fdiv", "negate": "fneg"}
_OF_WHOLE_NUMBERS = {"add": "add", "subtract": "sub", "multiply": "mul", "divide": "sdiv", "remainder": "srem"}
_OF_WHOLE_NUMBERS |= {"negate": "neg", "and": "and_", "or": "or_", "xor": "xor", "left": "shl", "right": "lshr"}
_RELATIONS = {"less": "<", "at_most": "<=", "equal": "==", "unequal": "!="}
_INTRINSICS = {"absolute": "fabs", "power": "pow"}


def type_of(dtype: str, lanes: int = 0) -> Any:
    return ir.VectorType(_ELEMENTS[dtype], lanes) if lanes else _ELEMENTS[dtype]


def call(builder: Any, name: str, result: Any, arguments: Sequence[Any]) -> Any:
    """Calls one of LLVM's intrinsic functions."""
    kind = ir.FunctionType(result, [it.type for it in arguments])
    return builder.call(builder.module.globals.get(name) or ir.Function(builder.module, kind, name), arguments)


def constant(builder: Any, value: float, dtype: str, lanes: int = 0) -> "Value":
    element = ir.Constant(type_of(dtype), float(value) if dtype.startswith("float") else int(value))
    raw = ir.Constant(type_of(dtype, lanes), [element] * lanes) if lanes else element
    return Value(builder, raw, dtype, lanes)


@dataclass(frozen=True, eq=False)
class Value(Arithmetic):
    """A vector, or with no lanes a scalar."""

    builder: Any
    raw: Any
    dtype: str
    lanes: int

    @property
    def is_float(self) -> bool:
        return self.dtype.startswith("float")

    @property
    def suffix(self) -> str:
        """How an intrinsic's name spells this type."""
        element = f"{'f' if self.is_float else 'i'}{8 * np.dtype(self.dtype).itemsize}"
        return f"v{self.lanes}{element}" if self.lanes else element

    def of(self, raw: Any, dtype: str = "") -> Self:
        return type(self)(self.builder, raw, dtype or self.dtype, getattr(raw.type, "count", 0))

    def number(self, value: float) -> Self:
        return self.of(constant(self.builder, value, self.dtype, self.lanes).raw)

    def apply(self, primitive: str, *operands: Self) -> Self:
        """What has no instruction becomes an intrinsic, which for `exp` and its like calls the C library."""
        builder, raws = self.builder, [self.raw, *(it.raw for it in operands)]
        if primitive == "select":
            return self.of(builder.select(raws[2], *raws[:2]))
        if primitive in COMPARISONS:
            of_floats = builder.fcmp_unordered if primitive == "unequal" else builder.fcmp_ordered
            return self.of((of_floats if self.is_float else builder.icmp_signed)(_RELATIONS[primitive], *raws), "bool")
        if not self.is_float:
            return self.of(getattr(builder, _OF_WHOLE_NUMBERS[primitive])(*raws))
        if primitive in _OF_FLOATS:
            # A product and a sum may be rounded as one. Nothing else may be rearranged.
            return self.of(getattr(builder, _OF_FLOATS[primitive])(*raws, flags=["contract"]))
        return self.of(
            call(builder, f"llvm.{_INTRINSICS.get(primitive, primitive)}.{self.suffix}", self.raw.type, raws)
        )

    def __lshift__(self, bits: int) -> Self:
        return self.apply("left", self.number(bits))

    def __rshift__(self, bits: int) -> Self:
        """Zeros come in from the left."""
        return self.apply("right", self.number(bits))

    def converted(self, dtype: str) -> Self:
        """A float that no whole number can hold, or NaN, becomes the most negative one."""
        builder, wanted, raw = self.builder, type_of(dtype, self.lanes), self.raw
        widens = self.dtype == "bool" or np.dtype(dtype).itemsize > np.dtype(self.dtype).itemsize
        unsigned = self.dtype in ("bool", "uint8")
        if dtype == self.dtype:
            return self
        if dtype == "bool":
            return self.apply("unequal", self.number(0))
        if dtype.startswith("float") and self.is_float:
            convert = builder.fpext if widens else builder.fptrunc
        elif dtype.startswith("float"):
            convert = builder.uitofp if unsigned else builder.sitofp
        elif self.is_float:
            least = float(np.iinfo(dtype).min)
            convert, raw = builder.fptosi, self.where(self.apply("absolute") < -least, least).raw
        else:
            convert = (builder.zext if unsigned else builder.sext) if widens else builder.trunc
        return self.of(convert(raw, wanted), dtype)

    def bits_as(self, dtype: str) -> Self:
        return self.of(self.builder.bitcast(self.raw, type_of(dtype, self.lanes)), dtype)

    def splat(self, lanes: int) -> Self:
        """Of a scalar."""
        empty = ir.Constant(type_of(self.dtype, lanes), ir.Undefined)
        return self.of(self.builder.insert_element(empty, self.raw, ir.IntType(32)(0))).shuffled([0] * lanes)

    def shuffled(self, places: Sequence[int], other: Self | None = None) -> Self:
        """The lanes at those places, counting on into the other vector."""
        mask = ir.Constant(type_of("int32", len(places)), list(places))
        return self.of(self.builder.shuffle_vector(self.raw, (other or self).raw, mask))

    def folded(self, join: Callable[[Self, Self], Self]) -> Self:
        """The scalar that joining all of its lanes gives."""
        half = self.lanes // 2
        if not half:
            return self.first_lane()
        return join(self.shuffled(range(half)), self.shuffled(range(half, 2 * half))).folded(join)

    def first_lane(self) -> Self:
        return self.of(self.builder.extract_element(self.raw, ir.IntType(32)(0)))
