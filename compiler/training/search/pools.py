"""Where tasks run: in a process for each core of this machine, or on a Ray cluster."""

import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass, field
from multiprocessing import resource_tracker
from typing import Any, Protocol
from uuid import uuid4

from cachetools import LRUCache

from ...common.diagnostics import failure
from ...common.machine import core_count
from ...common.wording import shorten
from .worker import MOST_PROGRAMS, Assignment, Parts, Result, run_task

MOST_SHIPMENTS = 12
"""How many are kept, both where they are made and in each worker."""
_IDLE_SECONDS = 20
_LISTENING_SECONDS = 0.1
_CALLS_PER_RAY_WORKER = 40
_held: LRUCache[str, Parts] = LRUCache(MOST_SHIPMENTS)


@dataclass(eq=False)
class Shipment:
    """Rows that many tasks use. They travel to each worker once."""

    parts: Parts
    key: str = field(default_factory=lambda: uuid4().hex)
    ray_reference: Any = None


class Pool(Protocol):
    workers: int

    def submit(self, task: Assignment, rows: Shipment) -> "Future[Result]": ...
    def close(self) -> None: ...


@contextmanager
def open_pool(ray_address: str | None) -> Iterator[Pool]:
    pool = _LocalPool() if ray_address is None else _RayPool(ray_address)
    try:
        yield pool
    finally:
        pool.close()


def _shield_new_workers() -> None:
    """A worker inherits this thread's signal mask, and so prints no traceback at a Ctrl-C while it starts."""
    if sys.platform != "win32":
        # loky starts this tracker with its first worker, and starting it clears the mask.
        resource_tracker.ensure_running()
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})


def _start_worker(parent: int) -> None:
    """Ctrl-C is the parent's to handle, and a parent that is killed takes its workers along."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def follow() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    threading.Thread(target=follow, daemon=True).start()


def _run_on_held(task: Assignment, key: str, parts: Parts | None) -> Result | None:
    """None asks for the rows."""
    if parts is not None:
        _held[key] = parts
    return run_task(task, _held[key]) if key in _held else None


class _LocalPool:
    """Each thread here looks after one worker process."""

    def __init__(self) -> None:
        self.workers = core_count()
        self._threads = ThreadPoolExecutor(self.workers)
        self._processes: dict[int, Any] = {}
        self._lock = threading.Lock()
        self._closed = False

    def submit(self, task: Assignment, rows: Shipment) -> "Future[Result]":
        return self._threads.submit(self._run, task, rows)

    def _process(self) -> Any:
        import loky

        with self._lock:
            if self._closed:
                raise RuntimeError("the pool is closed")
            if threading.get_ident() not in self._processes:
                # loky would take the rows and programs that a worker keeps for a leak, and restart it.
                env = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}
                self._processes[threading.get_ident()] = loky.ProcessPoolExecutor(
                    1, timeout=_IDLE_SECONDS, env=env, initializer=_start_worker, initargs=(os.getpid(),)
                )
                _shield_new_workers()
            return self._processes[threading.get_ident()]

    def _run(self, task: Assignment, rows: Shipment) -> Result:
        process, result = self._process(), None
        try:
            result = process.submit(_run_on_held, task, rows.key, None).result()
            result = result or process.submit(_run_on_held, task, rows.key, rows.parts).result()
        finally:
            if result is None or result.programs >= MOST_PROGRAMS:
                self._processes.pop(threading.get_ident(), None)
                process.shutdown(kill_workers=True)
        assert isinstance(result, Result)
        return result

    def close(self) -> None:
        with self._lock:
            self._closed = True
        self._threads.shutdown(wait=False, cancel_futures=True)
        for process in list(self._processes.values()):
            process.shutdown(kill_workers=True)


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
        if self._ours:
            join(address)
        self.workers = max(1, int(ray.cluster_resources().get("CPU", 1)))
        self._run = ray.remote(num_cpus=1, max_retries=5, max_calls=_CALLS_PER_RAY_WORKER)(run_task)

    def submit(self, task: Assignment, rows: Shipment) -> "Future[Result]":
        if rows.ray_reference is None:
            rows.ray_reference = self._ray.put(rows.parts)
        reference = self._run.remote(task, rows.ray_reference)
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
    except Exception as error:  # Whatever ended the worker, such as the system's out-of-memory killer.
        cause = shorten(str(error).strip().splitlines()[-1] if str(error).strip() else type(error).__name__, 200)
        raise failure("worker-failed", "a worker", f"a worker could not finish its model: {cause}") from error
