"""Decodes rows that are sent as JSON objects, and encodes their results."""

from pydantic_core import to_json

from valuer.errors import InputError
from valuer.inference.predictor import Predictor
from valuer_service.prediction.messages import (
    JSON,
    Decoded,
    PredictRequest,
    PredictResponse,
    check_size,
    is_small,
)
from valuer_service.prediction.score import Scored
from valuer_service.protocol.errors import refusal
from valuer_service.protocol.parsing import parse_json


def decode_json(
    predictor: Predictor, request: PredictRequest, *, array_only: bool = False
) -> Decoded | None:
    """The handler of one row, or of an array of rows."""
    sent, settings, options = parse_json(request.body), request.settings, request.query.options
    rows = sent if (several := isinstance(sent, list)) else [sent]
    if array_only and not several:
        raise InputError("This route takes an array of rows.")
    check_size(len(rows), settings, options, settings.max_json_rows)
    if request.inline and not is_small(len(rows), len(predictor.schema.fields), options):
        return None
    try:
        inputs = predictor.check_rows(rows, options, numbered=several)
    except InputError as error:
        raise refusal(error) from None
    return Decoded([(inputs, lambda: rows)], options, _as_array if several else _as_object)


def _as_object(parts: list[Scored]) -> PredictResponse:
    return PredictResponse(parts[0].bodies()[0], JSON)


def _as_array(parts: list[Scored]) -> PredictResponse:
    (scored,) = parts
    body = b"[%b]" % b",".join(scored.bodies()) if scored.logged else to_json(scored.answers())
    return PredictResponse(body, JSON)
