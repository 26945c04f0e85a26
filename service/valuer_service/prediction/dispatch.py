"""Chooses how a request is scored: in a batch, in this worker, or in the second process."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from valuer.errors import LogError
from valuer.inference.predictor import Predictor
from valuer.schemas.outputs import WarningCode
from valuer.valuation_log.entries import Entry
from valuer_service.monitoring.log_writer import LogWriter, open_log
from valuer_service.monitoring.usage import Usage, UsageCounts
from valuer_service.prediction.batching import Batcher
from valuer_service.prediction.messages import Handler, PredictRequest, PredictResponse
from valuer_service.prediction.offload import OffloadPool
from valuer_service.prediction.rows import JSON_HANDLER
from valuer_service.protocol.body import BodyReader
from valuer_service.protocol.parsing import parse_json
from valuer_service.protocol.query import Query
from valuer_service.registry import Registry
from valuer_service.settings import Settings


class Dispatcher:
    def __init__(
        self, settings: Settings, registry: Registry, usage: Usage, writer: LogWriter | None
    ) -> None:
        self._settings, self._registry, self._usage, self._writer = (
            settings,
            registry,
            usage,
            writer,
        )
        self._batcher, self.offload = Batcher(settings, self.on_predictions), OffloadPool(settings)

    async def dispatch(
        self, name: str, handler: Handler, reader: BodyReader, query: Query
    ) -> PredictResponse:
        if query.version is None:
            predictor = self._registry.get(name)
        else:
            predictor = await self._registry.get_version(name, query.version)
        if (body := await reader.read_if_small()) is not None:
            if handler is JSON_HANDLER and body.startswith(b"{") and not query.options.detailed:
                return await self._batcher.submit(predictor, query.options, parse_json(body))
            request = PredictRequest(body, reader.content_type, query, self._settings, inline=True)
            if (parsed := handler.parse(predictor, request)) is not None:
                answered = handler.predict(predictor, request, parsed)
                logged: asyncio.Future[bool | None] = asyncio.Future()
                self.on_predictions(
                    predictor, answered.usage, answered.entries,
                    lambda done: None if logged.done() else logged.set_result(done),
                )  # fmt: skip
                return answered.write(await logged)
        response, usage, was_logged = await self.offload.run(
            partial(_offloaded, handler), predictor, reader, query
        )
        self._count(predictor, usage, was_logged)
        return response

    def on_predictions(
        self,
        predictor: Predictor,
        usage: UsageCounts,
        entries: list[Entry],
        then: Callable[[bool | None], None],
    ) -> None:
        """Log a batch and count it. `then` gets whether it is in the log, or None if that is
        off."""

        def finish(logged: bool | None) -> None:
            self._count(predictor, usage, logged)
            then(logged)

        if self._writer:
            self._writer.submit(entries, finish)
        else:
            finish(None)

    def _count(self, predictor: Predictor, usage: UsageCounts, logged: bool | None) -> None:
        if logged is False:
            usage.codes.extend([WarningCode.NOT_LOGGED] * usage.rows)
        active = self._registry.snapshot.predictors.get(predictor.name) is predictor
        self._usage.count(predictor, usage, active=active)


def _offloaded(
    handler: Handler, predictor: Predictor, request: PredictRequest
) -> tuple[PredictResponse, UsageCounts, bool | None]:
    """A large request's whole work. The second process has its own connection to the log."""
    answered, logged = (
        handler.predict(predictor, request, handler.parse(predictor, request)),
        None,
    )
    if url := request.settings.database:
        logged = False
        with suppress(LogError):
            open_log(url).record(answered.entries)
            logged = True
    return answered.write(logged), answered.usage, logged
