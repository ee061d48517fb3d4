"""Loads a named set, and TensorFlow with it, only when a plan names one."""

from typing import TYPE_CHECKING

from ..plan import Reading

if TYPE_CHECKING:
    from ..data.table import SourceTables


def load_named_set(name: str, reading: Reading) -> "SourceTables":
    from ..backends.keras import named_sets

    return named_sets.load_named_set(name, reading)
