"""The back end that trains in machine code. It can describe a plan without importing TensorFlow or LLVM."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ...plan import Construct, Plan
from ...plan.layer_kinds import kind_of
from .. import Obstacle
from .pace import steps_to_a_call
from .sharing import choose_sharing

if TYPE_CHECKING:
    from ..engine import Backend, Engine, Scales

NOT_LOWERED = frozenset({"sparsemax"})
"""The activations whose traces need more than the primitives. `sparsemax` sorts."""
_SHARES = {"members": "some of the members", "batch": "some of a batch's rows", "units": "some of a layer's units"}


class _NativeBackend:
    def load(self) -> None:
        import_module(".engine", __package__)

    def obstacle(self, plan: Plan) -> Obstacle | None:
        for layer in plan.model.layers:
            for construct in (layer.layer, layer.layer.arguments.get("activation")):
                if isinstance(construct, Construct) and construct.name in NOT_LOWERED:
                    return Obstacle(f"`{construct.name}` has no native form", layer.line)
            # It takes means along each axis of a kernel, and this one has three.
            if kind_of(layer.layer.name).expands and plan.train.optimizer.name == "adafactor":
                return Obstacle(f"`{layer.layer.name}` has no native form under `adafactor`", layer.line)
        return None

    def describe(self, plan: Plan, cores: int) -> list[str]:
        if not plan.steps_per_epoch:
            return []
        threads, by = choose_sharing(plan, cores)
        return [
            f"{threads} threads, each with {_SHARES[by]}" if threads > 1 else "1 thread",
            f"{steps_to_a_call(plan):,} steps to a call",
            *(["rows are fed from shuffled shards on disk"] if plan.data.streamed else []),
            *(f"`{declared.name}` stays sparse" for declared in plan.model.inputs if declared.sparse),
        ]

    def engine(self, plan: Plan, scales: "Scales", cores: int) -> "Engine[Any]":
        from .engine import NativeEngine

        return NativeEngine(plan, scales, cores)


BACKEND: "Backend" = _NativeBackend()
