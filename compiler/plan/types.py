"""The records of a plan. `grammar/plan.schema.json` is generated from them."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from ..language.arguments import Arguments
from ..language.traits import Task
from .origins import Files, Origin, origin_of

FORMAT_VERSION = 2

Count = Annotated[int, Meta(ge=1)]
Whole = Annotated[int, Meta(ge=0)]
KerasName = Annotated[str, Meta(pattern="^[A-Za-z][A-Za-z0-9_]*$")]
ColumnType = Literal["number", "category", "text", "date", "vector", "tags"]


class PlanPart(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Construct(PlanPart, Arguments, frozen=True):
    """A catalogue entry, with every argument written out."""

    name: str
    arguments: "dict[str, Value]"

    def __getitem__(self, argument: str) -> "Value":
        return self.arguments[argument]


Value = bool | int | float | str | list[int | float | str] | Construct | None


class SpecText(PlanPart, frozen=True):
    """The spec that the plan came from, so that it can be bound to other data."""

    file: str
    folder: str
    text: str
    overrides: dict[str, str]
    lines: dict[str, int]


class Reading(PlanPart, frozen=True):
    """How to read a file that does not speak for itself."""

    encoding: str = "utf-8"
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    header_row: Whole | None = None
    """0 for a file with no header."""
    sheet: str | int | None = None
    date_format: str | None = None
    missing: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    century_start: int | None = None
    spellings: Literal["keep", "merge"] | None = None


class Split(PlanPart, frozen=True):
    """Where validation or test rows come from. A size below 1 is a share; any other counts rows, or folds."""

    kind: Literal["none", "random", "first", "last", "file", "source", "folds"]
    size: Annotated[float, Meta(ge=0)] = 0
    path: str | None = None

    def rows_of(self, available: int) -> int:
        return round(self.size * available) if self.size < 1 else int(self.size)


class DataPlan(PlanPart, frozen=True):
    """A named set or an absolute path, and its parts."""

    source: str | None
    reading: Reading
    validation: Split
    test: Split
    group: str | None
    order: str | None
    rows: dict[str, Whole]
    streamed: bool = False
    copies: Literal["together", "apart"] = "together"
    hashed_split: bool = False
    """Format version 1 placed a streamed row by a hash of its position, and its checkpoints need those parts."""
    member_rows: Whole = 0
    """Under bagging, the most rows that one member trains on."""

    @property
    def bagged(self) -> bool:
        """Whether each member validates on a fold of its own. The training and validation rows then overlap."""
        return self.validation.kind == "folds"

    @property
    def epoch_rows(self) -> int:
        return self.member_rows or self.rows.get("train", 0)

    @property
    def origin(self) -> Origin | None:
        return None if self.source is None else origin_of(self.source)

    @property
    def paths(self) -> dict[str, str]:
        """The files that it reads, by the setting that names them."""
        source = self.source if isinstance(self.origin, Files) else None
        paths = {"source": source, "validation": self.validation.path, "test": self.test.path}
        return {setting: path for setting, path in paths.items() if path}


class Feature(PlanPart, frozen=True):
    """Columns that are read as one type and pass through the same encoders."""

    columns: Annotated[list[str], Meta(min_length=1)]
    type: ColumnType
    encoders: list[Construct]
    width: Whole = 0


class InputPlan(PlanPart, frozen=True):
    """One Keras input: its features, side by side."""

    name: str
    keras_name: KerasName
    features: list[Feature]
    width: Whole = 0
    sparse: bool = False
    index_count: Count | None = None


class LayerPlan(PlanPart, frozen=True):
    """One Keras layer. `tensor` is the spec's name for its result, if it has one."""

    keras_name: KerasName
    layer: Construct
    inputs: Annotated[list[KerasName], Meta(min_length=1)]
    width: Count
    parameters: Whole
    tensor: str | None
    line: int


class MetricPlan(PlanPart, frozen=True):
    """The exact metric, and the name that results give it."""

    name: str
    metric: Construct


class OutputPlan(PlanPart, frozen=True):
    """One Keras output. `labels` has a list for each column of labels; for yes/no it is [no, yes]."""

    name: str
    keras_name: KerasName
    layer: KerasName
    task: Task
    columns: list[str]
    target_type: ColumnType
    reconstructs: str | None
    activation: str
    loss: Construct
    weight: Annotated[float, Meta(ge=0)]
    metrics: list[MetricPlan]
    threshold: float
    scale_target: Literal["standardize", "log1p"] | None
    width: Whole
    labels: list[list[str]]
    class_weights: list[float] | None
    tags: list[str] = []
    """For a target whose cells join several labels: the label of each unit."""
    tag_separator: str = ""

    @property
    def classes(self) -> list[str]:
        """The labels that a row has exactly one of. Empty for numbers and for several labels."""
        if len(self.labels) == 1:
            return self.labels[0]
        if self.task != "classes" or self.reconstructs:
            return []
        return self.columns if len(self.columns) > 1 else [str(unit) for unit in range(self.width)]


class ModelPlan(PlanPart, frozen=True):
    """The layers of one member, in an order in which they can be built. The counts cover all members."""

    inputs: Annotated[list[InputPlan], Meta(min_length=1)]
    layers: Annotated[list[LayerPlan], Meta(min_length=1)]
    outputs: Annotated[list[OutputPlan], Meta(min_length=1)]
    parameters: Whole
    trainable_parameters: Whole

    @property
    def widths(self) -> dict[str, int]:
        tensors: list[InputPlan | LayerPlan] = [*self.inputs, *self.layers]
        return {tensor.keras_name: tensor.width for tensor in tensors}


class TrainPlan(PlanPart, frozen=True):
    """How the model is trained."""

    optimizer: Construct
    batch_size: Count
    epochs: Count
    shuffle: bool
    seed: Annotated[int, Meta(ge=0, le=2**31 - 1)]
    patience: Whole | None
    monitor: str
    monitor_best: Literal["min", "max"]
    sample_weight: str | None
    members: Annotated[int, Meta(ge=1, le=64)]


class Plan(PlanPart, frozen=True):
    """A model and its training, with every default written out."""

    format_version: int
    name: str
    data: DataPlan
    model: ModelPlan
    train: TrainPlan
    spec: SpecText

    @property
    def effective_batch_size(self) -> int:
        """A batch holds no more rows than there are to train on."""
        return min(self.train.batch_size, self.data.epoch_rows or self.train.batch_size)

    @property
    def steps_per_epoch(self) -> int:
        return -(-self.data.epoch_rows // self.train.batch_size)
