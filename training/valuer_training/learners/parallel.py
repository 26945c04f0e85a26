"""Runs independent fits side by side."""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from threadpoolctl import threadpool_limits

Item = TypeVar("Item")
Done = TypeVar("Done")

MAX_THREADS = 4  # Past a few, they only wait for the interpreter's lock.


def parallel_map(work: Callable[[Item], Done], items: Iterable[Item]) -> list[Done]:
    """Do the work on threads that use one core each.

    Small fits gain little from OpenMP, and crawl under it when a core is busy with a service.
    With one thread each, their sums also come out the same on any machine.
    """
    threads = min(os.cpu_count() or 1, MAX_THREADS)
    pool = ThreadPoolExecutor(threads, initializer=threadpool_limits, initargs=(1,))
    try:
        return list(pool.map(work, items))
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def single_threaded() -> Iterator[None]:
    """Hold each fit to one thread, and keep solvers' warnings back: notes report their trouble.

    Filters alone would let warnings through, since scikit-learn resets them from each thread.
    """
    with warnings.catch_warnings(record=True), threadpool_limits(1):
        warnings.simplefilter("ignore")
        yield
