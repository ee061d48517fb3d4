"""All that training knows of a back end."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, TypeVar

from ..data.matrices import Array, Examples
from ..data.targets import TargetScale
from ..plan import Plan
from . import Obstacle

NamedArrays = Mapping[str, Array]
Scales = Mapping[str, TargetScale]


class PackedRows(Protocol):
    """Rows in the form that one engine runs on. Only that engine looks further inside."""

    @property
    def truths(self) -> list[Array]:
        """For each output, the rows' targets in the user's units."""

    @property
    def nbytes(self) -> int:
        """The memory that the engine's form of the rows takes."""


@dataclass(frozen=True)
class Outcome:
    loss_sums: Array
    """The total loss, then each output's if there are several, summed over the rows."""
    predictions: list[Array]
    """For each output, in the user's units."""


Packed = TypeVar("Packed", bound=PackedRows)


class Engine(Protocol[Packed]):
    """A plan's model and optimizer. Packing touches neither, so another thread may pack while the engine trains."""

    plan: Plan
    scales: Scales

    @property
    def training_rows(self) -> int:
        """The most rows to pack for training at once: a whole number of batches."""

    @property
    def scoring_rows(self) -> int:
        """The most rows to pack for scoring at once."""

    def pack_for_training(self, examples: Examples, rows: Array) -> Sequence[Packed]:
        """Training on each of these in turn takes a step for each batch of those rows."""

    def pack_for_scoring(self, examples: Examples, rows: Array) -> Packed:
        """With no class weights. The result can be evaluated any number of times."""

    def train(self, packed: Packed, /) -> Outcome:
        """Each row is scored by the weights that its step began with."""

    def evaluate(self, packed: Packed, /) -> Outcome:
        """With dropout off."""

    def weights(self) -> NamedArrays:
        """Copies, in Keras's order. Each is named for its Keras layer and itself, as in `member1__dense/kernel`."""

    def variables(self) -> NamedArrays:
        """Copies of all that further training depends on, in Keras's order.

        These are the weights, each random layer's `LAYER/seed_generator_state`, and each `optimizer.NAME`.
        """

    def assign(self, values: NamedArrays) -> None:
        """Sets the weights or other variables that have these names."""

    def learning_rates(self, steps: Array) -> list[float]:
        """The optimizer's rate at each of those steps."""

    def finish(self) -> None:
        """Applies the weights' moving average if the optimizer keeps one, as `model.fit` does at its end."""

    def save(self, path: Path) -> None:
        """Writes the plain Keras model, with its optimizer."""

    def penalty(self) -> float:
        """The weight regularizers' part of the loss."""


class Backend(Protocol):
    """A maker of engines. It imports its libraries only to load them or to make an engine."""

    def load(self) -> None:
        """Imports the libraries, which may take seconds. Call it in the main thread."""

    def obstacle(self, plan: Plan) -> Obstacle | None:
        """The first thing in the plan that it cannot train."""

    def describe(self, plan: Plan, cores: int) -> list[str]:
        """How it would run the plan, in phrases for the summary. There are none until the rows are known."""

    def engine(self, plan: Plan, scales: Scales, cores: int) -> Engine[Any]:
        """With the plan's first weights. Several threads may each make an engine and use it."""
