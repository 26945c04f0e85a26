"""Takes a request in: has its body read and its work done, and counts it."""

from dataclasses import dataclass

from valuer_service.annex import Annex
from valuer_service.answering import answer_json
from valuer_service.batching import Batcher
from valuer_service.bodies import parse_json
from valuer_service.monitoring.traffic import Traffic
from valuer_service.monitoring.usage import Usage
from valuer_service.query import parse_query
from valuer_service.registry import Registry
from valuer_service.settings import Settings
from valuer_service.tasks import Reply, Task, TooHeavyError, Work
from valuer_service.upload import Upload


@dataclass(frozen=True)
class Desk:
    """All that one worker holds."""

    settings: Settings
    registry: Registry
    traffic: Traffic
    usage: Usage
    batcher: Batcher
    annex: Annex
    started: float  # When the service did, which may be long before this worker.

    async def answer(self, name: str, work: Work, upload: Upload, query_string: bytes) -> Reply:
        """Light work is done at once. Heavy work waits its turn in the annex."""
        predictor, query = self.registry.get(name), parse_query(query_string)
        try:
            if not await upload.read_if_light():
                raise TooHeavyError
            body = upload.body()
            if work is answer_json and body.startswith(b"{") and not query.options.detailed:
                reply = await self.batcher.answer(predictor, query.options, parse_json(body))
            else:
                reply = work(predictor, Task(body, upload.content_type, query, self.settings))
        except TooHeavyError:
            with self.annex.place():
                await upload.read_rest()
                task = Task(upload.body(), upload.content_type, query, self.settings)
                reply = await self.annex.run(work, predictor, task)
        if reply.tally:
            retired = self.registry.catalogue.predictors.get(name) is not predictor
            self.usage.count(predictor, reply.tally, retired=retired)
        return reply
