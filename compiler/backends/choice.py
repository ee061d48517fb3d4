"""Which engine trains a plan, and why."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..common.diagnostics import failure
from ..common.engines import EngineName, refuse_unknown_engine
from ..plan import Construct, Plan
from . import find_backend
from .keras.gpus import sees_gpu

if TYPE_CHECKING:
    from .engine import Backend


@dataclass(frozen=True)
class Choice:
    name: EngineName
    reason: str

    @property
    def backend(self) -> "Backend":
        return find_backend(self.name)


def choose_engine(plan: Plan, wanted: EngineName | None) -> Choice:
    """It loads no library, unless the machine shows a sign of a GPU."""
    if wanted is not None:
        refuse_unfit_engine(plan, wanted)
        return Choice(wanted, "it was asked for")
    if obstacle := find_backend("native").obstacle(plan):
        return Choice("tensorflow", obstacle)
    if sees_gpu():
        return Choice("tensorflow", "TensorFlow sees a GPU")
    return Choice("native", "there is no GPU")


def load_engine(plan: Plan, wanted: EngineName | None) -> Choice:
    """Chooses for a run, and loads the back end. Call it in the main thread."""
    # Every engine takes its first weights from Keras. Once loaded, TensorFlow is asked about a GPU whatever the signs.
    find_backend("tensorflow").load()
    choice = choose_engine(plan, wanted)
    choice.backend.load()
    return choice


def refuse_unfit_engine(plan: Plan, wanted: EngineName | None) -> None:
    refuse_unknown_engine(wanted)
    if wanted is not None and (obstacle := find_backend(wanted).obstacle(plan)):
        message = f"the {wanted} engine cannot train this spec: {obstacle}"
        hint = "pass --engine tensorflow, which trains every spec"
        raise failure("unfit-engine", plan.spec.file, message, hint, line=_line_of(obstacle, plan))


def _line_of(obstacle: str, plan: Plan) -> int:
    """That of the first layer, or of the optimizer, which uses what the obstacle quotes. Otherwise 0."""
    uses = [(layer.layer, layer.line) for layer in plan.model.layers]
    uses.append((plan.train.optimizer, plan.spec.lines.get("train.optimizer", 0)))
    quoted = set(obstacle.split("`")[1::2])
    return next((line for construct, line in uses if not quoted.isdisjoint(_names_in(construct))), 0)


def _names_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Construct):
        yield value.name
        for argument in value.arguments.values():
            yield from _names_in(argument)
