import asyncio
import json

from tests.support.fixtures import districts, records
from valuer.errors import InputError
from valuer.schemas.options import Options
from valuer_service.prediction.batching import Batcher
from valuer_service.settings import Settings


def answered(predictor, asked, counts=None):
    def count(parts, then):
        ([] if counts is None else counts).extend(scored.settle(None).rows for scored in parts)
        then()

    async def at_once():
        batcher = Batcher(Settings(), count)
        replies = [
            batcher.submit(predictor, options, row, (None, f"L-{row.get('id')}"))
            for options, row in asked
        ]
        return await asyncio.gather(*replies, return_exceptions=True)

    return asyncio.run(at_once())


def test_rows_that_come_together_keep_their_own_answers_and_are_counted_once(trained_store):
    predictor, levels = trained_store.store.load("price"), [Options(), Options(level=0.5)]
    asked = [(levels[n % 2], row | {"id": n}) for n, row in enumerate(records(districts(6)))]
    replies = answered(predictor, asked, counts := [])
    assert [r.body for r in replies] == [answered(predictor, [one])[0].body for one in asked]
    assert [json.loads(r.body)["reference"] for r in replies] == [f"L-{n}" for n in range(6)]
    assert counts == [3, 3]


def test_a_bad_row_fails_alone(trained_store):
    options, rows = (
        Options(),
        [{"wt": 2, "qsec": 18}, {"wt": "x", "qsec": 18}, {"wt": 5, "qsec": 18}],
    )
    first, bad, last = answered(trained_store.store.load("cars"), [(options, row) for row in rows])
    assert isinstance(bad, InputError)
    assert bad.problems[0].loc == ("wt",)
    assert [json.loads(r.body)["prediction"] for r in (first, last)] == ["economical", "thirsty"]
