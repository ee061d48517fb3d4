"""The `Engine` whose loop is machine code."""

import threading
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

import numpy as np
from cachetools import LRUCache

from ...data.matrices import Array, Examples
from ...plan import Plan
from ...plan.costs import layer_terms
from ...plan.layer_kinds import kind_of
from .. import Obstacle
from ..batches import in_users_units, loss_count, misfit
from ..choice import unfit
from ..dials import separate_dials
from ..engine import NamedArrays, Outcome, Scales
from ..keras.state import ModelState
from ..slices import sparse_layers
from .crew import Crew
from .job import Job, Source
from .memory import Cell, cells_for
from .origin import origin_of, tracer_of
from .pace import SCORING_BATCH, can_pad, rows_to_score, steps_to_a_call
from .primitives import Extent, Key, NotLowered
from .program import Program, compile_step
from .rows import Rows, pack
from .sharing import Sharing, choose_sharing
from .target import Target, host

_programs: LRUCache[object, Program] = LRUCache(64)
_compiling = threading.Lock()


class NativeEngine:
    """The variables live in its own cells. A Keras model is built, and gets them, only when Keras has work to do."""

    def __init__(
        self, plan: Plan, scales: Scales, cores: int, sharing: Sharing | None = None, target: Target | None = None
    ) -> None:
        self.plan = plan
        self.training_rows = steps_to_a_call(plan) * plan.effective_batch_size
        self.scoring_rows = rows_to_score(plan)
        self.scales, self._tables, self._crew = scales, _tables(plan), Crew(cores)
        self._sharing, self._target = sharing or choose_sharing(plan, cores), target or host()
        self._structure, self._dials = separate_dials(plan)
        self._jobs: dict[object, list[Job]] = {}
        first, self._weights, self._regularized, self._averages, self._names = origin_of(
            (self._structure, plan.train.seed), lambda: self._keras
        )
        # Members that train apart each count their own steps, so such a variable has a cell for each of them.
        self._cells: dict[str, list[Cell]] = {name: [] for name in first}
        self._groups = [
            cells_for([first[it] for it in names], self._tables, self._target.lanes) for names in self._names[True]
        ]
        for names, cells in zip(self._names[True], self._groups, strict=True):
            for name, cell in zip(names, cells, strict=True):
                self._cells[name].append(cell)
        for dial in filter(lambda it: it.is_a_variable, self._dials):
            self.assign({"optimizer.learning_rate": np.array(dial.value)})

    @cached_property
    def _keras(self) -> ModelState:
        return ModelState(self.plan, self.scales)

    def pack_for_training(self, examples: Examples, rows: Array) -> list[Rows]:
        batch = self.plan.effective_batch_size
        whole = len(rows) if can_pad(self.plan, training=True) else len(rows) - len(rows) % batch
        stretches = [(rows[:whole], batch), (rows[whole:], len(rows) - whole)]
        return [pack(self.plan, self.scales, examples, *stretch, True) for stretch in stretches if len(stretch[0])]

    def pack_for_scoring(self, examples: Examples, rows: Array) -> Rows:
        batch = SCORING_BATCH if can_pad(self.plan, training=False) else len(rows)
        return pack(self.plan, self.scales, examples, rows, batch, training=False)

    def train(self, rows: Rows) -> Outcome:
        jobs = self._jobs_for(rows, training=True)
        results = self._room(rows, len(jobs))
        for number, job in enumerate(jobs):
            _start(job, rows, [it[number] for it in results])
        self._crew.train(jobs, len(rows.sizes))
        return self._outcome(jobs, rows, [it.mean(axis=0) if len(jobs) > 1 else it[0] for it in results])

    def evaluate(self, rows: Rows) -> Outcome:
        jobs = self._jobs_for(rows, training=False)
        results = [it[0] for it in self._room(rows, 1)]
        for job in jobs:
            _start(job, rows, results)
        self._crew.score(jobs, len(rows.sizes))
        return self._outcome(jobs, rows, results)

    def _room(self, rows: Rows, groups: int) -> list[Array]:
        """For the losses of each step, and then each output's predictions."""
        steps, outputs = len(rows.sizes), self.plan.model.outputs
        shapes = [(steps, loss_count(self.plan)), *((steps * rows.batch, it.width) for it in outputs)]
        return [np.empty((groups, *shape), np.float32) for shape in shapes]

    def _outcome(self, jobs: list[Job], rows: Rows, results: list[Array]) -> Outcome:
        if any(job.met_a_bad_index for job in jobs):
            raise misfit(self.plan, "they hold a number that the model has no place for")
        losses, *predictions = results
        real = [it[: len(rows.truths[0])] for it in predictions]
        with np.errstate(all="ignore"):
            sums = (rows.sizes[:, None] * losses).sum(axis=0)
        return Outcome(sums, in_users_units(self.plan, self.scales, real))

    def _jobs_for(self, rows: Rows, training: bool) -> list[Job]:
        """In training one for each group of members, and in scoring one for each thread."""
        key = (training, rows.batch, rows.forms)
        if key not in self._jobs:
            everyone = [self._cells[name][0] for name in self._names[False][0]]
            groups = self._groups if training else [everyone] * self._crew.threads
            program, dials = self._program(rows, training), [it.value for it in self._dials]
            self._jobs[key] = [Job(program, [cell.memory for cell in cells], dials) for cells in groups]
        return self._jobs[key]

    def _program(self, rows: Rows, training: bool) -> Program:
        sharing = self._sharing if training and self._sharing.parts > 1 else Sharing()
        key = (self._structure, training, rows.batch, rows.forms, sharing, self._target)
        with _compiling:
            if key not in _programs:
                trace = tracer_of(self._keras, training).trace(rows.batch, self._dials)
                try:
                    _programs[key] = compile_step(trace, rows.forms, self._tables, sharing, self._target)
                except NotLowered as error:
                    raise unfit(self.plan, "native", Obstacle(f"{error} has no native form", 0)) from error
            return _programs[key]

    def weights(self) -> NamedArrays:
        return self._copies(self._weights)

    def variables(self) -> NamedArrays:
        return self._copies(self._cells)

    def _copies(self, names: Iterable[str]) -> NamedArrays:
        return {name: self._cells[name][0].values.copy() for name in names}

    def assign(self, values: NamedArrays) -> None:
        for name, value in values.items():
            for cell in self._cells[name]:
                cell.values[...] = value

    def learning_rates(self, steps: Array) -> list[float]:
        return self._keras.learning_rates(steps)

    def penalty(self) -> float:
        return self._keras_with(self._regularized).penalty() if self._regularized else 0

    def finish(self) -> None:
        self.assign({weight: self._cells[average][0].values for weight, average in self._averages.items()})

    def save(self, path: Path) -> None:
        self._keras_with(self._cells).save(path)

    def _keras_with(self, names: Iterable[str]) -> ModelState:
        self._keras.assign(self._copies(names))
        return self._keras


def _start(job: Job, rows: Rows, results: list[Array]) -> None:
    job.fill(rows.scalings)
    job.start(rows.sources | {Key("result", number): Source(room) for number, room in enumerate(results)})


def _tables(plan: Plan) -> frozenset[Extent]:
    """The shapes of the weights whose rows are picked by number."""
    embeddings = [it for it in plan.model.layers if kind_of(it.layer.name).reads_indices]
    terms = layer_terms(plan)
    shapes = (terms[layer.keras_name][0].shape for layer in [*embeddings, *sparse_layers(plan)])
    return frozenset((rows, columns) for rows, columns in shapes)
