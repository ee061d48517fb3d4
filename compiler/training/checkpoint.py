"""A checkpoint: all that the rest of a training depends on, in one file that is replaced atomically."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from ..backends.engine import Engine, NamedArrays
from ..common.diagnostics import failure
from ..common.files import replacing
from ..data.matrices import Array
from ..runs.folder import damaged


@dataclass
class TrainingState:
    """The batch order needs no state: it follows from the seed and the epoch."""

    history: list[dict[str, float]] = field(default_factory=list)
    rows_done: int = 0
    """Of the epoch under way, as are `tallies` and `seconds`."""
    tallies: dict[str, Array] = field(default_factory=dict)
    seconds: float = 0
    best_epoch: int | None = None
    """The patience count is the number of epochs since."""
    best_weights: NamedArrays = field(default_factory=dict)
    origin: str = ""
    """That of the run's manifest."""


def write_checkpoint(path: Path, state: TrainingState, variables: NamedArrays) -> None:
    """The state lists the names in each group of arrays, and the archive holds the arrays in that order."""
    groups = {"tallies": state.tallies, "best_weights": state.best_weights, "variables": variables}
    plain = vars(state) | {group: list(named) for group, named in groups.items()}
    arrays = [array for named in groups.values() for array in named.values()]
    with replacing(path) as partial, partial.open("wb") as file:
        np.savez(file, *arrays, state=np.frombuffer(json.dumps(plain).encode(), np.uint8))
        file.flush()
        os.fsync(file.fileno())


def read_checkpoint(path: Path, engine: Engine[Any], origin: str) -> tuple[TrainingState, NamedArrays]:
    """The state and the variables, if they are of this run and fit this engine."""
    weights, expected = _shapes(engine.weights()), _shapes(engine.variables())
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            plain = json.loads(archive["state"].tobytes())
            if "variables" not in plain:
                # Format version 1 has no names: it keeps its arrays in Keras's order, as the engine does.
                plain |= {"best_weights": list(weights)[: plain["best_weights"]], "variables": list(expected)}
            arrays = (archive[f"arr_{number}"] for number in range(len(archive.files) - 1))
            for group in ("tallies", "best_weights", "variables"):
                plain[group] = dict(zip(plain[group], arrays, strict=False))
            variables, unnamed = plain.pop("variables"), list(arrays)
            state = TrainingState(**plain)
    except (BadZipFile, EOFError, KeyError, NotImplementedError, OSError, RuntimeError, TypeError, ValueError) as error:
        raise damaged(path, error) from error
    if state.origin != origin:
        raise failure("bad-run", path, "this checkpoint is from another run")
    if unnamed or _shapes(variables) != expected or _shapes(state.best_weights) not in ({}, weights):
        raise failure("bad-run", path, "this checkpoint does not fit the run's plan")
    return state, variables


def _shapes(arrays: NamedArrays) -> dict[str, tuple[int, ...]]:
    return {name: array.shape for name, array in arrays.items()}
