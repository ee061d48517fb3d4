"""Where a plan's rows come from. A plan stores that as one string."""

from dataclasses import dataclass

IN_MEMORY = "<data>"
"""The stored form of `InMemory`, and its name in messages."""
NAMED_SETS = ("mnist", "fashion_mnist", "imdb")


@dataclass(frozen=True)
class Files:
    path: str
    """Of a file, a folder or a pattern."""


@dataclass(frozen=True)
class NamedSet:
    name: str


@dataclass(frozen=True)
class InMemory:
    """A table that a Python program hands over."""


Origin = Files | NamedSet | InMemory


def origin_of(source: str) -> Origin:
    if source == IN_MEMORY:
        return InMemory()
    return NamedSet(source) if source in NAMED_SETS else Files(source)
