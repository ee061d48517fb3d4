"""What a finished run's folder holds."""

from functools import cached_property
from pathlib import Path

import polars as pl

from ..common.diagnostics import failure
from ..common.engines import EngineName
from ..common.files import shell_word
from ..data.fitted import Fitted
from . import folder
from .folder import Figures, RunFolder
from .predictor import Predictor
from .review import Review
from .searches import CrossValidation, Ranking
from .soundness import stored_encoders
from .stored_answers import StoredAnswer, stored_answers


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

    @property
    def engine(self) -> EngineName | None:
        """The engine that trained it. An older folder does not say."""
        return self.manifest.engine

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
    def predictor(self) -> Predictor:
        return Predictor(self.folder, self.plan, self.fitted)

    def stored_predictions(self, part: str, rows: int | None = None) -> pl.DataFrame:
        """The validation or test predictions, as text."""
        return pl.read_csv(self.folder.content(folder.predictions_file(part)), infer_schema=False, n_rows=rows)

    def first_answers(self, part: str, rows: int) -> tuple[list[str], list[StoredAnswer]]:
        """The numbers of the part's first rows, and what was predicted for them."""
        frame = self.stored_predictions(part, rows)
        return frame["row"].to_list(), [
            it for output in self.plan.model.outputs for it in stored_answers(output, frame)
        ]

    def to_json(self) -> dict[str, object]:
        folds = {"folds": self.folds} if self.folds else {}
        return {"run": str(self.path), "engine": self.engine, "history": self.history, "metrics": self.metrics, **folds}
