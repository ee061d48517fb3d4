"""Runs a stored model on ONNX Runtime."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnxruntime

from ..data.matrices import Array, Matrix
from ..diagnostics import failure
from ..files import read_bytes
from ..plan import Plan
from ..scoring.readout import read_out

_BATCH_VALUES = 1 << 19


class OnnxModel:
    def __init__(self, path: Path, plan: Plan) -> None:
        self._model = plan.model
        self._batch_rows = max(64, _BATCH_VALUES // max(plan.model.widths.values()))
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        # Threads that spin between calls would take the cores from reading and encoding.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        content = read_bytes(path)
        try:
            self._session = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise failure("bad-run", path, f"this file of the run is damaged: {error}") from error

    def __call__(self, inputs: list[Matrix]) -> list[Array]:
        """Each output, as probabilities or in the user's units."""
        batches = zip(*self._batches(inputs), strict=True)
        return [
            read_out(output, np.concatenate(parts)) for output, parts in zip(self._model.outputs, batches, strict=True)
        ]

    def _batches(self, inputs: list[Matrix]) -> Iterator[list[Array]]:
        names = [output.keras_name for output in self._model.outputs]
        if not len(inputs[0]):
            yield [np.empty((0, output.width), np.float32) for output in self._model.outputs]
        for start in range(0, len(inputs[0]), self._batch_rows):
            rows = slice(start, start + self._batch_rows)
            feed = {it.keras_name: matrix[rows].dense() for it, matrix in zip(self._model.inputs, inputs, strict=True)}
            yield self._session.run(names, feed)
