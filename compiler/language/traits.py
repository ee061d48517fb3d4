"""The `x-` annotations of a catalogue entry, with their types."""

from typing import Literal

from msgspec import Struct

Task = Literal["classes", "yes_no", "numbers"]
Bound = int | float | None


class Traits(Struct, frozen=True, rename=lambda field: f"x-{field.replace('_', '-')}"):
    """Most belong to one kind of construct, and mean nothing for the others."""

    keras: str = ""
    """The name of its class or function in Keras, if it has one."""
    aliases: tuple[str, ...] = ()
    ordered: tuple[str, str] | None = None
    """Two arguments, of which the first must not be above the second."""

    # Activations
    range: tuple[Bound, Bound] = (None, None)

    # Initializers and regularizers
    constant: bool = False
    matrix: bool = False

    # Schedules
    length: str | None = None
    """The argument that holds its length in steps."""

    # Losses
    task: Task = "numbers"
    probabilities: bool = False
    indices: bool = False
    raw: bool = False
    non_negative: bool = False
    positive_output: bool = False

    # Metrics
    tasks: tuple[Task, ...] = ()
    best: Literal["min", "max"] = "min"

    # Encoders
    takes: Literal["any", "number", "category", "text", "date"] = "number"
    gives: Literal["number", "index", "sparse"] = "number"
