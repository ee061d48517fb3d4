"""The Python API for finished runs."""

import html
import os
import sys
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

import polars as pl
from msgspec.structs import astuple

from ..common.files import PathLike
from ..common.progress import Progress
from ..language.syntax.strings import as_spec_text
from ..plan import Reading
from ..runs.folder import PLAN, RunFolder
from ..runs.guard import refuse_harm, refuse_table_of_inputs
from ..runs.predictor import Scoring, listed
from ..runs.run import StoredRun
from ..runs.scoring.assessment import Assessment
from ..runs.soundness import refuse_unsound_results
from ..runs.writers import write_csv, write_json, write_table
from ..views.terminal.evaluation import describe_assessment
from ..views.terminal.results import describe_run
from ..views.terminal.text import Shown


def load(folder: PathLike) -> "Run":
    """Opens a finished run. Neither this nor predicting imports TensorFlow."""
    return Run(Path(folder))


def load_to_compare(folders: Sequence[PathLike]) -> "list[Run]":
    runs = [load(folder) for folder in folders]
    for run in runs:
        refuse_unsound_results(run.folder, run.plan)
    return runs


def plan_file(folder: PathLike) -> Path:
    """That of a run, finished or not, once it is known to be the run's own."""
    return RunFolder(Path(folder)).checked(PLAN)


class Written(NamedTuple):
    rows: int
    notes: list[str]


class Evaluation(Assessment, frozen=True):
    def __repr__(self) -> str:
        return Shown.of(describe_assessment(self))


class Run(StoredRun):
    """`data` is a path, a NumPy array, a mapping of columns, or a pandas, Polars or Arrow table.

    `set` changes how a file is read, as in {"data.encoding": "cp949"}.
    """

    def predict(
        self, data: Any, keep: Sequence[str] | str = (), set: Mapping[str, object] | None = None
    ) -> pl.DataFrame:
        """A row for each row of the data: the `keep` columns, then each output and its probabilities."""
        new = self.predictor.new_rows(data, self._reading(set))
        table = pl.concat(self.predictor.tables(new, listed(keep)), how="vertical_relaxed")
        _warn(new.notes())
        return table

    def predict_to(
        self, data: Any, out: PathLike, keep: Sequence[str] | str = (), set: Mapping[str, object] | None = None
    ) -> None:
        """Like `predict`, but it writes a file, and never holds all the rows."""
        _warn(self.write_predictions(data, Path(out), listed(keep), set, Progress()).notes)

    def evaluate(
        self, data: Any, mistakes: PathLike | None = None, set: Mapping[str, object] | None = None
    ) -> Evaluation:
        """Scores labelled data beside a trivial baseline. `mistakes` is a file for the rows that it got wrong."""
        scoring = self.score(data, None if mistakes is None else Path(mistakes), set, Progress())
        _warn(scoring.notes)
        return Evaluation(*astuple(scoring.assessment))

    def write_predictions(
        self,
        data: Any,
        to: Path | Literal["csv", "json"],
        keep: Sequence[str],
        set: Mapping[str, object] | None,
        progress: Progress,
    ) -> Written:
        """To a file, or in that format to standard output."""
        if isinstance(to, Path):
            self._refuse_harm(to, data, keep)
        new = self.predictor.new_rows(data, self._reading(set), progress)
        tables = self.predictor.tables(new, keep)
        if to == "json":
            write_json(tables, sys.stdout.buffer)
        else:
            new.further_notes.update(write_csv(tables, sys.stdout.buffer) if to == "csv" else write_table(tables, to))
        return Written(new.count, new.notes())

    def first_predictions(
        self, data: Any, keep: Sequence[str], set: Mapping[str, object] | None
    ) -> tuple[pl.DataFrame, list[str]]:
        """The first batch alone, and the notes on it."""
        new = self.predictor.new_rows(data, self._reading(set))
        return next(self.predictor.tables(new, keep)), new.notes()

    def score(self, data: Any, mistakes: Path | None, set: Mapping[str, object] | None, progress: Progress) -> Scoring:
        """`evaluate`, with its notes as data."""
        if mistakes:
            self._refuse_harm(mistakes, data, ())
        return self.predictor.score(self.predictor.new_rows(data, self._reading(set), progress), mistakes)

    def _refuse_harm(self, out: Path, data: Any, keep: Sequence[str]) -> None:
        read = os.fspath(data) if isinstance(data, str | os.PathLike) else None
        refuse_harm(out, [read, *self.plan.data.paths.values()], self.folder)
        refuse_table_of_inputs(out, self.plan, keep)

    def _reading(self, set: Mapping[str, object] | None) -> Reading | None:
        if not set:
            return None
        from ..analysis.resolve.data_settings import reading_with

        return reading_with(self.plan.data.reading, as_spec_text(set))

    def report(self, out: PathLike | None = None) -> Path:
        """Writes the HTML report again, by default in the run's folder."""
        from ..views.report.page import write_report

        return write_report(self, None if out is None else Path(out))

    def __repr__(self) -> str:
        refuse_unsound_results(self.folder, self.plan)
        return Shown.of(describe_run(self))

    def _repr_html_(self) -> str:
        from ..views.report.page import report_page

        style = "width: 100%; height: 720px; border: 0"
        return f'<iframe sandbox title="The report" style="{style}" srcdoc="{html.escape(report_page(self))}"></iframe>'


def _warn(notes: list[str]) -> None:
    for note in notes:
        warnings.warn(note, stacklevel=3)
