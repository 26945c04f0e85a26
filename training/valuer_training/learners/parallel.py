"""Runs independent fits side by side."""

import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from functools import lru_cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from valuer.base.threads import FIT_THREAD, tuned_for_threads

Item = TypeVar("Item")
Done = TypeVar("Done")

# One for a fit and each of its two folds. More would only wait for the interpreter's lock.
THREADS = 3


def parallel_map(work: Callable[[Item], Done], items: Iterable[Item]) -> list[Done]:
    """Do the work on threads that use one core each.

    Small fits gain little from OpenMP, and crawl under it when a core is busy with a service.
    With one thread each, their sums also come out the same on any machine. An interrupt
    does not wait for the work that is running.
    """
    pool = ThreadPoolExecutor(THREADS, FIT_THREAD, initializer=_limit_to_one_thread)
    is_interrupted = False
    try:
        return list(pool.map(work, items))
    except KeyboardInterrupt:
        is_interrupted = True
        raise
    finally:
        pool.shutdown(wait=not is_interrupted, cancel_futures=True)


def in_parallel(*jobs: Callable[[], Any]) -> list[Any]:
    """The results of some different jobs, done as `parallel_map` does them."""
    return parallel_map(lambda job: job(), jobs)


@contextmanager
def single_threaded() -> Iterator[None]:
    """Hold each fit to one thread, and keep solvers' warnings back: notes report their trouble.

    Filters alone would let warnings through, since scikit-learn resets them from each thread.
    """
    with warnings.catch_warnings(record=True), _limit_to_one_thread(), tuned_for_threads():
        warnings.simplefilter("ignore")
        yield


def _limit_to_one_thread() -> AbstractContextManager[object]:
    limiter: AbstractContextManager[object] = _libraries(len(sys.modules)).limit(limits=1)
    return limiter


@lru_cache(1)
def _libraries(modules: int) -> ThreadpoolController:
    """The BLAS and OpenMP libraries of so many modules. Finding them is slow."""
    return ThreadpoolController()
