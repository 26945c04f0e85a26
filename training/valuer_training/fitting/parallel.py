"""Runs independent fits side by side."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from threadpoolctl import threadpool_limits

Item = TypeVar("Item")
Done = TypeVar("Done")

MOST_THREADS = 4  # Past a few, they only wait for the interpreter's lock.


def each(work: Callable[[Item], Done], items: Iterable[Item]) -> list[Done]:
    """Do the work on threads that use one core each.

    Small fits gain little from OpenMP, and crawl under it when a core is busy with a service.
    With one thread each, their sums also come out the same on any machine.
    """
    threads = min(os.cpu_count() or 1, MOST_THREADS)
    pool = ThreadPoolExecutor(threads, initializer=threadpool_limits, initargs=(1,))
    try:
        return list(pool.map(work, items))
    finally:
        pool.shutdown(cancel_futures=True)
