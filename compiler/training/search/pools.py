"""Where tasks run: in a thread for each core of this machine, or on a Ray cluster."""

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from threading import Event
from typing import Any, Protocol

from cachetools import LRUCache

from ...backends.choice import load_engine
from ...common.diagnostics import failure
from ...common.machine import core_count
from ...common.signals import uninterrupted
from ...common.wording import shorten
from .preparing import MOST_ENCODINGS
from .worker import Assignment, Parts, Result, run_in_own_process, run_task

_LISTENING_SECONDS = 0.1
_CALLS_PER_RAY_WORKER = 40


class Pool(Protocol):
    workers: int

    def submit(self, task: Assignment, parts: Parts) -> "Future[Result]": ...
    def close(self) -> None: ...


@contextmanager
def open_pool(ray_address: str | None) -> Iterator[Pool]:
    pool = _LocalPool() if ray_address is None else _RayPool(ray_address)
    try:
        yield pool
    finally:
        pool.close()


class _LocalPool:
    """Engines release the GIL while they train, so threads fill the cores, and share the rows and the libraries."""

    def __init__(self) -> None:
        self.workers = core_count()
        self._threads = ThreadPoolExecutor(self.workers, "mlpspec-worker")
        self._closed = Event()

    def submit(self, task: Assignment, parts: Parts) -> "Future[Result]":
        # The libraries load here, since importing them in another thread can crash the process.
        backend = load_engine(task.plan, task.engine).backend
        # A thread whose start is interrupted would not be waited for.
        with uninterrupted():
            return self._threads.submit(run_task, task, parts, backend, self._closed)

    def close(self) -> None:
        """Waits for each thread to end its slice."""
        self._closed.set()
        self._threads.shutdown(cancel_futures=True)


class _RayPool:
    """Ray schedules the tasks, and runs one again elsewhere when its node dies."""

    def __init__(self, address: str) -> None:
        try:
            import ray
        except ImportError as error:
            raise failure("missing-extra", "--ray", "this needs Ray", 'in the clone: pip install ".[ray]"') from error
        from .cluster import join

        self._ray, self._ours = ray, not ray.is_initialized()
        self._under_way: dict[Future[Result], Any] = {}
        self._sent: LRUCache[int, tuple[Parts, Any]] = LRUCache(MOST_ENCODINGS)
        if self._ours:
            join(address)
        self.workers = max(1, int(ray.cluster_resources().get("CPU", 1)))
        self._run = ray.remote(num_cpus=1, max_retries=5, max_calls=_CALLS_PER_RAY_WORKER)(run_in_own_process)

    def submit(self, task: Assignment, parts: Parts) -> "Future[Result]":
        # Rows that many tasks use are sent once. Holding them keeps their id from being used again.
        if id(parts) not in self._sent:
            self._sent[id(parts)] = parts, self._ray.put(parts)
        reference = self._run.remote(task, self._sent[id(parts)][1])
        future: Future[Result] = reference.future()
        self._under_way[future] = reference
        future.add_done_callback(self._under_way.pop)
        return future

    def close(self) -> None:
        if self._ours:
            self._ray.shutdown()
            return
        # The caller's own connection stays open, and these would go on running.
        for reference in list(self._under_way.values()):
            self._ray.cancel(reference, force=True)


def result_of(future: "Future[Result]") -> Result:
    # An endless wait would not hear Ctrl-C on Windows, or under the handler that Polars installs.
    while not future.done():
        wait([future], _LISTENING_SECONDS)
    try:
        return future.result()
    except Exception as error:  # Whatever ended the task, such as a lack of memory or the loss of a node.
        cause = shorten(str(error).strip().splitlines()[-1] if str(error).strip() else type(error).__name__, 200)
        raise failure("worker-failed", "a worker", f"a worker could not finish its model: {cause}") from error
