"""A second process for large requests, so that the worker stays free for small ones.

A thread would not do: parsing holds the interpreter's lock for as long as it takes.
"""

import asyncio
import signal
import time
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from multiprocessing.process import BaseProcess
from typing import Any, TypeVar

from starlette.requests import ClientDisconnect

from valuer.base.processes import child_pool, kill_children
from valuer.inference.predictor import Predictor
from valuer_service.prediction.messages import PredictRequest
from valuer_service.prediction.uploads import too_much_memory
from valuer_service.protocol.body import BodyReader
from valuer_service.protocol.errors import BusyError
from valuer_service.protocol.query import Query
from valuer_service.settings import Settings

JOB_SECONDS = 300  # A job that takes longer is stuck, and its process is ended.
EXIT_SECONDS = 3

Output = TypeVar("Output")

_installed: dict[str, Predictor] = {}  # Filled in the second process only.


class OffloadPool:
    """Runs jobs in order. Its process starts with the first."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._places, self._turn = settings, settings.max_queued, asyncio.Lock()
        self._pool: ProcessPoolExecutor | None = None
        self._sent: dict[str, Predictor] = {}

    async def run(
        self,
        job: Callable[[Predictor, PredictRequest], Output],
        predictor: Predictor,
        reader: BodyReader,
        query: Query,
    ) -> Output:
        """Read the rest of a body, and run `job` on it. A request whose client has gone is
        dropped."""
        if not self._places:  # The place is taken before a large body is read into memory.
            raise BusyError("Too many large requests are waiting. Try again shortly.")
        self._places -= 1
        tasks: list[asyncio.Task[Any]] = []
        try:
            request = PredictRequest(
                await reader.read_all(), reader.content_type, query, self._settings, inline=False
            )
            work = asyncio.create_task(self._in_turn(job, predictor, request))
            tasks += [work, asyncio.create_task(reader.hung_up())]
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            if not work.done():
                raise ClientDisconnect
            return work.result()
        finally:
            self._places += 1
            for task in tasks:
                task.cancel()

    def close(self) -> None:
        """End the second process. The next job starts another."""
        if self._pool:
            kill_children(self._pool)
        self._pool, self._sent = None, {}

    async def _in_turn(
        self,
        job: Callable[[Predictor, PredictRequest], Output],
        predictor: Predictor,
        request: PredictRequest,
    ) -> Output:
        async with self._turn:
            pool = self._pool = self._pool or child_pool(1)
            children = pool._processes
            try:
                if self._sent.get(predictor.name) is not predictor:
                    pool.submit(_install, predictor)
                    self._sent[predictor.name] = predictor
                done = asyncio.wrap_future(pool.submit(_run, job, predictor.name, request))
                return await asyncio.wait_for(done, JOB_SECONDS)
            except asyncio.CancelledError:
                self.close()
                raise
            except (BrokenExecutor, TimeoutError):
                # The workbook reader aborts its process when the memory cap refuses it.
                aborted = -signal.SIGABRT in await _exit_codes(list(children.values()))
                self.close()
                if aborted:
                    raise too_much_memory(self._settings) from None
                raise BusyError("The process for large requests ended midway. Try again.") from None


async def _exit_codes(children: Sequence[BaseProcess]) -> list[int | None]:
    """Polled, since the pool's own thread may be reaping a child, and `join` then returns before
    the code is known. That of a child which is still running is None."""
    deadline = time.monotonic() + EXIT_SECONDS
    while any(child.exitcode is None for child in children) and time.monotonic() < deadline:
        await asyncio.sleep(0.01)
    return [child.exitcode for child in children]


def _install(predictor: Predictor) -> None:
    _installed[predictor.name] = predictor


def _run(
    job: Callable[[Predictor, PredictRequest], Output], name: str, request: PredictRequest
) -> Output:
    return job(_installed[name], request)
