"""A checkpoint: all that the rest of a training depends on, in one file that is replaced atomically."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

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
    best_weights: list[Array] = field(default_factory=list)
    origin: str = ""
    """That of the run's manifest."""


def write_checkpoint(path: Path, state: TrainingState, variables: list[Array]) -> None:
    """`variables` are the weights, dropout's random state and the optimizer's."""
    plain = {**vars(state), "tallies": list(state.tallies), "best_weights": len(state.best_weights)}
    arrays = [*state.tallies.values(), *state.best_weights, *variables]
    with replacing(path) as partial, partial.open("wb") as file:
        np.savez(file, *arrays, state=np.frombuffer(json.dumps(plain).encode(), np.uint8))
        file.flush()
        os.fsync(file.fileno())


def read_checkpoint(path: Path, shapes: list[tuple[int, ...]], origin: str) -> tuple[TrainingState, list[Array]]:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            plain = json.loads(archive["state"].tobytes())
            arrays = (archive[f"arr_{number}"] for number in range(len(archive.files) - 1))
            tallies = dict(zip(plain["tallies"], arrays, strict=False))
            best_weights = [array for _, array in zip(range(plain["best_weights"]), arrays, strict=False)]
            state, variables = TrainingState(**plain | {"tallies": tallies, "best_weights": best_weights}), list(arrays)
    except (BadZipFile, EOFError, KeyError, NotImplementedError, OSError, RuntimeError, TypeError, ValueError) as error:
        raise damaged(path, error) from error
    if state.origin != origin:
        raise failure("bad-run", path, "this checkpoint is from another run")
    if [array.shape for array in variables] != shapes:
        raise failure("bad-run", path, "this checkpoint does not fit the run's plan")
    return state, variables
