"""A finished run."""

from collections import deque
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from ..common.diagnostics import failure
from ..common.files import shell_word
from ..common.wording import shorten
from ..data.fitted import Fitted
from ..data.matrices import Array, Matrix
from ..data.targets import with_targets
from ..plan.facts import Request
from . import folder
from .folder import Figures, RunFolder
from .inference import NewRows
from .interface import Interface
from .mistakes import Scored, wrong_rows
from .predictions import frame_of
from .review import Review
from .scoring.assessment import Assessment, Assessor
from .searches import CrossValidation, Ranking
from .soundness import stored_encoders
from .truths import Truths
from .writers import write_table

if TYPE_CHECKING:
    from .onnx_model import OnnxModel


class StoredRun:
    def __init__(self, path: Path) -> None:
        self.folder = RunFolder(path)
        self.manifest = self.folder.manifest()
        if not self.manifest.finished:
            raise failure(
                "unfinished-run", path, "this run has not finished", f"`mlp resume {shell_word(path)}` continues it"
            )
        self.plan = self.folder.plan()

    @property
    def path(self) -> Path:
        return self.folder.path

    @cached_property
    def history(self) -> list[Figures]:
        return self.folder.read(folder.HISTORY, list[Figures])

    @cached_property
    def metrics(self) -> dict[str, Figures]:
        return self.folder.read(folder.METRICS, dict[str, Figures])

    @property
    def seconds(self) -> float:
        return sum(record["seconds"] or 0 for record in self.history)

    @cached_property
    def review(self) -> Review:
        return self.folder.read(folder.REVIEW, Review)

    @property
    def folds(self) -> CrossValidation | None:
        return self.folder.read(folder.FOLDS, CrossValidation) if (self.path / folder.FOLDS).exists() else None

    @property
    def ranking(self) -> Ranking | None:
        """The trials of the search that this run won."""
        return self.folder.read(folder.RANKING, Ranking) if (self.path / folder.RANKING).exists() else None

    @cached_property
    def fitted(self) -> Fitted:
        return stored_encoders(self.folder, self.plan)

    @cached_property
    def _model(self) -> "OnnxModel":
        from .onnx_model import OnnxModel

        return OnnxModel(self.path / folder.ONNX_MODEL, self.plan)

    def stored_predictions(self, part: str, rows: int | None = None) -> pl.DataFrame:
        """The validation or test predictions, as text."""
        return pl.read_csv(self.folder.content(folder.predictions_file(part)), infer_schema=False, n_rows=rows)

    def to_json(self) -> dict[str, object]:
        folds = {"folds": self.folds} if self.folds else {}
        return {"run": str(self.path), "history": self.history, "metrics": self.metrics, **folds}

    def predictions(self, new: NewRows, keep: Sequence[str]) -> Iterator[pl.DataFrame]:
        """One row for each row given, in order: the kept columns, then each output's."""
        interface = Interface.of(self.plan, self.fitted)
        for rows in new.batches(keep):
            inputs = self.fitted.encode_inputs(self.plan.model, rows)
            columns = list(interface.columns(self._predicted(inputs, new), inputs))
            taken = {name for name, _ in columns}
            kept = [(f"{name}_actual" if name in taken else name, rows.raw(name)) for name in dict.fromkeys(keep)]
            yield frame_of([*kept, *columns])

    def _predicted(self, inputs: list[Matrix], new: NewRows) -> list[Array]:
        predictions = self._model(inputs)
        for output, predicted in zip(self.plan.model.outputs, predictions, strict=True):
            scale = self.fitted.targets.get(output.name)
            if scale and scale.needs_float64 and predicted.dtype == np.float32 and len(predicted):
                new.further_notes[f"digits of {output.name}"] = (
                    f"this run's model rounds `{shorten(output.name)}` to 7 digits. Train it again to keep them all"
                )
        return predictions

    def assess(self, new: NewRows, mistakes: Path | None) -> Assessment:
        outputs = self.plan.model.outputs
        assessor = Assessor(outputs, self.folder.read(folder.BASELINE, dict[str, list[float]]))
        scored = self._scored(new, assessor)
        if mistakes:
            new.further_notes.update(write_table(wrong_rows(outputs, scored), mistakes))
        deque(scored, maxlen=0)
        return assessor.result()

    def _scored(self, new: NewRows, assessor: Assessor) -> Iterator[Scored]:
        targets, file, scored = Request.of(self.plan).targets, "", 0
        true_answers = Truths(self.plan.model)
        for batch in new.batches(labelled=True):
            rows, file = with_targets(targets, batch, new.left_out), batch.cells.table.files[0]
            if len(rows):
                inputs = self.fitted.encode_inputs(self.plan.model, rows)
                (truths, unseen), predictions = true_answers.of(rows, inputs), self._predicted(inputs, new)
                assessor.add(truths, predictions, unseen)
                scored += len(rows)
                yield rows, truths, predictions, unseen
        new.further_notes |= true_answers.notes()
        if not scored:
            raise failure("no-rows", file, "no row has a target to score", "`mlp predict` takes rows with no labels")
