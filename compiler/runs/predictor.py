"""From raw rows to a finished run's answers. It prints and warns of nothing: its notes are data too."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from ..common.diagnostics import failure
from ..common.progress import Progress
from ..common.wording import shorten
from ..data.fitted import Fitted
from ..data.matrices import Array, Matrix
from ..data.targets import with_targets
from ..plan import Plan, Reading
from ..plan.facts import Request
from . import folder as files
from .folder import RunFolder
from .interface import Interface
from .mistakes import Scored, wrong_rows
from .new_rows import NewRows
from .predictions import frame_of
from .scoring.assessment import Assessment, Assessor
from .soundness import refuse_unfit_baseline
from .truths import Truths
from .writers import write_table

if TYPE_CHECKING:
    from .onnx_model import OnnxModel


@dataclass(frozen=True)
class Prediction:
    table: pl.DataFrame
    """A row for each row of the data: the kept columns, then each output's."""
    outputs: dict[str, Array]
    """By output name, with a column for each unit: probabilities in the order of the classes, or numbers."""
    notes: list[str]


@dataclass(frozen=True)
class Scoring:
    assessment: Assessment
    notes: list[str]


def listed(keep: Sequence[str] | str) -> Sequence[str]:
    return [keep] if isinstance(keep, str) else keep


class Predictor:
    """`reading` says how a file is written, where that differs from the run's own settings."""

    def __init__(self, folder: RunFolder, plan: Plan, fitted: Fitted) -> None:
        self._folder, self._plan, self._fitted = folder, plan, fitted

    def predict(self, data: Any, keep: Sequence[str] | str = (), reading: Reading | None = None) -> Prediction:
        new = self.new_rows(data, reading)
        frames, outputs = zip(*self._batches(new, listed(keep)), strict=True)
        names = (output.name for output in self._plan.model.outputs)
        by_name = dict(zip(names, map(np.concatenate, zip(*outputs, strict=True)), strict=True))
        return Prediction(pl.concat(frames, how="vertical_relaxed"), by_name, new.notes())

    def new_rows(self, data: Any, reading: Reading | None = None, progress: Progress | None = None) -> NewRows:
        return NewRows(self._plan.model, self._fitted, data, reading or self._plan.data.reading, progress or Progress())

    def tables(self, new: NewRows, keep: Sequence[str]) -> Iterator[pl.DataFrame]:
        """The table of `predict`, a batch at a time. `new` has the notes once the last is taken."""
        return (frame for frame, _ in self._batches(new, keep))

    def score(self, new: NewRows, mistakes: Path | None = None) -> Scoring:
        """`mistakes` is a file for the rows that the model gets wrong."""
        refuse_unfit_baseline(self._folder, self._plan)
        outputs = self._plan.model.outputs
        assessor = Assessor(outputs, self._folder.read(files.BASELINE, dict[str, list[float]]))
        scored = self._scored(new, assessor)
        if mistakes:
            new.further_notes.update(write_table(wrong_rows(outputs, scored), mistakes))
        deque(scored, maxlen=0)
        return Scoring(assessor.result(), new.notes())

    @cached_property
    def _model(self) -> "OnnxModel":
        from .onnx_model import OnnxModel

        return OnnxModel(self._folder.path / files.ONNX_MODEL, self._plan)

    def _batches(self, new: NewRows, keep: Sequence[str]) -> Iterator[tuple[pl.DataFrame, list[Array]]]:
        interface = Interface.of(self._plan, self._fitted)
        for rows in new.batches(keep):
            inputs = self._fitted.encode_inputs(self._plan.model, rows)
            outputs = self._predicted(inputs, new)
            columns = list(interface.columns(outputs, inputs))
            taken = {name for name, _ in columns}
            kept = [(f"{name}_actual" if name in taken else name, rows.raw(name)) for name in dict.fromkeys(keep)]
            yield frame_of([*kept, *columns]), outputs

    def _predicted(self, inputs: list[Matrix], new: NewRows) -> list[Array]:
        predictions = self._model(inputs)
        for output, predicted in zip(self._plan.model.outputs, predictions, strict=True):
            scale = self._fitted.targets.get(output.name)
            if scale and scale.needs_float64 and predicted.dtype == np.float32 and len(predicted):
                new.further_notes[f"digits of {output.name}"] = (
                    f"this run's model rounds `{shorten(output.name)}` to 7 digits. Train it again to keep them all"
                )
        return predictions

    def _scored(self, new: NewRows, assessor: Assessor) -> Iterator[Scored]:
        targets, file, scored = Request.of(self._plan).targets, "", 0
        true_answers = Truths(self._plan.model)
        for batch in new.batches(labelled=True):
            rows, file = with_targets(targets, batch, new.left_out), batch.cells.table.files[0]
            if len(rows):
                inputs = self._fitted.encode_inputs(self._plan.model, rows)
                (truths, unseen), predictions = true_answers.of(rows, inputs), self._predicted(inputs, new)
                assessor.add(truths, predictions, unseen)
                scored += len(rows)
                yield rows, truths, predictions, unseen
        new.further_notes |= true_answers.notes()
        if not scored:
            raise failure("no-rows", file, "no row has a target to score", "`mlp predict` takes rows with no labels")
