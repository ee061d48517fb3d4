"""Progress on standard error: a bar in a terminal, and plain lines anywhere else."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TextIO

from rich import progress as bars
from rich.console import Console

from ...common.progress import Progress
from ...common.wording import duration, figure, shorten

_LINE_SECONDS = 5
_MOST_EPOCH_LINES = 50


@contextmanager
def terminal_progress(stream: TextIO, quiet: bool) -> Iterator[Progress]:
    if quiet or not stream.isatty():
        yield Progress() if quiet else _Lines(stream)
        return
    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TextColumn("{task.fields[left]}"),
    )
    with bars.Progress(
        *columns, console=Console(file=stream), transient=True, refresh_per_second=5, redirect_stdout=False
    ) as bar:
        yield _Bar(stream, bar)


class _Lines(Progress):
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._said_at = time.monotonic()
        self._first: tuple[float, float] | None = None
        self._left = ""

    def _say(self, line: str) -> None:
        print(line, file=self._stream, flush=True)
        self._said_at = time.monotonic()

    def stage(self, doing: str) -> None:
        self._first = None

    def advance(self, doing: str, done: float, total: float | None) -> None:
        now = time.monotonic()
        # The first report includes compiling, so the pace is measured from there on.
        began, done_then = self._first = self._first or (now, done)
        self._left = (
            f"{duration((now - began) / (done - done_then) * (total - done))} left"
            if total and total > done > done_then
            else ""
        )
        self._show(doing, done, total)

    def _show(self, doing: str, done: float, total: float | None) -> None:
        if time.monotonic() - self._said_at > _LINE_SECONDS:
            self._say(f"{doing}  {f'{done / total:.0%}' if total else ''}  {self._left}".rstrip())

    def epoch(self, record: Mapping[str, float | None], epochs: int) -> None:
        epoch = int(record["epoch"] or 0)
        if (
            epoch % -(-epochs // _MOST_EPOCH_LINES)
            and epoch not in (1, epochs)
            and time.monotonic() - self._said_at < 1
        ):
            return
        scores = {
            name: value for name, value in record.items() if name not in ("epoch", "seconds") and value is not None
        }
        self._say(self._epoch_line(f"epoch {epoch:>{len(str(epochs))}}/{epochs}", scores))

    def _epoch_line(self, start: str, scores: Mapping[str, float]) -> str:
        return f"{_scores_line(start, scores)}  {self._left}".rstrip()


class _Bar(_Lines):
    def __init__(self, stream: TextIO, bar: bars.Progress) -> None:
        super().__init__(stream)
        self._bar = bar
        self._task = bar.add_task("", total=None, left="")

    def _say(self, line: str) -> None:
        self._bar.console.print(line, markup=False, highlight=False, emoji=False, soft_wrap=True)
        self._said_at = time.monotonic()

    def stage(self, doing: str) -> None:
        super().stage(doing)
        self._bar.remove_task(self._task)
        self._task = self._bar.add_task(doing, total=None, left="")

    def _show(self, doing: str, done: float, total: float | None) -> None:
        self._bar.update(self._task, description=doing, completed=done, total=total, left=self._left)

    def _epoch_line(self, start: str, scores: Mapping[str, float]) -> str:
        return _scores_line(start, scores)


def _scores_line(start: str, scores: Mapping[str, float]) -> str:
    """With many scores, a line has room for the loss and the first metric only."""
    names = [name for name in scores if not name.startswith("val_") and not name.endswith("/loss")]
    chosen = names[:2] if len(scores) > 4 else names
    shown = [name for prefix in ("", "val_") for short in chosen if (name := prefix + short) in scores]
    return "  ".join([start, *(f"{shorten(name)} {figure(scores[name])}" for name in shown)])
