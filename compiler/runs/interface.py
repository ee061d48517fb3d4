"""A model's two ends: from raw rows to its inputs, and from its outputs to the user's labels."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import msgspec
import numpy as np
import polars as pl
from msgspec import Struct, structs

from ..common.progress import Progress
from ..data.fitted import Fitted
from ..data.matrices import Array, Matrix
from ..data.migrations import fitted_from
from ..plan import ModelPlan, Plan, Reading
from .new_rows import NewRows
from .predictions import Column, frame_of, prediction_columns
from .scoring.assessment import answer_names, labels_of
from .scoring.readout import read_out

INTERFACE_VERSION = 2
ONNX_KEY = "mlpspec"
SAVED_MODEL_FILE = "assets.extra/mlpspec.json"


class Interface(Struct, frozen=True):
    """It travels inside an exported model. It holds no path and nothing of the spec's text."""

    format_version: int
    classes: dict[str, list[str]]
    encoders: Fitted
    reading: Reading
    model: ModelPlan

    @classmethod
    def of(cls, plan: Plan, fitted: Fitted) -> "Interface":
        labelled = [output for output in plan.model.outputs if output.task != "numbers" and not output.reconstructs]
        classes = {name: labels_of(it, at) for it in labelled for at, name in enumerate(answer_names(it))}
        return cls(INTERFACE_VERSION, classes, fitted, plan.data.reading, plan.model)

    @classmethod
    def from_document(cls, document: dict[str, Any]) -> "Interface":
        """Of an export of any format version. It raises msgspec.ValidationError if that is malformed."""
        stored = msgspec.convert(document | {"encoders": msgspec.to_builtins(Fitted({}, {}, {}))}, cls)
        encoders = fitted_from(document.get("encoders"), stored.model)
        return structs.replace(stored, format_version=INTERFACE_VERSION, encoders=encoders)

    def encode(self, data: Any) -> dict[str, Array]:
        """A path or a table, as float32 arrays by the model's input names."""
        new = NewRows(self.model, self.encoders, data, self.reading, Progress())
        batches = zip(*(self.encoders.encode_inputs(self.model, rows) for rows in new.batches()), strict=True)
        return {
            it.keras_name: np.concatenate([part.dense() for part in parts])
            for it, parts in zip(self.model.inputs, batches, strict=True)
        }

    def decode(self, outputs: Mapping[str, Any]) -> pl.DataFrame:
        """The model's outputs, by name, as the table that `mlp predict` gives."""
        read = [read_out(output, np.asarray(outputs[output.keras_name])) for output in self.model.outputs]
        return frame_of(self.columns(read, None))

    def columns(self, predictions: Sequence[Array], inputs: Sequence[Matrix] | None) -> Iterator[Column]:
        """With `inputs`, an autoencoder's columns include each row's error."""
        encoded = {declared.name: matrix for declared, matrix in zip(self.model.inputs, inputs or (), strict=False)}
        for output, predicted in zip(self.model.outputs, predictions, strict=True):
            original = encoded.get(output.reconstructs or "")
            yield from prediction_columns(output, predicted, None if original is None else original.dense())
