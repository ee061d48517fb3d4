"""The threads that work on an engine's jobs. The caller's own is one of them."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial
from itertools import count
from math import gcd

from .job import Job
from .sharing import shares
from .timekeeper import Timekeeper


class Crew:
    def __init__(self, threads: int) -> None:
        self.threads = threads
        self._helpers = ThreadPoolExecutor(max(1, threads - 1))
        self._timekeeper = Timekeeper()

    def train(self, jobs: Sequence[Job], steps: int) -> None:
        """Every job takes every step."""
        if len(jobs) > 1:
            self._train_apart(jobs, steps)
        elif jobs[0].parts == 1:
            jobs[0].work(range(steps))
        else:
            for stretch, helped in self._timekeeper.stretches(steps):
                self._together(partial(jobs[0].work, stretch), jobs[0].parts if helped else 1)

    def _train_apart(self, jobs: Sequence[Job], steps: int) -> None:
        # Five members on two threads come out even if each member's steps are cut in two.
        threads = min(self.threads, len(jobs))
        stretches = shares(steps, threads // gcd(threads, len(jobs)), 1)
        waiting = deque((job, 0) for job in jobs)

        def take_turns(_: int) -> None:
            with suppress(IndexError):
                while True:
                    job, done = waiting.popleft()
                    job.work(stretches[done])
                    if done + 1 < len(stretches):
                        waiting.append((job, done + 1))

        self._together(take_turns, threads)

    def score(self, jobs: Sequence[Job], steps: int) -> None:
        """Each step is taken by one of the jobs, of which there is one for each thread."""
        stretches, numbers = shares(steps, min(steps, 4 * len(jobs)), 1), count()

        def take_steps(thread: int) -> None:
            while (number := next(numbers)) < len(stretches):
                jobs[thread].skip_to(stretches[number].start)
                jobs[thread].work(stretches[number])

        self._together(take_steps, min(steps, len(jobs)))

    def _together(self, work: Callable[[int], None], threads: int) -> None:
        """Any one thread can do all the work, so a helper that has not yet started is not waited for."""
        helping = [self._helpers.submit(work, thread) for thread in range(1, threads)]
        try:
            work(0)
        finally:
            started = [it for it in helping if not it.cancel()]
            wait(started)
        for future in started:
            future.result()
