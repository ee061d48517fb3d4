"""Cross-validation."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from ...common.diagnostics import failure
from ...common.engines import EngineName
from ...common.progress import Progress
from ...common.signals import stop_requests
from ...pipeline import Job
from ...runs import folder as files
from ...runs.folder import RunFolder
from ...runs.predictions import frame_of, scored_frame
from ...runs.searches import CrossValidation
from ...runs.writers import write_table
from .pools import open_pool, result_of
from .preparing import Prepared, Preparer
from .worker import Result


@dataclass(frozen=True)
class FoldResults:
    scores: CrossValidation
    predictions: pl.DataFrame

    def write(self, folder: RunFolder) -> None:
        write_table([self.predictions], folder.path / files.predictions_file("out_of_fold"))
        folder.write(files.FOLDS, self.scores)


class Folds:
    """Making one checks every fold, before anything is written."""

    def __init__(self, job: Job, count: int, engine: EngineName | None) -> None:
        self._folds = Preparer(count, engine).prepare(job)

    def run(self, ray_address: str | None, progress: Progress) -> FoldResults:
        progress.stage("starting the workers")
        results = []
        # Importing Polars installs a Ctrl-C handler under which the wait for a worker would simply go on.
        with stop_requests("stopped during the folds. Nothing was written"), open_pool(ray_address) as pool:
            futures = [pool.submit(replace(fold.task, wants_predictions=True), fold.parts) for fold in self._folds]
            for number, future in enumerate(futures, 1):
                results.append(result_of(future))
                if results[-1].state != "complete":
                    spec = self._folds[0].task.plan.spec
                    message = f"the loss stopped being a number in fold {number}"
                    raise failure(
                        "diverged",
                        spec.file,
                        message,
                        "try a tenth of the learning rate",
                        line=spec.lines.get("train.optimizer", 0),
                    )
                progress.advance(f"fold {number}/{len(futures)}", number, len(futures))
        scores = {name: [result.metrics[name] for result in results] for name in results[0].metrics}
        mean, spread = (
            {name: float(np.mean(it)) for name, it in scores.items()},
            {name: float(np.std(it, ddof=1)) for name, it in scores.items()},
        )
        return FoldResults(
            CrossValidation([{**it.metrics} for it in results], {**mean}, {**spread}),
            pl.concat(self._frames(results)).sort("row", maintain_order=True),
        )

    def _frames(self, results: list[Result]) -> Iterator[pl.DataFrame]:
        for number, (fold, result) in enumerate(zip(self._folds, results, strict=True), 1):
            yield _frame(number, fold, result)


def _frame(number: int, fold: Prepared, result: Result) -> pl.DataFrame:
    predictions = [np.concatenate(each) for each in zip(*result.predictions, strict=True)]
    truths = [target.dense() for target in fold.parts["scored"].targets]
    rows = fold.scored.cells.table.row_numbers[fold.scored.indices]
    frame = scored_frame(fold.task.plan.model.outputs, rows, truths, predictions)
    return frame_of([*frame.to_dict().items(), ("fold", pl.repeat(number, len(rows), eager=True))])
