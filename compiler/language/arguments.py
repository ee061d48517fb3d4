"""Typed access to a construct's arguments, once the catalogue has checked them."""

from typing import Self, TypeVar, cast

T = TypeVar("T")


class Arguments:
    """Each accessor names the type that the catalogue gives the argument. Naming another is a bug, and raises."""

    __slots__ = ()

    def __getitem__(self, argument: str) -> object:
        raise NotImplementedError

    def integer(self, argument: str) -> int:
        return self.required(argument, int)

    def number(self, argument: str) -> float:
        return self.required(argument, float)

    def text(self, argument: str) -> str:
        return self.required(argument, str)

    def nested(self, argument: str) -> Self:
        """An argument that is itself a construct, such as a layer's initializer."""
        return self.required(argument, type(self))

    def required(self, argument: str, expected: type[T]) -> T:
        return _checked(argument, self[argument], expected)

    def optional(self, argument: str, expected: type[T]) -> T | None:
        return None if self[argument] is None else self.required(argument, expected)

    def listed(self, argument: str, expected: type[T]) -> list[T]:
        """`none` gives an empty list."""
        return [_checked(argument, item, expected) for item in self.optional(argument, list) or ()]


def _checked(argument: str, value: object, expected: type[T]) -> T:
    """As in type annotations, an int serves as a float. It stays an int, so that plans keep their spelling."""
    if not isinstance(value, (int, float) if expected is float else expected):
        raise TypeError(f"`{argument}` was read as {expected.__name__}, but it is {value!r}")
    return cast(T, value)
