"""A checkpoint: all that the rest of a training depends on, in one file that is replaced atomically."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple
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


class Snapshot(NamedTuple):
    """Of one training. A bagged run has one for each member."""

    state: TrainingState
    variables: NamedArrays


def write_checkpoint(path: Path, snapshots: Sequence[Snapshot]) -> None:
    """Each state lists the names in each group of arrays, and the archive holds the arrays in that order."""
    states, arrays = [], []
    for state, variables in snapshots:
        groups = {"tallies": state.tallies, "best_weights": state.best_weights, "variables": variables}
        states.append(vars(state) | {group: list(named) for group, named in groups.items()})
        arrays += [array for named in groups.values() for array in named.values()]
    text = json.dumps(states if len(states) > 1 else states[0])
    with replacing(path) as partial, partial.open("wb") as file:
        np.savez(file, *arrays, state=np.frombuffer(text.encode(), np.uint8))
        file.flush()
        os.fsync(file.fileno())


def read_checkpoint(path: Path, engines: Sequence[Engine[Any]], origin: str) -> list[Snapshot]:
    """A snapshot for each of the engines, which are alike, if the checkpoint is of this run and fits them."""
    weights, expected = _shapes(engines[0].weights()), _shapes(engines[0].variables())
    snapshots = []
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            states = json.loads(archive["state"].tobytes())
            arrays = (archive[f"arr_{number}"] for number in range(len(archive.files) - 1))
            for plain in states if isinstance(states, list) else [states]:
                if "variables" not in plain:
                    # Format version 1 has no names: it keeps its arrays in Keras's order, as the engine does.
                    plain |= {"best_weights": list(weights)[: plain["best_weights"]], "variables": list(expected)}
                for group in ("tallies", "best_weights", "variables"):
                    plain[group] = dict(zip(plain[group], arrays, strict=False))
                variables = plain.pop("variables")
                snapshots.append(Snapshot(TrainingState(**plain), variables))
            unnamed = list(arrays)
    except (BadZipFile, EOFError, KeyError, NotImplementedError, OSError, RuntimeError, TypeError, ValueError) as error:
        raise damaged(path, error) from error
    if any(state.origin != origin for state, _ in snapshots):
        raise failure("bad-run", path, "this checkpoint is from another run")
    fits = [_shapes(it.variables) == expected and _shapes(it.state.best_weights) in ({}, weights) for it in snapshots]
    if unnamed or fits != [True] * len(engines):
        raise failure("bad-run", path, "this checkpoint does not fit the run's plan")
    return snapshots


def _shapes(arrays: NamedArrays) -> dict[str, tuple[int, ...]]:
    return {name: array.shape for name, array in arrays.items()}
