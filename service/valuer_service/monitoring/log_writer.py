"""Commits valuations to the log on a thread, many at once, and never holds an answer for long."""

import asyncio
import logging
import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from valuer.errors import LogError
from valuer.valuation_log.entries import Entry

if TYPE_CHECKING:
    from valuer.valuation_log.repository import ValuationLog

COMMIT_SECONDS = 2.0  # An answer waits so long for its commit, and then goes without an id.
RETRY_SECONDS = 0.5  # After a failure, answers do not wait at all for so long.
MAX_WAITING_BYTES = 64 << 20

log = logging.getLogger("valuer")


@cache
def open_log(url: str, *wait_seconds: float) -> "ValuationLog":
    """The log at this URL, which waits for its database as long as usual unless told."""
    from valuer.valuation_log.repository import ValuationLog  # SQLAlchemy is slow to import.

    return ValuationLog(url, *wait_seconds)


@dataclass
class _Batch:
    entries: list[Entry]
    size: int
    then: Callable[[bool], None] | None  # None once it has been called.
    timer: asyncio.TimerHandle | None = None


class LogWriter:
    """Only `_write` runs on the thread. All else belongs to the event loop."""

    def __init__(self, url: str) -> None:
        self.log = open_log(url)
        self._queue: queue.SimpleQueue[_Batch | None] = queue.SimpleQueue()
        self._waiting_bytes, self._overdue, self._retry_at, self._failing = 0, False, 0.0, False

    async def start(self) -> None:
        """Make or migrate the tables now, so that the first answers need not wait for that."""
        loop = asyncio.get_running_loop()
        self._thread = threading.Thread(target=self._write, args=(loop,), daemon=True)
        self._thread.start()
        try:
            await asyncio.to_thread(self.log.check)
        except LogError as error:
            self._finish([], error)

    def close(self) -> None:
        """Write what is waiting, and close the log."""
        self._queue.put(None)
        self._thread.join(COMMIT_SECONDS)
        self.log.close()

    def submit(self, entries: list[Entry], then: Callable[[bool], None]) -> None:
        """Call `then` with True once the entries are committed, or with False if they may not
        be."""
        size = sum(entry.size for entry in entries)
        full = self._waiting_bytes and self._waiting_bytes + size > MAX_WAITING_BYTES
        if full or self._overdue or time.monotonic() < self._retry_at:
            return then(False)
        batch = _Batch(entries, size, then)
        batch.timer = asyncio.get_running_loop().call_later(COMMIT_SECONDS, self._give_up, batch)
        self._waiting_bytes += size
        return self._queue.put(batch)

    def _give_up(self, batch: _Batch) -> None:
        """The database is slow. Until it answers, later batches do not wait for it."""
        self._overdue = True
        _tell(batch, False)

    def _write(self, loop: asyncio.AbstractEventLoop) -> None:
        while first := self._queue.get():
            waiting = [first, *(self._queue.get() for _ in range(self._queue.qsize()))]
            batches, failure = list(filter(None, waiting)), None
            try:
                self.log.record(
                    [entry for batch in batches if batch.then for entry in batch.entries]
                )
            except Exception as error:
                failure = error
            with suppress(RuntimeError):  # The loop has closed.
                loop.call_soon_threadsafe(self._finish, batches, failure)
            if None in waiting:
                return

    def _finish(self, batches: list[_Batch], failure: Exception | None) -> None:
        if failure and not self._failing:
            log.error("%s Answers go on without a valuation_id.", failure)
        elif self._failing and not failure:
            log.info("The valuation log is available again.")
        self._overdue, self._failing = False, bool(failure)
        self._retry_at = time.monotonic() + RETRY_SECONDS if failure else 0.0
        for batch in batches:
            self._waiting_bytes -= batch.size
            _tell(batch, not failure)


def _tell(batch: _Batch, logged: bool) -> None:
    then, batch.then = batch.then, None
    if batch.timer:
        batch.timer.cancel()
    if then:
        then(logged)
