"""A second process for large requests, so that the worker stays free for small ones.

A thread would not do: parsing holds the interpreter's lock for as long as it takes.
"""

import asyncio
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import contextmanager

from valuer.predictor import Predictor
from valuer.processes import child_pool
from valuer_service.failures import BusyError
from valuer_service.tasks import Reply, Task, Work

_installed: dict[str, Predictor] = {}  # Filled in the annex's own process only.


class Annex:
    """Runs tasks in order. Its process starts with the first, and has `places` for them."""

    def __init__(self, places: int) -> None:
        self._places = places
        self._pool: ProcessPoolExecutor | None = None
        self._sent: dict[str, Predictor] = {}

    @contextmanager
    def place(self) -> Iterator[None]:
        """Hold a place in the queue, from before a large body is read into memory."""
        if not self._places:
            raise BusyError("Too many large requests are waiting. Try again shortly.")
        self._places -= 1
        try:
            yield
        finally:
            self._places += 1

    async def run(self, work: Work, predictor: Predictor, task: Task) -> Reply:
        if self._pool is None:
            self._pool = child_pool(1)
        pool = self._pool
        try:
            if self._sent.get(predictor.name) is not predictor:
                pool.submit(_install, predictor)
                self._sent[predictor.name] = predictor
            return await asyncio.wrap_future(pool.submit(_run, work, predictor.name, task))
        except BrokenExecutor:
            if pool is self._pool:
                self.close()
            raise BusyError("The process for large requests ended midway. Try again.") from None

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)
        self._pool, self._sent = None, {}


def _install(predictor: Predictor) -> None:
    _installed[predictor.name] = predictor


def _run(work: Work, name: str, task: Task) -> Reply:
    return work(_installed[name], task._replace(in_worker=False))
