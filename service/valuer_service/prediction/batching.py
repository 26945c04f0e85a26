"""Scores in one batch the single rows that arrive together.

Calling the kernels costs several times what a row does. No row waits for a timer: a lone one is
answered on the event loop's next turn.
"""

import asyncio
from collections.abc import Callable
from typing import Any, NamedTuple

from valuer.inference.predictor import Predictor
from valuer.schemas.options import Options
from valuer.valuation_log.entries import Attribution
from valuer_service.prediction.messages import JSON, PredictResponse
from valuer_service.prediction.score import Scored
from valuer_service.settings import Settings

# Logs and counts some scored rows, and then calls back.
OnScored = Callable[[list[Scored], Callable[[], None]], None]

FULL_BATCH = 64


class _Waiting(NamedTuple):
    row: Any
    attribution: Attribution
    reply: asyncio.Future[PredictResponse]


class Batcher:
    def __init__(self, settings: Settings, on_scored: OnScored) -> None:
        self._logs, self._on_scored = bool(settings.database), on_scored
        self._batches: dict[tuple[Predictor, int], list[_Waiting]] = {}

    def submit(
        self, predictor: Predictor, options: Options, row: Any, attribution: Attribution
    ) -> asyncio.Future[PredictResponse]:
        """Add a row to the batch of its model and options. The future gets its answer."""
        # Equal queries share one Options, whose identity is much quicker to hash than its values.
        loop, key = asyncio.get_running_loop(), (predictor, id(options))
        if key not in self._batches:
            self._batches[key] = []
            loop.call_soon(self._gather, predictor, options, 1)
        self._batches[key].append(waiting := _Waiting(row, attribution, loop.create_future()))
        return waiting.reply

    def _gather(self, predictor: Predictor, options: Options, rows_before: int) -> None:
        """Answer a batch, unless it grew in the last turn of the loop and may grow further."""
        key = predictor, id(options)
        if rows_before < (rows := len(self._batches[key])) < FULL_BATCH:
            asyncio.get_running_loop().call_soon(self._gather, predictor, options, rows)
        else:
            self._answer(predictor, options, self._batches.pop(key))

    def _answer(self, predictor: Predictor, options: Options, batch: list[_Waiting]) -> None:
        rows, attributions = [each.row for each in batch], [each.attribution for each in batch]
        try:
            inputs = predictor.check_rows(rows, options, numbered=False)
            scored = Scored(predictor, inputs, lambda: rows, options, attributions, logs=self._logs)
        except Exception as error:
            for waiting in batch:  # So that a bad row fails alone.
                if len(batch) > 1:
                    self._answer(predictor, options, [waiting])
                elif not waiting.reply.done():
                    waiting.reply.set_exception(error)
            return

        def reply() -> None:
            for waiting, body in zip(batch, scored.bodies(), strict=True):
                if not waiting.reply.done():
                    waiting.reply.set_result(PredictResponse(body, JSON))

        self._on_scored([scored], reply)
