"""What analysis may know about the data. The data layer measures it; analysis only reads it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from .types import ColumnType, DataPlan, Feature, OutputPlan, Plan

PARTS = ("train", "validation", "test")
FOLDED_SHARE_IN_ORDER = 0.25
"""With `order`, the members' folds cover only so much of the rows, since each member needs earlier ones to train on."""
PIXEL_RANGE = (0, 255)
FEWEST_PIXELS = 16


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
    spelled: bool = False
    """Whether the cells are more than plain numbers, as `12 kg` is, so that they can also be read as words."""
    words: tuple[str, ...] = ()
    """Those that recur among its numbers."""
    tags: tuple[str, ...] = ()
    """The labels that its cells join, if they can be read so."""
    tag_separator: str = ""
    joins_tags: bool = False
    """Whether they plainly are such labels."""
    bookkeeping: bool = False
    """True of a row index that the file's writer added."""


def is_image(columns: Sequence[ColumnFacts]) -> bool:
    """Whether these columns, side by side, look like pixels: many values, each of which fits in a byte."""
    darkest, brightest = PIXEL_RANGE
    in_bytes = all(it.whole and it.low >= darkest and it.high <= brightest for it in columns)
    return in_bytes and sum(it.width for it in columns) >= FEWEST_PIXELS


@dataclass(frozen=True)
class LabelFacts:
    """One label of a target column."""

    label: str
    counts: dict[str, int]
    """Its rows in each part."""
    first_seen: str = ""
    value: float | None = None
    """The number that it spells, in a column of numbers."""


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
    notes: list[str] = field(default_factory=list)
    """What was left out, joined or guessed."""
    member_rows: int = 0
    """Under bagging, the most rows that one member trains on."""

    @property
    def epoch_rows(self) -> int:
        return self.member_rows or self.rows.get("train", 0)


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

    @property
    def validates(self) -> bool:
        """Early stopping chooses an epoch, so in a fold it gets rows of its own, not those that score the fold."""
        return not self.fold or self.stops_early or self.data.bagged

    def columns(self) -> list[str]:
        """Those that every part needs."""
        return list(dict.fromkeys(name for name, _ in self.typed_columns(weights=True)))

    def typed_columns(self, weights: bool = False) -> list[tuple[str, ColumnType]]:
        """The inputs and the targets, each with the type that it is read as."""
        groups: list[Feature | Target] = [*(it for each in self.features.values() for it in each), *self.targets]
        typed = [(name, group.type) for group in groups for name in group.columns]
        if weights and self.sample_weight:
            typed.append((self.sample_weight, "number"))
        return list(dict.fromkeys(typed))

    @classmethod
    def of(cls, plan: Plan) -> "Request":
        features = {declared.name: declared.features for declared in plan.model.inputs}
        targets = [Target.of(output) for output in plan.model.outputs if output.columns]
        return cls(plan.data, features, targets, plan.train.sample_weight, plan.train.seed)
