"""Chooses how a request is scored: in a batch, in this worker, or in the second process."""

import asyncio
from collections.abc import Callable
from functools import partial

from valuer.errors import LogError
from valuer.inference.predictor import Predictor
from valuer_service.monitoring.log_writer import COMMIT_SECONDS, LogWriter, open_log
from valuer_service.monitoring.usage import Usage, UsageCounts
from valuer_service.prediction.batching import Batcher
from valuer_service.prediction.messages import Handler, PredictRequest, PredictResponse, score
from valuer_service.prediction.offload import OffloadPool
from valuer_service.prediction.rows import decode_json
from valuer_service.prediction.score import Scored
from valuer_service.protocol.body import BodyReader
from valuer_service.protocol.parsing import parse_json
from valuer_service.protocol.query import Query
from valuer_service.registry import Registry
from valuer_service.settings import Settings

LOGGED_PER_BYTE_SENT = 128  # Enough for the answers to a list of bare identifiers.


class Dispatcher:
    def __init__(
        self, settings: Settings, registry: Registry, usage: Usage, writer: LogWriter | None
    ) -> None:
        self._settings, self._registry = settings, registry
        self._usage, self._writer = usage, writer
        self._batcher, self.offload = Batcher(settings, self._on_scored), OffloadPool(settings)

    async def dispatch(
        self, name: str, handler: Handler, reader: BodyReader, query: Query, caller: str | None
    ) -> PredictResponse:
        """The answer of the model `name` to a request that `handler` decodes. `caller` is the name
        of its key."""
        if query.version is None:
            predictor = self._registry.get(name)
        else:
            predictor = await self._registry.get_version(name, query.version)
        if (body := await reader.read_if_small()) is not None:
            if handler is decode_json and body.startswith(b"{") and not query.options.detailed:
                row, attribution = parse_json(body), (caller, query.reference)
                return await self._batcher.submit(predictor, query.options, row, attribution)
            request = PredictRequest(body, reader.content_type, query, self._settings, inline=True)
            if decoded := handler(predictor, request):
                parts, settled = score(predictor, decoded, request, caller), asyncio.Event()
                self._on_scored(parts, settled.set, fits=_fits_log(parts, request))
                await settled.wait()
                return decoded.encode(parts)
        job = partial(_offloaded, handler, caller)
        response, counts = await self.offload.run(job, predictor, reader, query)
        for usage in counts:
            self._count(predictor, usage)
        return response

    def _on_scored(
        self, parts: list[Scored], then: Callable[[], None], *, fits: bool = True
    ) -> None:
        """Wait for the log, if it is on and the rows `fit` it; count the rows; and call `then`."""

        def settle(logged: bool | None) -> None:
            for scored in parts:
                self._count(scored.predictor, scored.settle(logged))
            then()

        if self._writer and not fits:
            settle(False)
        elif self._writer:
            self._writer.submit([entry for scored in parts for entry in scored.entries], settle)
        else:
            settle(None)

    def _count(self, predictor: Predictor, usage: UsageCounts) -> None:
        active = self._registry.snapshot.predictors.get(predictor.name) is predictor
        self._usage.count(predictor, usage, active=active)


def _fits_log(parts: list[Scored], request: PredictRequest) -> bool:
    """Whether a request's valuations are within the limit on logged bytes."""
    size = sum(entry.size for scored in parts for entry in scored.entries)
    return size <= request.settings.max_logged_bytes + LOGGED_PER_BYTE_SENT * len(request.body)


def _offloaded(
    handler: Handler, caller: str | None, predictor: Predictor, request: PredictRequest
) -> tuple[PredictResponse, list[UsageCounts]]:
    """A large request's whole work. The second process has its own connection to the log."""
    decoded = handler(predictor, request)
    assert decoded, "Only an inline request is too large."
    parts, logged = score(predictor, decoded, request, caller), None
    if url := request.settings.database:
        try:
            if logged := _fits_log(parts, request):
                entries = [entry for scored in parts for entry in scored.entries]
                open_log(url, COMMIT_SECONDS).record(entries)
        except LogError:
            logged = False
    counts = [scored.settle(logged) for scored in parts]
    return decoded.encode(parts), counts
