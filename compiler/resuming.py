"""The Python API for continuing a run."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from .data.checksums import data_checksums
from .data.dataset import Fitted, prepare_for_plan
from .diagnostics import failure
from .plan import Plan
from .plan.named_sets import IN_MEMORY, is_named_set
from .runner import session
from .runner.material import Material
from .runs import PathLike, Run
from .sources import Sources
from .store import folder as files
from .store.folder import Checksum, RunFolder
from .syntax.strings import as_spec_text
from .views.progress import terminal_progress

_CHANGEABLE = ("train.epochs", "train.patience", "data.validation", "data.test")


def resume(folder: PathLike, data: Any = None, set: Mapping[str, object] | None = None, quiet: bool = False) -> Run:
    """Continues a run from its last checkpoint, to the result that it would have had uninterrupted.

    `set` may raise "train.epochs" and "train.patience". `data`, "data.validation" and "data.test" say where the same
    data is now.
    """
    run = RunFolder(Path(folder))
    manifest, stored = run.manifest(), run.plan()
    plan = _changed(stored, data, as_spec_text(set), run.path)
    if manifest.finished and plan.train == stored.train:
        return Run(run.path)
    if manifest.finished and not (run.path / files.CHECKPOINT).exists():
        raise failure("cannot-resume", run.path, f"this run's {files.CHECKPOINT} has been removed")
    with terminal_progress(sys.stderr, quiet) as progress:
        progress.stage("loading the data")
        if plan.data.source != IN_MEMORY and not is_named_set(plan.data.source):
            session.refuse_changed_data(manifest.checksums, [Checksum(*it) for it in data_checksums(plan.data, [])])
        plan, dataset = prepare_for_plan(plan, Sources(download=True).open(plan.data, data))
        material = Material.of(plan, dataset, run.read(files.ENCODERS, Fitted))
        session.refuse_changed_data(manifest.checksums, material.checksums)
        session.resume(material, run, progress)
    return Run(run.path)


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
