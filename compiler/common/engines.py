"""The names of the engines, which the commands, the run folder and the back ends share."""

from typing import Literal, get_args

EngineName = Literal["native", "tensorflow"]


def refuse_unknown_engine(name: object) -> None:
    """None leaves the choice to mlpspec."""
    if name is not None and name not in get_args(EngineName):
        raise ValueError(f"engine must be {', '.join(map(repr, get_args(EngineName)))} or None, not {name!r}")
