"""Python's operators for the element-wise primitives, so that a formula reads the same at every stage."""

from abc import ABC, abstractmethod
from typing import Self

COMPARISONS = frozenset({"less", "at_most", "equal", "unequal"})
ELEMENTWISE = COMPARISONS | {
    *("add", "subtract", "multiply", "divide", "remainder", "negate", "absolute", "floor", "sqrt"),
    *("and", "or", "xor", "select", "convert", "copy"),
    *("exp", "expm1", "log", "log1p", "tanh", "erfc", "sin", "cos", "power"),
}
"""`divide` and `remainder` take whole numbers only with a positive constant divisor, and round towards zero."""


class Arithmetic(ABC):
    """A plain number takes the type of the value that it meets."""

    @abstractmethod
    def apply(self, primitive: str, *operands: Self) -> Self:
        """The primitive of this value and the others."""

    @abstractmethod
    def number(self, value: float) -> Self:
        """A constant of this value's type."""

    def _like(self, other: Self | float) -> Self:
        return self.number(other) if isinstance(other, int | float) else other

    def __add__(self, other: Self | float) -> Self:
        return self.apply("add", self._like(other))

    def __sub__(self, other: Self | float) -> Self:
        return self.apply("subtract", self._like(other))

    def __rsub__(self, other: float) -> Self:
        return self.number(other) - self

    def __mul__(self, other: Self | float) -> Self:
        return self.apply("multiply", self._like(other))

    def __truediv__(self, other: Self | float) -> Self:
        return self.apply("divide", self._like(other))

    def __rtruediv__(self, other: float) -> Self:
        return self.number(other) / self

    def __neg__(self) -> Self:
        return self.apply("negate")

    def __abs__(self) -> Self:
        return self.apply("absolute")

    def __lt__(self, other: Self | float) -> Self:
        return self.apply("less", self._like(other))

    def __le__(self, other: Self | float) -> Self:
        return self.apply("at_most", self._like(other))

    def __gt__(self, other: Self | float) -> Self:
        return self._like(other) < self

    def __ge__(self, other: Self | float) -> Self:
        return self._like(other) <= self

    def __and__(self, other: Self | int) -> Self:
        return self.apply("and", self._like(other))

    def __or__(self, other: Self | int) -> Self:
        return self.apply("or", self._like(other))

    def __xor__(self, other: Self | int) -> Self:
        return self.apply("xor", self._like(other))

    def equals(self, other: Self | float) -> Self:
        return self.apply("equal", self._like(other))

    def is_nan(self) -> Self:
        return self.apply("unequal", self)

    def where(self, condition: Self, otherwise: Self | float) -> Self:
        return self.apply("select", self._like(otherwise), condition)

    def unless(self, condition: Self, instead: Self | float) -> Self:
        return self._like(instead).where(condition, self)

    def maximum(self, other: Self | float) -> Self:
        """A NaN on either side stays, so that divergence shows."""
        other = self._like(other)
        return self.unless(self < other, other).unless(other.is_nan(), other)

    def minimum(self, other: Self | float) -> Self:
        other = self._like(other)
        return self.unless(self > other, other).unless(other.is_nan(), other)
