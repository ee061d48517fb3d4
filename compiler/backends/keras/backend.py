"""The back end that trains with TensorFlow. It can describe a plan without importing that."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from ...plan import Plan
from .passes import choose_passes, describe_passes
from .program_keys import program_key

if TYPE_CHECKING:
    from ..engine import Backend, Engine, ReusableEngine, Scales


class _TensorFlowBackend:
    library = "TensorFlow"

    def load(self) -> None:
        import_module(".libraries", __package__)

    def describe(self, plan: Plan) -> list[str]:
        return describe_passes(plan, choose_passes(plan)) if plan.steps_per_epoch else []

    def engine(self, plan: Plan, scales: "Scales") -> "Engine[Any]":
        from .engine import KerasEngine

        return KerasEngine(plan, scales)

    def reusable_engine(self, plan: Plan, scales: "Scales") -> "ReusableEngine[Any]":
        # One thread each: the results then depend neither on the machine's size nor on where the task runs.
        os.environ["TF_NUM_INTRAOP_THREADS"] = os.environ["TF_NUM_INTEROP_THREADS"] = "1"
        from .reusable_engine import ReusableKerasEngine

        return ReusableKerasEngine(plan, scales)

    def program_key(self, plan: Plan) -> bytes:
        return program_key(plan)


BACKEND: "Backend" = _TensorFlowBackend()
