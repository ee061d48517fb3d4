"""What a run trains on."""

from dataclasses import dataclass
from functools import cached_property

from ..data.cells import Rows
from ..data.checksums import data_checksums
from ..data.dataset import Dataset, Fitted
from ..data.matrices import Examples
from ..plan import Plan
from ..scoring.assessment import mean_target
from ..store.folder import Checksum


@dataclass
class Material:
    """A plan, and its rows both raw and encoded."""

    plan: Plan
    fitted: Fitted
    parts: dict[str, Rows]
    examples: dict[str, Examples]

    @classmethod
    def of(cls, plan: Plan, dataset: Dataset, fitted: Fitted | None = None) -> "Material":
        fitted = fitted or dataset.fitted
        return cls(
            plan, fitted, dataset.parts, {part: fitted.encode(plan, rows) for part, rows in dataset.parts.items()}
        )

    @cached_property
    def checksums(self) -> list[Checksum]:
        return [Checksum(*pair) for pair in data_checksums(self.plan.data, self.examples.values())]

    @cached_property
    def means(self) -> dict[str, list[float]]:
        targets = zip(self.plan.model.outputs, self.examples["train"].targets, strict=True)
        return {output.name: mean_target(target) for output, target in targets}
