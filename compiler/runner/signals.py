"""Turns Ctrl-C and SIGTERM into a request to save and stop."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass


class Interrupted(KeyboardInterrupt):
    def __init__(self, message: str, number: int) -> None:
        super().__init__(message)
        self.status = 128 + number


@dataclass
class StopRequest:
    message: str
    patient: bool = False
    """While set, the first signal waits for `stop_if_asked`. Otherwise there is nothing to save, and it acts at
    once.
    """
    number: int | None = None

    def handle(self, number: int, _: object) -> None:
        waits, self.number = self.patient and self.number is None, number
        if not waits:
            self.stop_if_asked()

    def stop_if_asked(self) -> None:
        if self.number is not None:
            raise Interrupted(self.message, self.number)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """For short work that must not be left half done."""
    with stop_requests("interrupted") as stop:
        stop.patient = True
        yield
        stop.stop_if_asked()


@contextmanager
def stop_requests(message: str) -> Iterator[StopRequest]:
    request = StopRequest(message)
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    before = {number: signal.signal(number, request.handle) for number in numbers}
    try:
        yield request
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
