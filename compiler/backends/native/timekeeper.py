"""Finds out whether helper threads pay just now. The results are the same either way.

They may not when other programs crowd the machine, or when a virtual machine's cores share no cache.
"""

import time
from collections.abc import Callable, Iterator

_STRETCH_SECONDS = 0.025
_TRIAL_SECONDS = 0.003
_FIRST_STEPS = 2


class Timekeeper:
    """Helpers stay as long as they beat one thread's last time. While they do not, they get a trial now and then."""

    def __init__(self, clock: Callable[[], float] = time.perf_counter) -> None:
        self._clock = clock
        self._step_seconds: dict[bool, float] = {}
        self._alone_for = 0.0

    def stretches(self, steps: int) -> Iterator[tuple[range, bool]]:
        """Some steps, and whether to take them with helpers. It times what the caller does with each."""
        done = 0
        while done < steps:
            helped, count = self._next()
            stretch, began = range(done, min(steps, done + count)), self._clock()
            yield stretch, helped
            seconds, done = self._clock() - began, stretch.stop
            self._alone_for = 0 if helped else self._alone_for + seconds
            # A scrap at the end of a call says little.
            if 2 * len(stretch) >= count or len(stretch) == steps:
                self._step_seconds[helped] = max(seconds, 1e-9) / len(stretch)

    def _next(self) -> tuple[bool, int]:
        if True not in self._step_seconds:
            return True, _FIRST_STEPS
        together, alone = self._step_seconds[True], self._step_seconds.get(False)
        if alone is None:
            helped, seconds = False, _TRIAL_SECONDS
        elif together <= alone:
            helped, seconds = True, _STRETCH_SECONDS
        else:
            helped = self._alone_for >= _STRETCH_SECONDS
            seconds = _TRIAL_SECONDS if helped else _STRETCH_SECONDS
        return helped, 1 + int(seconds / min(together, alone or together))
