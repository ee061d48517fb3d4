"""The `Engine` whose loop is machine code."""

import threading
from pathlib import Path

import numpy as np
from cachetools import LRUCache

from ...common.diagnostics import MlpError, failure
from ...data.matrices import Array, Examples
from ...plan import Plan
from ...plan.costs import layer_terms
from ...plan.layer_kinds import kind_of
from ..batches import in_users_units
from ..engine import NamedArrays, Outcome, Scales
from ..keras.dials import undialled
from ..keras.state import ModelState
from ..keras.tracing import Tracer
from ..slices import sparse_layers
from .crew import Crew
from .job import Job, Source
from .memory import Cell, cells_for
from .pace import SCORING_BATCH, can_pad, rows_to_score, steps_to_a_call
from .primitives import Extent, Key
from .program import Program, compile_step
from .rows import Misfit, Rows, pack
from .sharing import Sharing, choose_sharing, members_train_apart
from .target import Target, host

_programs: LRUCache[object, Program] = LRUCache(64)
_compiling = threading.Lock()


class NativeEngine(ModelState):
    """While it trains, the variables live in its own cells. The Keras model gets them when Keras has work to do."""

    def __init__(
        self, plan: Plan, scales: Scales, cores: int, sharing: Sharing | None = None, target: Target | None = None
    ) -> None:
        super().__init__(plan, scales)
        self._scales, self._tables, self._crew = scales, _tables(plan), Crew(cores)
        self._sharing, self._target = sharing or choose_sharing(plan, cores), target or host()
        self.training_rows = steps_to_a_call(plan) * plan.effective_batch_size
        self.scoring_rows = rows_to_score(plan)
        self._tracers = {True: Tracer(self, True, members_train_apart(plan)), False: Tracer(self, False)}
        self._jobs: dict[object, list[Job]] = {}
        # Members that train apart each count their own steps, so such variables have a cell for each of them.
        first = super().variables()
        self._cells: dict[str, list[Cell]] = {name: [] for name in first}
        self._groups = []
        for names in self._tracers[True].variable_names():
            self._groups.append(cells_for([np.asarray(first[it]) for it in names], self._tables, self._target.lanes))
            for name, cell in zip(names, self._groups[-1], strict=True):
                self._cells[name].append(cell)

    def pack_for_training(self, examples: Examples, rows: Array) -> list[Rows]:
        batch = self.plan.effective_batch_size
        whole = len(rows) if can_pad(self.plan, training=True) else len(rows) - len(rows) % batch
        stretches = [(rows[:whole], batch), (rows[whole:], len(rows) - whole)]
        return [self._pack(examples, *stretch, training=True) for stretch in stretches if len(stretch[0])]

    def pack_for_scoring(self, examples: Examples, rows: Array) -> Rows:
        return self._pack(examples, rows, SCORING_BATCH if can_pad(self.plan, False) else len(rows), training=False)

    def _pack(self, examples: Examples, rows: Array, batch: int, training: bool) -> Rows:
        try:
            return pack(self.plan, self._scales, examples, rows, batch, training)
        except Misfit as error:
            raise self._misfit(str(error)) from error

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
        losses = (steps, 1 + len(outputs) if len(outputs) > 1 else 1)
        return [np.empty((groups, *it), np.float32) for it in [losses, *((steps * rows.batch, o.width) for o in outputs)]]

    def _outcome(self, jobs: list[Job], rows: Rows, results: list[Array]) -> Outcome:
        if any(job.met_a_bad_index for job in jobs):
            raise self._misfit("they hold a category's or a word's number that the model has no place for")
        losses, *predictions = results
        real = [it[: len(rows.truths[0])] for it in predictions]
        with np.errstate(all="ignore"):
            sums = (rows.sizes[:, None] * losses).sum(axis=0)
        return Outcome(sums, in_users_units(self.plan, self._scales, real))

    def _misfit(self, cause: str) -> MlpError:
        hint = "if the run's plan or encoders were edited, put them back or start a new run"
        return failure("bad-run", self.plan.spec.file, f"the encoded rows do not fit the plan: {cause}", hint)

    def _jobs_for(self, rows: Rows, training: bool) -> list[Job]:
        """In training one for each group of members, and in scoring one for each thread."""
        key = (training, rows.batch, rows.forms)
        if key not in self._jobs:
            tracer, sharing = self._tracers[training], self._sharing if training else Sharing()
            sharing = sharing if sharing.parts > 1 else Sharing()
            shared_key = (*key, undialled(self.plan), sharing, self._target)
            with _compiling:
                if shared_key not in _programs:
                    trace = tracer.trace(rows.batch)
                    _programs[shared_key] = compile_step(trace, rows.forms, self._tables, sharing, self._target)
                program = _programs[shared_key]
            everyone = [[self._cells[it][0] for it in names] for names in self._tracers[False].variable_names()]
            groups, dials = self._groups if training else everyone * self._crew.threads, tracer.dials()
            self._jobs[key] = [Job(program, [cell.memory for cell in cells], dials) for cells in groups]
        return self._jobs[key]

    def weights(self) -> NamedArrays:
        return {name: self._cells[name][0].values.copy() for name in self.named_weights}

    def variables(self) -> NamedArrays:
        return {name: cells[0].values.copy() for name, cells in self._cells.items()}

    def assign(self, values: NamedArrays) -> None:
        for name, value in values.items():
            for cell in self._cells[name]:
                cell.values[...] = value

    def penalty(self) -> float:
        super().assign({name: self._cells[name][0].values for name, it in self.named_weights.items() if it.regularizer})
        return super().penalty()

    def finish(self) -> None:
        if self.optimizer.use_ema:
            super().assign(self.variables())
            super().finish()
            self.assign(super().weights())

    def save(self, path: Path) -> None:
        super().assign(self.variables())
        super().save(path)


def _start(job: Job, rows: Rows, results: list[Array]) -> None:
    job.fill(rows.scalings)
    job.start(rows.sources | {Key("result", number): Source(room) for number, room in enumerate(results)})


def _tables(plan: Plan) -> frozenset[Extent]:
    """The shapes of the weights whose rows are picked by number."""
    embeddings = [it for it in plan.model.layers if kind_of(it.layer.name).reads_indices]
    terms = layer_terms(plan)
    shapes = (terms[layer.keras_name][0].shape for layer in [*embeddings, *sparse_layers(plan)])
    return frozenset((rows, columns) for rows, columns in shapes)
