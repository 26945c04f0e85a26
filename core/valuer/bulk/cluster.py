"""A crew of Dask workers, for those who installed the extra."""

import uuid
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress

from valuer.bulk.crews import Crew
from valuer.errors import ValuerError
from valuer.predictor import Predictor
from valuer.tables.scoring import Job, Scored, score

try:
    from distributed import Client, KilledWorker, WorkerPlugin, get_worker
except ImportError:
    raise ValuerError("--scheduler needs an extra: install Valuer as `valuer[cluster]`.") from None

PATIENCE_SECONDS = 15


class _Resident(WorkerPlugin):
    """The scheduler hands a plugin to each worker once, and to any that joins later."""

    def __init__(self, predictor: Predictor) -> None:
        self.predictor = predictor


@contextmanager
def cluster_crew(predictor: Predictor, address: str) -> Iterator[Crew]:
    name = f"valuer-{uuid.uuid4().hex}"
    try:
        client = Client(address, timeout=PATIENCE_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ValuerError(f"No Dask scheduler answers at {address}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=PATIENCE_SECONDS)
            client.register_plugin(_Resident(predictor), name)
            hands = 2 * sum(client.nthreads().values())  # One job each is on its way.
            yield Crew(
                lambda job: client.submit(_score, name, _Parcel(job), pure=False).result, hands
            )
        except (TimeoutError, KilledWorker, CancelledError, ImportError, RuntimeError) as error:
            raise ValuerError(
                f"The cluster at {address} could not do the work ({error}). Check that it has "
                "workers, and that they and the scheduler have this version of Valuer."
            ) from None
        finally:
            with suppress(Exception):  # A lost cluster holds no plugin.
                client.unregister_worker_plugin(name)


class _Parcel:
    """Keeps Dask from searching each cell of a job for futures."""

    def __init__(self, job: Job) -> None:
        self.job = job


def _score(name: str, parcel: _Parcel) -> Scored:
    resident = get_worker().plugins[name]
    assert isinstance(resident, _Resident)
    return score(resident.predictor, parcel.job)
