"""Scores chunks on this machine's threads. `cluster` does the same on Dask's workers."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from valuer.base.threads import tuned_for_threads
from valuer.batch.scoring import ChunkTask, ScoredChunk, format_results, read_chunk, score
from valuer.inference.predictor import Predictor

MAX_THREADS = 4  # One thread reads and writes for them all, and cannot feed more.

Pending = Callable[[], ScoredChunk]  # Waits for a chunk's results.


@dataclass(frozen=True)
class ChunkExecutor:
    submit: Callable[[ChunkTask], Pending]
    max_pending: int

    def score(self, tasks: Iterable[ChunkTask]) -> Iterator[tuple[ChunkTask, ScoredChunk]]:
        """In order, and reading no further ahead than keeps every worker busy."""
        pending: deque[tuple[ChunkTask, Pending]] = deque()
        for task in tasks:
            pending.append((task, self.submit(task)))
            if len(pending) > self.max_pending:
                yield pending[0][0], pending.popleft()[1]()
        for task, results in pending:
            yield task, results()


def inline_executor(predictor: Predictor) -> ChunkExecutor:
    """An executor that scores each chunk on the caller's thread."""
    return ChunkExecutor(lambda task: partial(score, predictor, task), 0)


@contextmanager
def thread_executor(predictor: Predictor) -> Iterator[ChunkExecutor]:
    """Only the kernels run on other threads. The rest holds the interpreter's lock anyway."""

    def submit(task: ChunkTask) -> Pending:
        read = read_chunk(predictor.schema, task, predictor.resolver)
        batch = pool.submit(predictor.predict_arrays, read.inputs, task.options)
        return lambda: format_results(
            predictor.schema, task, read, predictor.columns(batch.result(), task.options)
        )

    threads = min(max((os.cpu_count() or 1) - 1, 1), MAX_THREADS)  # One core reads and writes.
    with tuned_for_threads(), ThreadPoolExecutor(threads) as pool:
        yield ChunkExecutor(submit, threads + 1)
