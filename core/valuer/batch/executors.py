"""Scores chunks on this machine's threads. `cluster` does the same on Dask's workers."""

import gc
import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from valuer.batch.scoring import ChunkTask, Scored, format_results, read_chunk, score
from valuer.inference.predictor import Predictor
from valuer.tables.layout import CHUNK_CELLS

MAX_THREADS = 4  # One thread reads and writes for them all, and cannot feed more.
SWITCH_SECONDS = 0.0002

Pending = Callable[[], Scored]  # Waits for a chunk's results.


@dataclass(frozen=True)
class ChunkExecutor:
    submit: Callable[[ChunkTask], Pending]
    max_pending: int

    def score(self, tasks: Iterable[ChunkTask]) -> Iterator[tuple[ChunkTask, Scored]]:
        """In order, and reading no further ahead than keeps every worker busy."""
        pending: deque[tuple[ChunkTask, Pending]] = deque()
        for task in tasks:
            pending.append((task, self.submit(task)))
            if len(pending) > self.max_pending:
                yield pending[0][0], pending.popleft()[1]()
        for task, results in pending:
            yield task, results()


def inline_executor(predictor: Predictor) -> ChunkExecutor:
    return ChunkExecutor(lambda task: partial(score, predictor, task), 0)


@contextmanager
def thread_executor(predictor: Predictor) -> Iterator[ChunkExecutor]:
    """Only the kernels run on other threads. The rest holds the interpreter's lock anyway."""

    def submit(task: ChunkTask) -> Pending:
        read = read_chunk(predictor.schema, task)
        batch = pool.submit(predictor.predict_arrays, read.inputs, task.options)
        return lambda: format_results(predictor, task, read, batch.result())

    # Between two kernels a thread waits for the lock, by default for 5 ms; and the rows' many lists
    # would set off garbage collections that find nothing.
    interval, thresholds = sys.getswitchinterval(), gc.get_threshold()
    sys.setswitchinterval(SWITCH_SECONDS)
    gc.set_threshold(CHUNK_CELLS)
    threads = min(os.cpu_count() or 1, MAX_THREADS)
    try:
        with ThreadPoolExecutor(threads) as pool:
            yield ChunkExecutor(submit, threads)
    finally:
        sys.setswitchinterval(interval)
        gc.set_threshold(*thresholds)
