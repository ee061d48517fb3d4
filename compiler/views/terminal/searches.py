"""Searches and cross-validations, in a terminal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TextIO

from ...common.wording import figure, listing, plural, shorten
from ...runs.searches import CrossValidation, Ranking, Trial
from .text import Line, Shown, heading, table

LEADERS = 8


def describe_folds(found: CrossValidation) -> list[Line]:
    rows = [[shorten(name), figure(mean), f"± {figure(found.std[name])}"] for name, mean in found.mean.items()]
    note = f"the mean and standard deviation over {len(found.scores)} folds"
    return heading("Cross-validation", note) + table(rows, right=[1])


def describe_ranking(ranking: Ranking) -> list[Line]:
    states = [trial.state for trial in ranking.trials]
    counts = listing(f"{states.count(state):,} {state}" for state in dict.fromkeys(states))
    lines = heading(f"The best of {plural(len(states), 'trial')}", counts)
    if leaders := [trial for trial in ranking.trials if trial.state == "complete"][:LEADERS]:
        rows = [
            [str(it.number), figure(it.score), *map(shorten, it.values.values()), f"{it.seconds:.1f}"] for it in leaders
        ]
        lines += table(rows, ["trial", shorten(ranking.score), *leaders[0].values, "seconds"], right=[0, 1])
    if ranking.importance:
        rows = [[name, "█" * round(20 * share), f"{share:.0%}"] for name, share in ranking.importance.items()]
        lines += heading("What mattered", "each setting's share in telling the best trials from the rest") + table(
            rows, right=[2]
        )
    return lines


@contextmanager
def leaderboard(
    stream: TextIO, quiet: bool, total: int | None, ranking: Callable[[], Ranking]
) -> Iterator[Callable[[Trial], None]]:
    """A table that is redrawn in a terminal, and a line for each trial anywhere else."""

    def line(trial: Trial) -> str:
        outcome = " ".join(
            filter(None, (trial.state, "" if trial.score is None else figure(trial.score), shorten(trial.cause, 100)))
        )
        values = "  ".join(f"{name} = {shorten(value)}" for name, value in trial.values.items())
        return f"trial {trial.number}{f'/{total}' if total else ''}  {values}  {outcome}"

    if quiet or not stream.isatty():
        yield lambda trial: None if quiet else print(line(trial), file=stream, flush=True)
        return
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    with Live(
        Text("starting the workers"), console=Console(file=stream), transient=True, redirect_stdout=False
    ) as live:
        yield lambda trial: live.update(Text(f"{line(trial)}\n{Shown.of(describe_ranking(ranking()))}"))
