"""The back end that trains with TensorFlow. It can describe a plan without importing that."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ...plan import Plan
from .pace import steps_to_a_call

if TYPE_CHECKING:
    from ..engine import Backend, Engine, Scales


class _TensorFlowBackend:
    def load(self) -> None:
        import_module(".libraries", __package__)

    def obstacle(self, plan: Plan) -> None:
        return None

    def describe(self, plan: Plan, cores: int) -> list[str]:
        return [f"one graph loop, {steps_to_a_call(plan):,} steps to a call"] if plan.steps_per_epoch else []

    def engine(self, plan: Plan, scales: "Scales", cores: int) -> "Engine[Any]":
        from .engine import KerasEngine

        return KerasEngine(plan, scales)


BACKEND: "Backend" = _TensorFlowBackend()
