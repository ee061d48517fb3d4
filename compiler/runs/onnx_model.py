"""Runs a stored model on ONNX Runtime."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import onnxruntime

from ..data.matrices import Array, Matrix
from ..plan import InputPlan, OutputPlan, Plan
from ..plan.costs import widest_layer
from .folder import RunFolder, damaged, misfit
from .scoring.readout import read_out

_BATCH_VALUES = 1 << 19


def _fits(widths: Mapping[str, object], planned: Sequence[InputPlan | OutputPlan]) -> bool:
    """ONNX gives a name in place of a width that it could not work out."""
    found = [(widths.get(it.keras_name, 0), it.width) for it in planned]
    return len(widths) == len(planned) and all(width == wanted or not isinstance(width, int) for width, wanted in found)


class OnnxModel:
    def __init__(self, path: Path, plan: Plan, content: bytes | None = None) -> None:
        self._path, self._plan, self._model = path, plan, plan.model
        self._content = content or RunFolder(path.parent).content(path.name)
        self._batch_rows = max(64, _BATCH_VALUES // max(widest_layer(plan), *plan.model.widths.values()))
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        # Threads that spin between calls would take the cores from reading and encoding.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            self._session = onnxruntime.InferenceSession(self._content, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise damaged(path, error) from error
        inputs = {it.name: it.shape[-1] for it in self._session.get_inputs()}
        outputs = {it.name: it.shape[-1] for it in self._session.get_outputs()}
        if not (_fits(inputs, plan.model.inputs) and _fits(outputs, plan.model.outputs)):
            raise misfit(path)

    def __reduce__(self) -> tuple[type["OnnxModel"], tuple[Path, Plan, bytes]]:
        """A session cannot be pickled, so a copy starts its own."""
        return OnnxModel, (self._path, self._plan, self._content)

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
