"""Every kind of request says in its own way whether it is in the log."""

import json

import pytest

from tests.support.running import read_csv
from valuer.schemas.options import Options
from valuer.tables.table import ReadOptions
from valuer_service.prediction.file_answers import decode_table
from valuer_service.prediction.messages import PredictRequest, score
from valuer_service.prediction.rows import decode_json
from valuer_service.prediction.tensors import decode_tensors
from valuer_service.protocol.query import Query
from valuer_service.settings import Settings

TENSOR = {"name": "x", "shape": [2, 2], "datatype": "FP64", "data": [2, 18, 3, 18]}
OUTPUTS = [{"name": "valuation_id"}]


@pytest.mark.parametrize("logged", [True, False])
@pytest.mark.parametrize(
    ("handler", "body", "warnings"),
    [
        (decode_json, json.dumps([{"wt": 2, "qsec": 18}, {"wt": 3, "qsec": 18}]), 2),
        (decode_tensors, json.dumps({"inputs": [TENSOR], "outputs": OUTPUTS}), 1),
        (decode_table, "wt,qsec\n2,18\nheavy,18\n3,18\n", 2),
    ],
)
def test_an_answer_has_its_ids_or_else_not_logged(trained_store, handler, body, warnings, logged):
    predictor, settings = trained_store.store.load("cars"), Settings(log=True)
    query = Query(options=Options(), reading=ReadOptions(), version=None)
    request = PredictRequest(body.encode(), "text/csv", query, settings, inline=True)
    decoded = handler(predictor, request)
    (scored,) = score(predictor, decoded, request, None)
    assert scored.settle(logged).codes == ["not_logged"] * 2 * (not logged)
    text = decoded.encode([scored]).body.decode()
    assert [entry.id in text for entry in scored.entries] == [logged, logged]
    assert text.count("not_logged") == warnings * (not logged)
    assert handler is not decode_table or read_csv(text).valuation_id[1] == ""
