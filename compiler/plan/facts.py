"""What analysis may know about the data. The data layer measures it; analysis only reads it."""

from dataclasses import dataclass, field
from typing import Protocol

from .types import ColumnType, DataPlan, Feature, OutputPlan, Plan

PARTS = ("train", "validation", "test")


@dataclass(frozen=True)
class ColumnFacts:
    name: str
    type: ColumnType
    rows: int
    distinct: int
    missing: int = 0
    width: int = 1
    low: float = 0
    high: float = 0
    spread: float = 0
    """The standard deviation."""
    whole: bool = False
    numeric: bool = False
    """True of codes such as 007, which are categories that can also be read as numbers."""
    examples: tuple[str, ...] = ()


@dataclass(frozen=True)
class LabelFacts:
    """One label of a target column."""

    label: str
    counts: dict[str, int]
    """Its rows in each part."""
    first_seen: str = ""


@dataclass(frozen=True)
class DataFacts:
    """The data after it is split and the encoders are fitted."""

    rows: dict[str, int]
    feature_widths: dict[str, list[int]]
    index_counts: dict[str, int]
    labels: dict[str, list[LabelFacts]]
    streamed: bool = False
    left_out: dict[str, int] = field(default_factory=dict)
    """Rows that take no part, by reason."""


class Evidence(Protocol):
    """Questions about the rows that only some checks ask, so each is answered on demand."""

    def is_id(self, name: str) -> bool: ...
    def gives_away(self, name: str, target: str, target_type: ColumnType) -> bool: ...
    def repeats_in(self, name: str, part: str) -> bool: ...
    def holds_dates(self, name: str) -> bool: ...
    def is_in_order(self, name: str, rising: bool = True) -> bool: ...
    def adds_up_to_one(self, names: list[str]) -> bool: ...
    def comes_in_runs(self, name: str) -> bool: ...


@dataclass(frozen=True)
class Target:
    output: str
    columns: list[str]
    type: ColumnType
    scale: str | None

    @classmethod
    def of(cls, output: OutputPlan) -> "Target":
        return cls(output.name, output.columns, output.target_type, output.scale_target)


@dataclass(frozen=True)
class Request:
    """What the data layer is asked to split, fit and measure."""

    data: DataPlan
    features: dict[str, list[Feature]]
    targets: list[Target]
    sample_weight: str | None
    seed: int
    fold: tuple[int, int] | None = None
    """Which fold of how many. It becomes the test part."""
    stops_early: bool = False

    def columns(self) -> list[str]:
        """Those that every part needs."""
        read = [name for features in self.features.values() for feature in features for name in feature.columns]
        predicted = [name for target in self.targets for name in target.columns]
        return list(dict.fromkeys([*read, *predicted, *([self.sample_weight] if self.sample_weight else [])]))

    @classmethod
    def of(cls, plan: Plan) -> "Request":
        features = {declared.name: declared.features for declared in plan.model.inputs}
        targets = [Target.of(output) for output in plan.model.outputs if output.columns]
        return cls(plan.data, features, targets, plan.train.sample_weight, plan.train.seed)
