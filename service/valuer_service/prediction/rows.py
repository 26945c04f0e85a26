"""Handles rows that are sent as JSON objects or as tensors."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from pydantic_core import to_json

from valuer.errors import InputError
from valuer.inference.inputs import Inputs
from valuer.inference.predictor import BatchResult, Predictor
from valuer.inference.tasks import Answer
from valuer.schemas.options import Options
from valuer.valuation_log.entries import Entry, make_entries
from valuer_service.prediction.messages import (
    JSON,
    NOT_LOGGED,
    Answered,
    Handler,
    PredictRequest,
    PredictResponse,
    check_size,
    is_small,
    usage_of,
)
from valuer_service.prediction.tensors import (
    Inference,
    read_inference,
    wanted_outputs,
    write_inference,
)
from valuer_service.protocol.errors import refusal
from valuer_service.protocol.parsing import parse_json
from valuer_service.settings import Settings


class PredictedRows(NamedTuple):
    batch: BatchResult
    results: list[Answer]
    entries: list[Entry]

    def bodies(self, logged: bool | None) -> list[bytes]:
        """Each result as JSON: with its `valuation_id`, or with the warning `not_logged`."""
        if logged:
            return [f'{e.result[:-1]},"valuation_id":"{e.id}"}}'.encode() for e in self.entries]
        if logged is None:
            return list(map(to_json, self.results))
        return [to_json(r | {"warnings": [*r["warnings"], NOT_LOGGED]}) for r in self.results]


def predict_rows(
    predictor: Predictor, rows: Sequence[Any], inputs: Inputs, options: Options, settings: Settings
) -> PredictedRows:
    batch = predictor.predict_arrays(inputs, options)
    results = predictor.answers(inputs, batch, options)
    if not settings.database:
        return PredictedRows(batch, results, [])
    entries = make_entries(predictor, rows, inputs, list(map(to_json, results)), options)
    return PredictedRows(batch, results, entries)


def _parse_json(predictor: Predictor, request: PredictRequest) -> list[Any] | None:
    """The body's value, in a list of its own."""
    sent, settings, options = parse_json(request.body), request.settings, request.query.options
    count = len(sent) if isinstance(sent, list) else 1
    check_size(count, settings, options, settings.max_json_rows)
    return (
        None
        if request.inline and not is_small(count, len(predictor.schema.fields), options)
        else [sent]
    )


def _predict_json(predictor: Predictor, request: PredictRequest, parsed: list[Any]) -> Answered:
    several, options = isinstance(parsed[0], list), request.query.options
    rows = parsed[0] if several else parsed
    try:
        inputs = predictor.check_rows(rows, options, numbered=several)
    except InputError as error:
        raise refusal(error) from None
    found = predict_rows(predictor, rows, inputs, options, request.settings)

    def write(logged: bool | None) -> PredictResponse:
        if several and logged is None:
            return PredictResponse(to_json(found.results), JSON)
        body = b",".join(found.bodies(logged))
        return PredictResponse(b"[%b]" % body if several else body, JSON)

    return Answered(usage_of(predictor, found.batch), found.entries, write)


def _parse_array(predictor: Predictor, request: PredictRequest) -> list[Any] | None:
    parsed = _parse_json(predictor, request)
    if parsed and not isinstance(parsed[0], list):
        raise InputError("This route takes an array of rows.")
    return parsed


def _parse_tensors(predictor: Predictor, request: PredictRequest) -> Inference | None:
    inference, settings = (
        read_inference(parse_json(request.body), predictor.schema),
        request.settings,
    )
    check_size(inference.row_count, settings, inference.options, settings.max_json_rows)
    small = is_small(inference.row_count, len(predictor.schema.fields), inference.options)
    return inference if small or not request.inline else None


def _predict_tensors(
    predictor: Predictor, request: PredictRequest, inference: Inference
) -> Answered:
    rows, options = inference.rows(), inference.options
    wanted = wanted_outputs(inference, predictor.schema, logs=bool(request.settings.database))
    try:
        inputs = predictor.check_rows(rows, options)
    except InputError as error:
        raise InputError(error.template) from None  # The protocol has room for one message only.
    found = predict_rows(predictor, rows, inputs, options, request.settings)

    def write(logged: bool | None) -> PredictResponse:
        ids = [entry.id if logged else "" for entry in found.entries]
        notes = [f"not_logged: {NOT_LOGGED['message']}"] * (logged is False)
        answer = write_inference(inference, predictor, found.batch, wanted, ids, notes)
        return PredictResponse(to_json(answer), JSON)

    return Answered(usage_of(predictor, found.batch), found.entries, write)


JSON_HANDLER = Handler(_parse_json, _predict_json)
ARRAY_HANDLER = Handler(_parse_array, _predict_json)
TENSOR_HANDLER = Handler(_parse_tensors, _predict_tensors)
