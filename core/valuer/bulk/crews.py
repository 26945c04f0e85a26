"""Who does the scoring: this machine's threads, or a Dask cluster's workers."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Protocol

from valuer.predictor import Predictor
from valuer.tables.scoring import Job, Scored, score

MOST_THREADS = 4  # Kernels run outside the interpreter's lock, but reading and writing do not.


class Pending(Protocol):
    def result(self) -> Scored: ...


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
                yield pending[0][0], pending.popleft()[1].result()
        for job, promised in pending:
            yield job, promised.result()


@contextmanager
def local_crew(predictor: Predictor) -> Iterator[Crew]:
    threads = min(os.cpu_count() or 1, MOST_THREADS)
    with ThreadPoolExecutor(threads) as pool:
        yield Crew(lambda job: pool.submit(score, predictor, job), threads)
