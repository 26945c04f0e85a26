"""Who does the scoring: this machine's threads, or a Dask cluster's workers."""

import gc
import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass

from valuer.predictor import Predictor
from valuer.tables.layout import CHUNK_CELLS
from valuer.tables.scoring import Job, Scored, read_job, write_up

MOST_THREADS = 4  # One thread reads and writes for them all, and cannot feed more.
SWITCH_SECONDS = 0.0002


Pending = Callable[[], Scored]  # Waits for a job's results.


@dataclass(frozen=True)
class Crew:
    submit: Callable[[Job], Pending]
    hands: int

    def score(self, jobs: Iterable[Job]) -> Iterator[tuple[Job, Scored]]:
        """In order, and reading no further ahead than keeps every hand busy."""
        pending: deque[tuple[Job, Pending]] = deque()
        for job in jobs:
            pending.append((job, self.submit(job)))
            if len(pending) > self.hands:
                yield pending[0][0], pending.popleft()[1]()
        for job, promised in pending:
            yield job, promised()


@contextmanager
def local_crew(predictor: Predictor) -> Iterator[Crew]:
    """Only the kernels leave this thread. The rest holds the interpreter's lock, and would just
    drag its objects from one core's cache to another's."""

    def submit(job: Job) -> Pending:
        read = read_job(predictor.schema, job)
        outcome = pool.submit(predictor.score, read.usable, job.options.level)
        return lambda: write_up(predictor, job, read, outcome.result())

    # Both settings last until the command ends. Between two kernels a thread waits for the lock,
    # by default for 5 ms; and the rows' many lists would set off collections that find nothing.
    sys.setswitchinterval(SWITCH_SECONDS)
    gc.set_threshold(CHUNK_CELLS)
    threads = min(os.cpu_count() or 1, MOST_THREADS)
    with ThreadPoolExecutor(threads) as pool:
        yield Crew(submit, threads)
