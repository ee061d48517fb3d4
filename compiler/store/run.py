"""A finished run."""

from functools import cached_property
from pathlib import Path

import polars as pl

from ..data.dataset import Fitted
from ..diagnostics import failure
from . import folder
from .folder import Record, RunFolder


class Run:
    def __init__(self, path: Path) -> None:
        self.folder = RunFolder(path)
        self.manifest = self.folder.manifest()
        if not self.manifest.finished:
            raise failure("unfinished-run", path, "this run has not finished")
        self.plan = self.folder.plan()

    @property
    def path(self) -> Path:
        return self.folder.path

    @cached_property
    def history(self) -> list[Record]:
        return self.folder.read(folder.HISTORY, list[Record])

    @cached_property
    def metrics(self) -> dict[str, Record]:
        return self.folder.read(folder.METRICS, dict[str, Record])

    @cached_property
    def fitted(self) -> Fitted:
        return self.folder.read(folder.ENCODERS, Fitted)

    def stored_predictions(self, part: str, rows: int | None = None) -> pl.DataFrame:
        """The validation or test predictions, as text."""
        return pl.read_csv(self.path / folder.predictions_file(part), infer_schema=False, n_rows=rows, glob=False)

    def to_json(self) -> dict[str, object]:
        return {"run": str(self.path), "history": self.history, "metrics": self.metrics}
