"""Keeps both of two cores busy. Threads are enough, because polars works without Python's lock."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice
from typing import TypeVar

T = TypeVar("T")
U = TypeVar("U")
_WORKERS = 2  # each holds a block of the file, so more would take more memory


def prefetched(items: Iterator[T]) -> Iterator[T]:
    """The same items, each made in a thread while the caller works on the one before."""
    with _pool(1) as pool:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item


def map_in_threads(function: Callable[[T], U], items: Iterator[T]) -> Iterator[U]:
    """Like `Executor.map`, which cannot be used because it takes all the items at once."""
    with _pool(_WORKERS) as pool:
        results = (pool.submit(function, item) for item in items)
        coming = deque(islice(results, _WORKERS))
        while coming:
            coming.extend(islice(results, 1))
            yield coming.popleft().result()


@contextmanager
def _pool(workers: int) -> Iterator[ThreadPoolExecutor]:
    """It does not wait for its threads at the end.

    A reader that is abandoned is closed by the garbage collector, in whichever thread that runs.
    If that thread is just starting, it holds a lock that waiting needs, and would wait for ever.
    """
    pool = ThreadPoolExecutor(workers)
    try:
        yield pool
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
