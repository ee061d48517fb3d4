"""The encoder for dates."""

import numpy as np

from ..columns.dates import DAY
from ..matrices import Array
from .numbers import Step

_CYCLES = ("year", "month", "week", "day")


class DateParts(Step, frozen=True, tag="date_parts"):
    """The trend, (seconds - centre) / spread, then a sine and a cosine for each cycle.

    A missing date is all zeros.
    """

    centre: float
    spread: float
    cycles: list[str]

    @classmethod
    def fit(cls, seconds: Array) -> "DateParts":
        """A cycle in which the training dates never move, such as the day for plain dates, is left out."""
        present = seconds[~np.isnan(seconds)]
        if not len(present):
            return cls(0, 1, [])
        cycles = [cycle for cycle in _CYCLES if np.ptp(_phase(present, cycle)) > 0]
        return cls(float(present.mean()), float(present.std()) or DAY, cycles)

    def apply(self, seconds: Array) -> Array:
        missing = np.isnan(seconds)
        seconds = np.where(missing, self.centre, seconds)
        angles = [2 * np.pi * _phase(seconds, cycle) for cycle in self.cycles]
        waves = [wave(angle) for angle in angles for wave in (np.sin, np.cos)]
        return np.asarray(np.column_stack([(seconds - self.centre) / self.spread, *waves]) * ~missing[:, None])


def _phase(seconds: Array, cycle: str) -> Array:
    """How far through the cycle each moment is, from 0 to 1."""
    days = seconds // DAY
    if cycle == "day":
        return np.asarray(seconds % DAY / DAY)
    if cycle == "week":
        return np.asarray((days + 3) % 7 / 7)
    dates = days.astype("datetime64[D]")
    period = dates.astype("datetime64[Y]" if cycle == "year" else "datetime64[M]")
    start, end = period.astype("datetime64[D]"), (period + 1).astype("datetime64[D]")
    return np.asarray((dates - start) / (end - start))
