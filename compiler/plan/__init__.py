"""The typed plan: all that the runner sees of a spec."""

from ..language.traits import Task
from .types import (
    FORMAT_VERSION,
    ColumnType,
    Construct,
    DataPlan,
    Feature,
    InputPlan,
    LayerPlan,
    MetricPlan,
    ModelPlan,
    OutputPlan,
    Plan,
    Reading,
    SpecText,
    Split,
    TrainPlan,
    Value,
)

__all__ = [
    "FORMAT_VERSION",
    "ColumnType",
    "Construct",
    "DataPlan",
    "Feature",
    "InputPlan",
    "LayerPlan",
    "MetricPlan",
    "ModelPlan",
    "OutputPlan",
    "Plan",
    "Reading",
    "SpecText",
    "Split",
    "Task",
    "TrainPlan",
    "Value",
]
