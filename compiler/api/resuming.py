"""The Python API for continuing a run."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from ..backends.choice import refuse_unfit_engine
from ..common.diagnostics import failure
from ..common.engines import EngineName, refuse_unknown_engine
from ..common.files import PathLike
from ..language.syntax.strings import as_spec_text
from ..plan import Plan
from ..plan.origins import IN_MEMORY
from ..runs import folder as files
from ..runs.folder import RunFolder
from ..runs.soundness import refuse_unsound
from ..training import session
from ..views.terminal.progress import terminal_progress
from .runs import Run

_CHANGEABLE = ("train.epochs", "train.patience", "data.validation", "data.test")


def resume(
    folder: PathLike,
    data: Any = None,
    set: Mapping[str, object] | None = None,
    quiet: bool = False,
    engine: EngineName | None = None,
) -> Run:
    """Continues a run from its last checkpoint, to the result that it would have had uninterrupted.

    `set` may raise "train.epochs" and "train.patience". `data`, "data.validation" and "data.test" say where the same
    data is now. `engine` replaces the one that the run has used so far.
    """
    refuse_unknown_engine(engine)
    run = RunFolder(Path(folder))
    manifest = run.manifest()
    if run.pending.exists():
        # Taking the folder moves in the files of a run that was killed just as it finished.
        with run.in_use():
            manifest = run.manifest()
    refuse_unsound(run)
    stored = run.plan()
    plan = _changed((manifest.finished and run.pending_plan()) or stored, data, as_spec_text(set), run.path)
    if manifest.finished and plan.train == stored.train:
        return _as_it_finished(run)
    if manifest.finished and not any((place / files.CHECKPOINT).exists() for place in (run.path, run.pending)):
        raise failure("cannot-resume", run.path, f"this run's {files.CHECKPOINT} has been removed")
    engine = engine or manifest.engine
    refuse_unfit_engine(plan, engine)
    with terminal_progress(sys.stderr, quiet) as progress:
        progress.stage("loading the data")
        session.train(session.training_data_of(run, plan, data), run, progress, engine)
    return Run(run.path)


def _as_it_finished(run: RunFolder) -> Run:
    if run.pending.exists():
        with run.in_use():
            run.discard_pending()
    finished = Run(run.path)
    if not (run.path / files.REPORT).exists():
        finished.report()
    return finished


def _changed(plan: Plan, source: Any, changes: Mapping[str, str], folder: Path) -> Plan:
    data, train = plan.data, plan.train
    if source is not None:
        data = replace(data, source=os.path.abspath(source) if isinstance(source, str | os.PathLike) else IN_MEMORY)  # noqa: PTH100
    for key, value in changes.items():
        block, _, name = key.partition(".")
        was = getattr(data if block == "data" else train, name) if key in _CHANGEABLE else None
        if block == "train" and was is not None and value.isascii() and value.isdigit() and len(value) < 10:
            train = replace(train, **{name: max(1, int(value))})
        elif block == "data" and was is not None and was.path:
            data = replace(data, **{name: replace(was, path=str(Path(value).absolute()))})
        else:
            hint = "it can take a number for train.epochs or train.patience, and a new place for a data file"
            raise failure("cannot-resume", folder, f"a resumed run cannot take {key}={value}", hint)
    overrides = plan.spec.overrides | {key: value for key, value in changes.items() if key.startswith("train.")}
    return replace(plan, data=data, train=train, spec=replace(plan.spec, overrides=overrides))
