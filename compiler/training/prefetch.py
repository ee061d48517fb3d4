"""Computes an iterator's next item while its last one is in use."""

import time
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")

_WORTH_A_THREAD_SECONDS = 0.001


def prefetched(items: Iterator[Item]) -> Generator[Item, None, None]:
    """Items that are quick on average are computed here, since handing them over would cost more than it saves."""
    excess = 0.0

    def timed() -> Item | None:
        nonlocal excess
        began = time.perf_counter()
        item = next(items, None)
        excess += time.perf_counter() - began - _WORTH_A_THREAD_SECONDS
        return item

    with ThreadPoolExecutor(1) as helper:
        coming: Callable[[], Item | None] = timed
        while (item := coming()) is not None:
            coming = helper.submit(timed).result if excess > 0 else timed
            yield item
