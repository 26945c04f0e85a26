import asyncio
import json

from tests.support.world import districts, records
from valuer.errors import InputError
from valuer.options import Options
from valuer_service.batching import Batcher


def answered(predictor, asked):
    async def at_once():
        batcher = Batcher()
        replies = [batcher.answer(predictor, options, row) for options, row in asked]
        return await asyncio.gather(*replies, return_exceptions=True)

    return asyncio.run(at_once())


def test_rows_that_come_together_keep_their_own_answers_and_are_counted_once(stocked):
    predictor, levels = stocked.store.load("price"), [Options(), Options(level=0.5)]
    asked = [(levels[n % 2], row | {"id": n}) for n, row in enumerate(records(districts(6)))]
    replies = answered(predictor, asked)
    assert [r.body for r in replies] == [answered(predictor, [one])[0].body for one in asked]
    assert [reply.tally.rows for reply in replies if reply.tally] == [3, 3]


def test_a_bad_row_fails_alone(stocked):
    options, rows = (
        Options(),
        [{"wt": 2, "qsec": 18}, {"wt": "x", "qsec": 18}, {"wt": 5, "qsec": 18}],
    )
    first, bad, last = answered(stocked.store.load("cars"), [(options, row) for row in rows])
    assert isinstance(bad, InputError)
    assert bad.problems[0].loc == ("wt",)
    assert [json.loads(r.body)["prediction"] for r in (first, last)] == ["economical", "thirsty"]
