"""`mlp run --watch`: trains again whenever the spec is saved, with TensorFlow and the data kept loaded."""

import shutil
import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from functools import cache, partial
from pathlib import Path

from ..common.diagnostics import Diagnostic, MlpError
from ..common.engines import EngineName
from ..common.progress import Progress
from ..data.opening import SourceCache
from ..pipeline import Job, compile_job
from ..runs.folder import RunFolder
from ..training.named_sets import load_named_set
from ..training.session import start
from ..training.training_data import TrainingData
from ..views.terminal.notes import print_notes

_POLL_SECONDS = 0.05


class _Saved(Exception):
    pass


class _Watcher(Progress):
    """Passes progress on, and stops the work when the file changes."""

    def __init__(self, path: Path) -> None:
        self.shown = Progress()
        self._path = path
        self._stamp = self._now()

    def _now(self) -> tuple[int, int] | None:
        try:
            status = self._path.stat()
        except OSError:
            return None
        return status.st_mtime_ns, status.st_size

    def saved(self) -> bool:
        """Some editors remove the file for a moment while they save it."""
        return self._now() not in (self._stamp, None)

    def stage(self, doing: str) -> None:
        self._stop_if_saved()
        self.shown.stage(doing)

    def advance(self, doing: str, done: float, total: float | None) -> None:
        self._stop_if_saved()
        self.shown.advance(doing, done, total)

    def epoch(self, record: Mapping[str, float | None], epochs: int) -> None:
        self.shown.epoch(record, epochs)

    def _stop_if_saved(self) -> None:
        if self.saved():
            raise _Saved


def watch(
    path: Path,
    read_job: Callable[[], Job],
    parent: Path,
    engine: EngineName | None,
    progress: Callable[[], AbstractContextManager[Progress]],
    on_warnings: Callable[[list[Diagnostic]], None],
    on_end: Callable[[Path | list[Diagnostic]], None],
) -> None:
    """Runs until it is interrupted. A run that a save cuts short is deleted; finished ones stay under `parent`."""
    sources = SourceCache(load_named_set)
    while True:
        watcher = _Watcher(path)
        try:
            compilation = compile_job(read_job(), sources)
            plan, dataset = compilation.ready_to_run()
            on_warnings(compilation.diagnostics)
            print_notes(compilation.notes)
            training_data = TrainingData.of(plan, dataset)
            claim_once = cache(partial(RunFolder.create_under, parent, plan.name))
            with progress() as watcher.shown:
                folder = start(training_data, claim_once, watcher, engine)
            on_end(folder.path)
        except _Saved:
            shutil.rmtree(claim_once().path)
        except MlpError as error:
            on_end(error.diagnostics)
        while not watcher.saved():
            time.sleep(_POLL_SECONDS)
        time.sleep(_POLL_SECONDS)
