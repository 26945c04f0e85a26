"""Each model's accuracy on its latest closed sales, for `/metrics`."""

import asyncio
from collections.abc import Mapping

from valuer.errors import LogError
from valuer.inference.predictor import Predictor
from valuer.schemas.results import Scores
from valuer_service.monitoring.log_writer import LogWriter

LIVE_SALES = 2_000
WAIT_SECONDS = 1.0  # A slow database must not make a scrape time out.


class LiveAccuracy:
    def __init__(self, writer: LogWriter | None) -> None:
        self._writer = writer
        self._reading: asyncio.Future[dict[str, Scores]] | None = None

    async def by_model(self, predictors: Mapping[str, Predictor]) -> dict[str, Scores]:
        """Empty while the log is off or not available. Scrapes at one time share one reading."""
        if not self._writer:
            return {}
        if not self._reading or self._reading.done():
            self._reading = asyncio.ensure_future(
                asyncio.to_thread(self._read, self._writer, predictors)
            )
        reading = self._reading
        await asyncio.wait([reading], timeout=WAIT_SECONDS)
        return reading.result() if reading.done() else {}

    def _read(self, writer: LogWriter, predictors: Mapping[str, Predictor]) -> dict[str, Scores]:
        from valuer.valuation_log.live_error import live_accuracy

        try:
            return {
                n: live_accuracy(writer.log, p.schema, n, limit=LIVE_SALES)
                for n, p in predictors.items()
            }
        except LogError:
            return {}
