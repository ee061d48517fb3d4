"""The Python API for searching over a spec's `tune` block."""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from ..analysis.resolve.program import SearchRange
from ..common.diagnostics import Diagnostic, Source, failure
from ..common.engines import EngineName, refuse_unknown_engine
from ..common.files import PathLike, read_bytes, read_spec, shell_word, write_text
from ..common.signals import stop_requests, uninterrupted
from ..data.checksums import data_checksums
from ..data.opening import Sources
from ..language.syntax import tree
from ..language.syntax.rewriting import with_values
from ..language.syntax.strings import as_spec_text, quote
from ..pipeline import Compilation, compile_job
from ..plan.document import json_text, parse_versioned
from ..runs import folder as files
from ..runs.folder import RunFolder
from ..runs.searches import Ranking
from ..training.search.pools import open_pool
from ..training.search.preparing import Preparer
from ..training.session import start
from ..training.training_data import TrainingData
from ..views.terminal.notes import print_notes
from ..views.terminal.progress import terminal_progress
from ..views.terminal.searches import describe_ranking, leaderboard
from ..views.terminal.text import Shown
from . import compiling
from .resuming import resume
from .runs import Run

if TYPE_CHECKING:
    from ..training.search.study import Study

_BEST, _RUN = "best.mlp", "run"
_DEFAULTS_OF_VERSION_1 = {"data.copies": "apart", "data.spellings": "merge"}
"""A search's new trials must be scored on the same rows as its earlier ones."""


class _Setup(msgspec.Struct, frozen=True):
    """What must stay the same for a search to go on."""

    format_version: int
    spec: str
    overrides: dict[str, str]
    folds: int | None
    checksums: list[str]


@dataclass(frozen=True)
class Search:
    path: Path
    ranking: Ranking
    spec: Path
    """The winning spec."""
    run: Run

    def __repr__(self) -> str:
        return Shown.of(describe_ranking(self.ranking))


def tune(
    spec: PathLike,
    trials: int | None = None,
    minutes: float | None = None,
    *,
    folds: int | None = None,
    prune: bool = True,
    out: PathLike | None = None,
    data: Any = None,
    set: Mapping[str, object] | None = None,
    ray: str | None = None,
    quiet: bool = False,
    engine: EngineName | None = None,
    on_warnings: Callable[[list[Diagnostic]], None] | None = None,
) -> Search:
    """Searches until there are `trials` in all, or for `minutes`, and then trains the winner.

    With the `out` folder of an earlier search of the same spec and data, it goes on from there.
    Without `engine`, each trial takes the default for its own plan.
    `on_warnings` gets the spec's warnings before the search begins, and may raise to prevent it.
    """
    refuse_unknown_engine(engine)
    if trials is None and minutes is None:
        raise ValueError("pass trials or minutes")
    if any(limit is not None and limit <= 0 for limit in (trials, minutes)):
        raise ValueError("trials and minutes must be more than 0")
    if not find_spec("optuna"):
        raise failure("missing-extra", "mlp tune", "this needs Optuna", 'in the clone: pip install ".[tune]"')
    from ..training.search.trials import Budget, TrialLoop

    job, preparer = compiling.job_of(spec, as_spec_text(set)).on(data), Preparer(folds, engine)
    given, own_overrides = job, dict(job.overrides)
    if (earlier := _earlier_setup(out)) and earlier.format_version == 1:
        own_overrides = dict(job.overrides.items() - _DEFAULTS_OF_VERSION_1.items())
        job = replace(job, overrides={**_DEFAULTS_OF_VERSION_1, **job.overrides})
    compilation = compile_job(job, preparer.sources)
    json_text(compilation.checked_plan())  # A file's name that a run could not store is refused before any work.
    if on_warnings:
        on_warnings(compilation.diagnostics)
    print_notes(() if quiet else compilation.notes)
    plan, _ = compilation.ready_to_run()
    if not _searches(compilation):
        hint = "name a value with `let`, and give it a range: tune { width = choice(32, 64, 128) }"
        raise failure(
            "cannot-tune", job.source.name, "this spec has no tune block, so there is nothing to search", hint
        )
    checksums = data_checksums(plan.data, preparer.prepare(job)[0].parts.values())
    setup = _Setup(files.FOLDER_VERSION, job.source.text, own_overrides, folds, [it for _, it in checksums])
    folder = _study_folder(out, plan.name, setup, earlier)
    again = f"stopped. To go on, run the same command with --out {shell_word(folder.path)}"
    with folder.in_use(), stop_requests(again), _open_study(folder, compilation, folds) as (study, sign):
        if trials is None or len(study.trials) < trials:
            with open_pool(ray) as pool, leaderboard(sys.stderr, quiet, trials, study.ranking) as on_trial:
                TrialLoop(job, study, preparer, Budget(trials, minutes, prune), sign).run(pool, on_trial)
        ranking = study.ranking(with_importance=True)
        _write_winner(folder, replace(compilation, job=given), ranking)
        winner = _train_winner(folder, job.table, preparer.sources, engine, quiet)
        winner.folder.write(files.RANKING, ranking)
        winner.report()
        return Search(folder.path, ranking, folder.path / _BEST, winner)


def _searches(compilation: Compilation) -> list[SearchRange]:
    """A name that --set fixes is not searched."""
    return [it for it in compilation.draft.program.searches if it.name not in compilation.job.overrides]


def _earlier_setup(out: PathLike | None) -> _Setup | None:
    if not out or not (path := Path(out) / files.SEARCH).exists():
        return None
    stored = RunFolder(Path(out)).read(files.SEARCH, _Setup)
    parse_versioned(read_bytes(path), path, "search", files.FOLDER_VERSION)
    return stored


def _study_folder(out: PathLike | None, name: str, setup: _Setup, earlier: _Setup | None) -> RunFolder:
    if out and earlier:
        if msgspec.structs.replace(earlier, format_version=setup.format_version) != setup:
            message = "this folder holds a search of another spec, or with other data, settings or folds"
            raise failure("run-exists", out, message, "pass another --out, or none")
        return RunFolder(Path(out))
    with uninterrupted():
        folder = RunFolder.create(Path(out)) if out else RunFolder.create_under(Path("runs"), f"{name}-tune")
        folder.write(files.SEARCH, setup)
        write_text(folder.path / files.SPEC, setup.spec)
    return folder


@contextmanager
def _open_study(folder: RunFolder, compilation: Compilation, folds: int | None) -> "Iterator[tuple[Study, int]]":
    from ..training.search.database import damaged_study, stored_study
    from ..training.search.study import Study

    train = compilation.checked_plan().train
    name, sign = train.monitor.removeprefix("val_"), 1 if train.monitor_best == "min" else -1
    score = f"{name} over {folds} folds" if folds else f"val_{name}"
    with stored_study(folder.path / files.STUDY) as stored:
        study = Study(stored, _searches(compilation), train.seed, score, sign)
        if not study.trials and (folder.path / _BEST).exists():
            raise damaged_study(folder.path / files.STUDY, "it has none, though the search has a winner")
        study.begin_with({it.name.text: it.value.span for it in compilation.spec.items if isinstance(it, tree.Let)})
        yield study, sign


def _write_winner(folder: RunFolder, compilation: Compilation, ranking: Ranking) -> None:
    """The run of an earlier winner, and an edited spec, are moved aside."""
    job, data, winner = compilation.job, compilation.checked_plan().data, ranking.trials[0]
    if winner.state != "complete":
        raise failure(
            "cannot-tune",
            job.source.name,
            "no trial finished",
            *{f"{it.state} {it.cause}".strip(): None for it in ranking.trials[:3]},
        )
    # The spec will lie in another folder, so its paths are written out in full.
    values = {key: _as_written(compilation, key, text) for key, text in job.overrides.items()}
    values |= winner.values | {f"data.{setting}": quote(path) for setting, path in data.paths.items()}
    text = with_values(Source(_BEST, job.source.text), values)
    run, best = folder.path / _RUN, folder.path / _BEST
    trained = RunFolder(run).plan().spec.text if (run / files.MANIFEST).exists() else None
    outdated = [run] if run.exists() and trained != text else []
    edited = [best] if best.exists() and read_spec(best).text not in (text, trained) else []
    if outdated or edited:
        earlier = RunFolder.create_under(folder.path, "earlier").path
        print_notes(f"the earlier {path.name} is now {path.rename(earlier / path.name)}" for path in outdated + edited)
    write_text(best, text)


def _train_winner(folder: RunFolder, table: Any, sources: Sources, engine: EngineName | None, quiet: bool) -> Run:
    """Only here are the test rows scored."""
    run = folder.path / _RUN
    if run.exists():
        return resume(run, table, quiet=quiet, engine=engine)
    job = compiling.job_of(folder.path / _BEST, {}).on(table)
    plan, dataset = compile_job(job, sources, quick=True).ready_to_run()
    with terminal_progress(sys.stderr, quiet) as progress:
        progress.stage("encoding the data")
        start(TrainingData.of(plan, dataset), lambda: RunFolder.create(run), progress, engine)
    return Run(run)


def _as_written(compilation: Compilation, key: str, text: str) -> str:
    """`--set` takes a string without its quotes, and a spec does not."""
    block, _, name = key.partition(".")
    program = compilation.draft.program
    value = {"data": program.data, "train": program.train}[block][name] if name else None
    return quote(value) if isinstance(value, str) else text
