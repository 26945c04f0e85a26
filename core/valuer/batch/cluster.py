"""Scores on a Dask cluster's workers, for those who installed the extra."""

import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from valuer.batch.executors import ChunkExecutor, Pending, inline_executor
from valuer.batch.run import BatchSummary
from valuer.batch.scoring import ChunkTask, ScoredChunk, score
from valuer.errors import ValuerError
from valuer.inference.predictor import Predictor

try:
    from distributed import Client, KilledWorker, WorkerPlugin, get_worker
except ImportError:
    raise ValuerError(
        "[[scheduler]] needs an extra: install Valuer as `valuer[cluster]`."
    ) from None

CONNECT_TIMEOUT = 15


class _ModelPlugin(WorkerPlugin):
    """The scheduler hands a plugin to each worker once, and to any that joins later."""

    def __init__(self, predictor: Predictor) -> None:
        self.predictor = predictor


@contextmanager
def dask_cluster(
    predictor: Predictor, address: str, score_part: Callable[..., BatchSummary]
) -> Iterator[tuple[ChunkExecutor, Callable[[list[Any]], Iterable[BatchSummary]]]]:
    """Yields an executor of chunks, and a function that has workers run `score_part` on parts."""

    def submit(task: ChunkTask) -> Pending:
        return client.submit(_score, name, _Opaque(task), pure=False).result

    def score_all(parts: list[Any]) -> Iterable[BatchSummary]:
        work = [_Opaque(part) for part in parts]
        futures = client.map(partial(_score_part, name, score_part), work, pure=False)
        return (future.result() for future in futures)

    name = f"valuer-{uuid.uuid4().hex}"
    try:
        client = Client(address, timeout=CONNECT_TIMEOUT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ValuerError(f"No Dask scheduler answers at {address}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=CONNECT_TIMEOUT)
            client.register_plugin(_ModelPlugin(predictor), name)
            # For each thread, one chunk is being scored and one is on its way.
            yield ChunkExecutor(submit, 2 * sum(client.nthreads().values())), score_all
        except (TimeoutError, KilledWorker, CancelledError, ImportError, RuntimeError) as error:
            raise ValuerError(
                f"The cluster at {address} could not do the work ({error}). Check that it has "
                "workers, and that they and the scheduler have this version of Valuer."
            ) from None
        finally:
            with suppress(Exception):  # A lost cluster holds no plugin.
                client.unregister_worker_plugin(name)


class _Opaque:
    """Keeps Dask from searching each cell of a task for futures."""

    def __init__(self, content: Any) -> None:
        self.content = content


def _predictor(name: str) -> Predictor:
    plugin = get_worker().plugins[name]
    assert isinstance(plugin, _ModelPlugin)
    return plugin.predictor


def _score(name: str, task: _Opaque) -> ScoredChunk:
    return score(_predictor(name), task.content)


def _score_part(name: str, score_part: Callable[..., BatchSummary], part: _Opaque) -> BatchSummary:
    predictor = _predictor(name)
    return score_part(inline_executor(predictor), predictor, *part.content)
