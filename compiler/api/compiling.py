"""The Python API for specs: compile one, and then show, build or run it."""

import html
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import structs

from ..backends.choice import choose_engine, refuse_unfit_engine
from ..common import limits
from ..common.diagnostics import Diagnostic, MlpError, Source, failure
from ..common.engines import EngineName, refuse_unknown_engine
from ..common.files import PathLike, make_folder, read_bytes, replacing, write_text
from ..common.machine import core_count
from ..common.progress import Progress
from ..data.opening import Sources
from ..language.syntax.recognition import is_spec, not_a_spec
from ..language.syntax.strings import as_spec_text
from ..pipeline import Compilation, Job, compile_job
from ..plan import Plan
from ..plan.document import json_text, read_plan
from ..training.named_sets import load_named_set
from ..views.terminal.notes import print_notes
from ..views.terminal.text import Shown

if TYPE_CHECKING:
    from ..data.dataset import Dataset
    from .runs import Run


def compile(
    spec: PathLike, data: Any = None, set: Mapping[str, object] | None = None, engine: EngineName | None = None
) -> "CompiledPlan":
    """Compiles a spec, given as a path or as text, or opens a plan.json. A mistake raises `MlpError`.

    `data` replaces the spec's source: a path, a mapping of columns, or a pandas, Polars or Arrow table.
    `set` replaces settings and `let` values, as in {"train.epochs": 3}.
    `engine` is "native" or "tensorflow". By default, the plan and the machine decide.
    """
    refuse_unknown_engine(engine)
    if not set and data is None and is_plan(spec):
        return CompiledPlan(read_plan(read_bytes(Path(spec)), spec), None, engine)
    compilation = compile_job(job_of(spec, as_spec_text(set)).on(data))
    compiled = CompiledPlan(compilation.checked_plan(), compilation, engine)
    compiled.to_json()  # A file's name that a run could not store is refused before any work.
    return compiled


def job_of(spec: PathLike, overrides: Mapping[str, str]) -> Job:
    if _is_text(spec):
        return Job(Source("<spec>", str(spec).removeprefix("\ufeff")), Path.cwd(), overrides)
    if is_plan(spec):
        return Job.of_plan(read_plan(read_bytes(Path(spec)), spec), overrides)
    job = Job.of_file(Path(spec), overrides)
    if not is_spec(job.source):
        raise not_a_spec(job.source.name)
    return job


def _is_text(spec: PathLike) -> bool:
    return isinstance(spec, str) and ("\n" in spec or ("{" in spec and "=" in spec))


def is_plan(spec: PathLike) -> bool:
    if _is_text(spec) or Path(spec).suffix.lower() != ".json":
        return False
    return not is_spec(Source(str(spec), read_bytes(Path(spec), limits.SPEC_BYTES).decode(errors="replace")))


def _holds_untrained_model(folder: Path) -> bool:
    """Whether its model.keras still has the first weights of the plan beside it, as an earlier `write` left it."""
    if not ((folder / "model.keras").is_file() and (folder / "plan.json").is_file()):
        return False
    import numpy as np

    from ..backends.keras.network import Network
    from ..backends.keras.saved import load_safely

    try:
        first = Network(compile(folder / "plan.json").plan, {}).model.get_weights()
        stored = load_safely(folder / "model.keras").get_weights()
    except MlpError:
        return False
    return len(first) == len(stored) and all(map(np.array_equal, first, stored))


@dataclass(frozen=True)
class ChosenEngine:
    name: EngineName
    reason: str
    passes: list[str]
    """How it would run the training, as the summary says it."""


class CompiledPlan:
    """A plan, with the data that it was bound to."""

    def __init__(self, plan: Plan, compilation: Compilation | None, engine: EngineName | None = None) -> None:
        refuse_unfit_engine(plan, engine)
        self._wanted_engine = engine
        self.plan = plan
        self.compilation = compilation
        self.dataset = compilation.dataset if compilation else None

    @property
    def parameters(self) -> int:
        return self.plan.model.parameters

    @property
    def warnings(self) -> list[Diagnostic]:
        return self.compilation.diagnostics if self.compilation else []

    @property
    def row_notes(self) -> list[str]:
        """The notes but for the one on unused columns, which are the spec's own choice."""
        return self.compilation.row_notes if self.compilation else []

    @property
    def notes(self) -> list[str]:
        """The rows and columns that were left out, and what was guessed about the data."""
        return self.compilation.notes if self.compilation else []

    @property
    def engine(self) -> ChosenEngine:
        """The engine that would train it on this machine."""
        choice = choose_engine(self.plan, self._wanted_engine)
        return ChosenEngine(choice.name, choice.reason, choice.backend.describe(self.plan, core_count()))

    def described(self) -> dict[str, object]:
        """What `mlp compile --json` prints: the plan, and the engine."""
        return {**structs.asdict(self.plan), "engine": self.engine}

    def to_json(self) -> str:
        return json_text(self.plan)

    def summary(self) -> Shown:
        """The network, its data and its training, as text."""
        from ..views.terminal.summary import summarize

        engine = self.engine
        return Shown.of(summarize(self.plan, self.dataset, engine.name, engine.reason, engine.passes))

    def keras_model(self) -> Any:
        """The untrained Keras model, compiled with the spec's loss and optimizer."""
        from ..backends.keras.network import Network, make_optimizer

        network = Network(self.plan, self.dataset.fitted.targets if self.dataset else {})
        optimizer = make_optimizer(self.plan)
        optimizer.build(network.model.trainable_weights)
        return network.compile(optimizer)

    def write(self, out: PathLike) -> None:
        """Writes plan.json, diagram.svg and the untrained model.keras."""
        from ..runs.guard import refuse_harm
        from ..views.report.diagram import diagram

        folder = Path(out)
        if (folder / "run.json").exists():
            raise failure("run-exists", folder, "this folder holds a run, and a run is never overwritten")
        refuse_harm(folder / "plan.json", self.plan.data.paths.values(), replaces="a plan")
        refuse_harm(folder / "diagram.svg", self.plan.data.paths.values())
        refuse_harm(folder / "model.keras", replaces="a model" if _holds_untrained_model(folder) else None)
        model = self.keras_model()
        make_folder(folder)
        write_text(folder / "plan.json", self.to_json())
        write_text(folder / "diagram.svg", diagram(self.plan))
        with replacing(folder / "model.keras") as partial:
            model.save(partial)

    def run(
        self,
        out: PathLike | None = None,
        quiet: bool = False,
        folds: int | None = None,
        ray: str | None = None,
        engine: EngineName | None = None,
    ) -> "Run":
        """Trains, evaluates and writes a run folder: `out`, or a new one under runs/.

        With `folds`, it cross-validates first, on this machine's cores or on the Ray cluster at that address.
        `engine` overrules the one that was given to `compile`.
        """
        from ..runs.folder import RunFolder
        from ..training.search.folds import Folds
        from ..training.session import start
        from ..training.training_data import TrainingData
        from ..views.terminal.progress import terminal_progress
        from .runs import load

        refuse_unfit_engine(self.plan, engine)
        engine = engine or self._wanted_engine
        with terminal_progress(sys.stderr, quiet) as progress:
            plan, dataset = self.with_data(progress)
        print_notes(() if quiet else self.notes or dataset.facts.notes)
        with terminal_progress(sys.stderr, quiet) as progress:
            progress.stage("encoding the data")
            training_data = TrainingData.of(plan, dataset)
            crossed = None
            if folds:
                # No folder is taken until the folds are done, so the same command works after a stop.
                checked = Folds(self._job(), folds, engine)
                if out:
                    RunFolder.refuse_taken(Path(out))
                crossed = checked.run(ray, progress)

            def claim() -> RunFolder:
                folder = RunFolder.create(Path(out)) if out else RunFolder.create_under(Path("runs"), plan.name)
                if crossed:
                    crossed.write(folder)
                return folder

            folder = start(training_data, claim, progress, engine)
        return load(folder.path)

    def _job(self) -> Job:
        return self.compilation.job if self.compilation else Job.of_plan(self.plan, {})

    def with_data(self, progress: Progress) -> "tuple[Plan, Dataset]":
        """Loads what compiling did not need: a named set, or the data of a stored plan."""
        source = self.plan.data.source
        if self.compilation and (self.dataset or source is None):
            return self.compilation.ready_to_run()
        progress.stage(f"loading {Path(source or '').name}")
        if self.compilation or source is None:
            return compile_job(self._job(), Sources(load_named_set)).ready_to_run()
        from ..data.dataset import prepare_for_plan

        return prepare_for_plan(self.plan, Sources(load_named_set).open(self.plan.data))

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        from ..views.report.diagram import diagram

        return f"{diagram(self.plan)}<pre>{html.escape(self.summary())}</pre>"
