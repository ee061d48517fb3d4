"""Turns Ctrl-C and SIGTERM into a request to save and stop."""

import _thread
import signal
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import ExtensionFileLoader
from types import FrameType

_REPEAT_SECONDS = 0.1


class Interrupted(KeyboardInterrupt):
    def __init__(self, message: str, number: int) -> None:
        super().__init__(message)
        self.status = 128 + number


class StopRequest:
    """Libraries swallow exceptions, so a signal is repeated until the work has stopped."""

    def __init__(self, message: str) -> None:
        self.message = message
        self.patient = False
        """While set, the first signal waits for `stop_if_asked`. Otherwise there is nothing to save."""
        self.number: int | None = None
        self._repeated = False
        self._closed = threading.Event()
        self._repeater = threading.Thread(target=self._repeat, daemon=True)

    def handle(self, number: int, frame: FrameType | None) -> None:
        first, repeated = self.number is None, self._repeated
        self.number, self._repeated = number, False
        if self._closed.is_set():
            return
        if first:
            self._repeater.start()
        cleaning_up = repeated and sys.exception() is not None
        waiting = self.patient and (first or repeated)
        if not (cleaning_up or waiting or _starts_native_module(frame)):
            self.stop_if_asked()

    def stop_if_asked(self) -> None:
        if self.number is not None:
            raise Interrupted(self.message, self.number)

    def _repeat(self) -> None:
        while not self._closed.wait(_REPEAT_SECONDS):
            self._repeated = True
            _thread.interrupt_main(signal.Signals(self.number or signal.SIGINT))

    def close(self) -> None:
        self._closed.set()
        if self._repeater.is_alive():
            self._repeater.join()


def _starts_native_module(frame: FrameType | None) -> bool:
    """An exception in the midst of that is printed by C code, or aborts the process."""
    loading = (ExtensionFileLoader.create_module.__code__, ExtensionFileLoader.exec_module.__code__)
    return any(outer.f_code in loading for outer, _ in traceback.walk_stack(frame))


@contextmanager
def uninterrupted() -> Iterator[None]:
    """For short work that must not be left half done."""
    with stop_requests("interrupted") as stop:
        stop.patient = True
        yield


@contextmanager
def stop_requests(message: str) -> Iterator[StopRequest]:
    """After a signal it ends with `Interrupted`, whatever a library has made of that exception."""
    request = StopRequest(message)
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    before = {number: signal.signal(number, request.handle) for number in numbers}
    try:
        yield request
    except Exception:
        request.stop_if_asked()
        raise
    finally:
        request.close()
        for number, handler in before.items():
            signal.signal(number, handler)
    request.stop_if_asked()
