"""Small curves for a terminal."""

import numpy as np

from ...common.wording import figure, shorten
from ...runs.run import StoredRun
from ..advice import curve
from .text import Line, table

_LEVELS = "▁▂▃▄▅▆▇█"
_WIDTH = 40
_MOST_SCORES = 3


def training_curves(run: StoredRun) -> list[Line]:
    """Each score's two curves share one scale, so that a gap between them shows."""
    rows = []
    for name in [it for it in run.metrics["train"] if not it.endswith("/loss")][:_MOST_SCORES]:
        curves = {label: values for label in (name, f"val_{name}") if (values := curve(run, label))}
        together = [value for values in curves.values() for value in values]
        for label, values in curves.items():
            rows.append(
                [
                    shorten(label),
                    figure(values[0]),
                    _sparkline(values, min(together), max(together)),
                    figure(values[-1]),
                ]
            )
    return table(rows, right=[1])


def _sparkline(values: list[float], low: float, high: float) -> str:
    stretched = np.repeat(values, max(1, _WIDTH // len(values)))
    means = (part.mean() for part in np.array_split(stretched, min(_WIDTH, len(stretched))))
    return "".join(_LEVELS[round((len(_LEVELS) - 1) * (mean - low) / (high - low or 1))] for mean in means)
