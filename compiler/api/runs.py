"""The Python API for finished runs."""

import html
import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from ..common.progress import Progress
from ..language.syntax.strings import as_spec_text
from ..runs.guard import data_paths, refuse_harm, refuse_table_of_inputs
from ..runs.inference import NewRows
from ..runs.run import StoredRun
from ..runs.scoring.assessment import Assessment
from ..runs.soundness import refuse_unfit_baseline, refuse_unsound_results
from ..runs.writers import write_table
from ..views.terminal.evaluation import describe_assessment
from ..views.terminal.results import describe_run
from ..views.terminal.text import Shown

PathLike = str | os.PathLike[str]


def load(folder: PathLike) -> "Run":
    """Opens a finished run. Neither this nor predicting imports TensorFlow."""
    return Run(Path(folder))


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
        new = self.new_rows(data, set)
        frame = pl.concat(self.predictions(new, [keep] if isinstance(keep, str) else keep), how="vertical_relaxed")
        _warn(new)
        return frame

    def predict_to(
        self, data: Any, out: PathLike, keep: Sequence[str] | str = (), set: Mapping[str, object] | None = None
    ) -> None:
        """Like `predict`, but it writes a file, and never holds all the rows."""
        kept = [keep] if isinstance(keep, str) else keep
        new = self.new_rows(data, set, out=out, kept=kept)
        frames = self.predictions(new, kept)
        new.further_notes.update(write_table(frames, Path(out)))
        _warn(new)

    def evaluate(
        self, data: Any, mistakes: PathLike | None = None, set: Mapping[str, object] | None = None
    ) -> Evaluation:
        """Scores labelled data beside a trivial baseline. `mistakes` is a file for the rows that it got wrong."""
        new = self.new_rows(data, set, out=mistakes)
        found = self.assess(new, None if mistakes is None else Path(mistakes))
        _warn(new)
        return Evaluation(found.rows, found.metrics, found.baseline, found.confusion)

    def new_rows(
        self,
        data: Any,
        set: Mapping[str, object] | None,
        progress: Progress | None = None,
        out: PathLike | None = None,
        kept: Sequence[str] = (),
    ) -> NewRows:
        if out:
            read = os.fspath(data) if isinstance(data, str | os.PathLike) else None
            refuse_harm(Path(out), [read, *data_paths(self.plan.data)], self.folder)
            refuse_table_of_inputs(Path(out), self.plan, kept)
        reading = self.plan.data.reading
        if set:
            from ..analysis.resolve.data_settings import reading_with

            reading = reading_with(reading, as_spec_text(set))
        return NewRows(self.plan.model, self.fitted, data, reading, progress or Progress())

    def assess(self, new: NewRows, mistakes: Path | None) -> Assessment:
        refuse_unfit_baseline(self.folder, self.plan)
        return super().assess(new, mistakes)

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


def _warn(new: NewRows) -> None:
    for note in new.notes():
        warnings.warn(note, stacklevel=3)
