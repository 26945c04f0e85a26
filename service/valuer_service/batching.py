"""Scores in one batch the single rows that arrive in one turn of the event loop.

Calling the kernels costs several times what a row does. Nobody waits for company: a lone row is
answered on the loop's next turn.
"""

import asyncio
from typing import Any, NamedTuple

from pydantic_core import to_json

from valuer.options import Options
from valuer.predictor import Predictor
from valuer_service.tasks import JSON, Reply, tally_of


class _Waiting(NamedTuple):
    row: Any
    reply: asyncio.Future[Reply]


class Batcher:
    def __init__(self) -> None:
        self._batches: dict[tuple[Predictor, int], list[_Waiting]] = {}

    def answer(self, predictor: Predictor, options: Options, row: Any) -> asyncio.Future[Reply]:
        # Equal queries share one Options, whose identity is much quicker to hash than its values.
        loop, key = asyncio.get_running_loop(), (predictor, id(options))
        if key not in self._batches:
            self._batches[key] = []
            loop.call_soon(lambda: _answer(predictor, options, self._batches.pop(key)))
        self._batches[key].append(waiting := _Waiting(row, loop.create_future()))
        return waiting.reply


def _answer(predictor: Predictor, options: Options, batch: list[_Waiting]) -> None:
    batch = [waiting for waiting in batch if not waiting.reply.cancelled()]
    try:
        answers = predictor.answer([waiting.row for waiting in batch], options, numbered=False)
    except Exception as error:
        for waiting in batch:  # So that a bad row fails alone.
            if len(batch) == 1:
                waiting.reply.set_exception(error)
            else:
                _answer(predictor, options, [waiting])
        return
    tally = tally_of(predictor, answers)
    for waiting, result in zip(batch, answers.results, strict=True):
        # The first reply carries the tally of them all.
        waiting.reply.set_result(
            Reply(to_json(result), JSON, tally if waiting is batch[0] else None)
        )
