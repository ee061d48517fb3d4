"""Finds out whether helper threads pay just now. The results are the same either way.

They may not when other programs crowd the machine, or when a virtual machine's cores share no cache.
"""

import time
from collections.abc import Callable, Iterator

_HELPED_SECONDS = 0.06
"""A helper that has slept takes some milliseconds to get a core of its own, so a shorter spell would misjudge it."""
_ALONE_SECONDS = 0.25
_FIRST_ALONE_SECONDS = 0.003


class Timekeeper:
    """Work goes on in spells. If a spell with helpers was slower than the last one without, the next is without."""

    def __init__(self, clock: Callable[[], float] = time.perf_counter) -> None:
        self._clock = clock
        self._step_seconds: dict[bool, float] = {}
        self._helped, self._length, self._steps, self._seconds = True, _HELPED_SECONDS, 0, 0.0

    def stretches(self, steps: int) -> Iterator[tuple[range, bool]]:
        """Some steps, and whether to take them with helpers. It times what the caller does with each."""
        done = 0
        while done < steps:
            # Each new stretch has to wake the helpers, so theirs goes on to the end of the call.
            count = steps if self._helped else self._steps_left_alone()
            stretch, began = range(done, min(steps, done + count)), self._clock()
            yield stretch, self._helped
            self._note(len(stretch), self._clock() - began)
            done = stretch.stop

    def _steps_left_alone(self) -> int:
        pace = self._step_seconds.get(False) or self._step_seconds[True]
        return 1 + int((self._length - self._seconds) / pace)

    def _note(self, steps: int, seconds: float) -> None:
        self._steps, self._seconds = self._steps + steps, self._seconds + seconds
        pace = self._step_seconds[self._helped] = self._seconds / self._steps
        if self._seconds < self._length:
            return
        if False not in self._step_seconds:
            self._begin_spell(False, _FIRST_ALONE_SECONDS)
        elif self._helped and pace > self._step_seconds[False]:
            self._begin_spell(False, _ALONE_SECONDS)
        else:
            self._begin_spell(True, _HELPED_SECONDS)

    def _begin_spell(self, helped: bool, seconds: float) -> None:
        self._helped, self._length, self._steps, self._seconds = helped, seconds, 0, 0.0
