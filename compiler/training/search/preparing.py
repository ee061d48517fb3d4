"""A spec to tasks: one for its validation rows, or one for each fold."""

from dataclasses import dataclass, replace

from cachetools import LRUCache

from ...backends.choice import refuse_unfit_engine
from ...common.diagnostics import failure
from ...common.engines import EngineName
from ...data.columns.cells import Rows
from ...data.dataset import Dataset
from ...data.opening import SourceCache
from ...pipeline import Job, compile_job
from ...plan import Plan
from ..named_sets import load_named_set
from .worker import Assignment, Parts

MOST_ENCODINGS = 12
"""How many sets of encoded rows are kept for later trials."""


@dataclass(frozen=True)
class Prepared:
    task: Assignment
    parts: Parts
    scored: Rows


class Preparer:
    """It keeps the data loaded, and encodes each fold once for all the trials that encode it alike."""

    def __init__(self, folds: int | None, engine: EngineName | None = None) -> None:
        self.sources = SourceCache(load_named_set)
        self._folds, self._engine = folds, engine
        self._encoded: LRUCache[object, tuple[Dataset, Parts]] = LRUCache(MOST_ENCODINGS)

    def prepare(self, job: Job) -> list[Prepared]:
        jobs = [replace(job, fold=(index, self._folds)) for index in range(self._folds)] if self._folds else [job]
        return [self._prepare(*compile_job(each, self.sources, quick=True).ready_to_run()) for each in jobs]

    def _prepare(self, plan: Plan, dataset: Dataset) -> Prepared:
        refuse_unfit_engine(plan, self._engine)
        if plan.data.streamed:
            message = "this data is larger than memory, and each worker would need all of it"
            raise failure(
                "out-of-memory", plan.spec.file, message, "search on a sample, then run the winner on everything"
            )
        scored = "test" if self._folds else "validation"
        if scored not in dataset.parts:
            message = "a search needs validation rows to choose on"
            raise failure(
                "cannot-tune",
                plan.spec.file,
                message,
                "set `validation` in data { }, or pass --folds 5",
                line=plan.spec.lines.get("data.validation", 0),
            )
        key = (id(dataset), repr([(it.labels, it.reconstructs) for it in plan.model.outputs]))
        if key not in self._encoded:
            wanted = {part: rows for part, rows in dataset.parts.items() if part != "test" or self._folds}
            parts = dataset.fitted.encode_parts(plan, wanted, dataset.folds)
            parts["scored"] = parts.pop("test") if self._folds else parts["validation"]
            if plan.train.patience is None:
                # Nothing is chosen by these rows while training, so they may trace the curve that pruning reads.
                parts.setdefault("validation", parts["scored"])
            self._encoded[key] = dataset, parts
        return Prepared(
            Assignment(plan, dataset.fitted.targets, self._engine), self._encoded[key][1], dataset.parts[scored]
        )
