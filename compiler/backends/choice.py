"""Which engine trains a plan, and why."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..common.diagnostics import MlpError, failure
from ..common.engines import EngineName, refuse_unknown_engine
from ..plan import Plan
from . import Obstacle, find_backend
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
        return Choice("tensorflow", obstacle.cause)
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
        raise unfit(plan, wanted, obstacle)


def unfit(plan: Plan, engine: EngineName, obstacle: Obstacle) -> MlpError:
    message = f"the {engine} engine cannot train this spec: {obstacle.cause}"
    hint = "pass --engine tensorflow, which trains every spec"
    return failure("unfit-engine", plan.spec.file, message, hint, line=obstacle.line)
