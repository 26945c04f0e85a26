"""The Open Inference Protocol's JSON tensors, to rows and from answers."""

import json
import math
from dataclasses import dataclass
from functools import partial
from typing import Any

from pydantic import BaseModel, Field, NonNegativeInt
from pydantic_core import to_json

from valuer.base.text import join_truncated, quote
from valuer.errors import InputError
from valuer.inference.predictions import ClassPredictions
from valuer.inference.predictor import Predictor
from valuer.schemas.fields import Schema
from valuer.schemas.options import SALE_LISTS, Options, options_from, reference_from, validated
from valuer.schemas.outputs import OUTPUTS
from valuer.tables.layout import MAX_COLUMNS
from valuer_service.prediction.messages import (
    JSON,
    Decoded,
    PredictRequest,
    PredictResponse,
    check_size,
    is_small,
)
from valuer_service.prediction.score import NOT_LOGGED, Scored
from valuer_service.protocol.parsing import parse_json

# The protocol's tensors are flat, so they cannot hold explanations or comparables.
OPTIONS = {*Options.model_fields, "reference"} - {
    "explain",
    "comparables",
    "max_km",
    "max_age_days",
    *SALE_LISTS,
}
CLIENT_PARAMETERS = {"binary_data_output", "content_type", "headers", "priority", "timeout"}
DATATYPES = {"BOOL", "BYTES", "BF16", "FP16", "FP32", "FP64"}
DATATYPES |= {f"{sign}INT{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)}
WARNINGS_SHOWN = 20


class Tensor(BaseModel):
    name: str = Field(description="A field's name, unless one tensor holds all fields.")
    shape: list[NonNegativeInt] = Field(
        description="The number of rows, and of fields if it holds all."
    )
    datatype: str = Field(description="The protocol's name of the type, as FP64 or BYTES.")
    data: list[Any] = Field(description="The values, row by row.")


class Wanted(BaseModel):
    name: str = Field(description="An output's name.")


class InferenceRequest(BaseModel):
    id: str | None = Field(default=None, description="Comes back in the answer.")
    parameters: dict[str, Any] | None = Field(
        default=None, description="Options, as `level` or `reference`."
    )
    inputs: list[Tensor] = Field(description="The rows, as tensors.")
    outputs: list[Wanted] | None = Field(default=None, description="The outputs that are wanted.")


@dataclass(frozen=True)
class Inference:
    request: InferenceRequest
    columns: dict[str, list[Any]]
    row_count: int
    options: Options
    reference: str | None
    warnings: list[str]

    def rows(self) -> list[dict[str, Any]]:
        """The request's rows as JSON objects."""
        rows = zip(*self.columns.values(), strict=True)
        return [dict(zip(self.columns, row, strict=True)) for row in rows]


def decode_tensors(predictor: Predictor, request: PredictRequest) -> Decoded | None:
    """The handler of an inference request."""
    schema, settings = predictor.schema, request.settings
    inference = _read(parse_json(request.body), schema)
    check_size(inference.row_count, settings, inference.options, settings.max_json_rows)
    if request.inline and not is_small(inference.row_count, len(schema.fields), inference.options):
        return None
    rows = inference.rows()
    wanted = _wanted_outputs(inference, schema, logs=bool(settings.database))
    try:
        inputs = predictor.check_rows(rows, inference.options)
    except InputError as error:
        raise InputError(error.template) from None  # The protocol has room for one message only.
    encode = partial(_encode, inference, wanted)
    references = [[inference.reference] * len(rows)]
    return Decoded([(inputs, lambda: rows)], inference.options, encode, references)


def _read(sent: Any, schema: Schema) -> Inference:
    for key in ("inputs", "outputs") if isinstance(sent, dict) else ():
        if isinstance(sent.get(key), list) and len(sent[key]) > MAX_COLUMNS:
            raise InputError(f"A request has at most {MAX_COLUMNS:,} {key}.")
    request = validated(InferenceRequest, sent)
    columns = _columns(request.inputs, schema)
    if len(counts := set(map(len, columns.values()))) != 1:
        raise InputError("Give one tensor for each field, all with the same number of rows.")
    asked = {name: value for name, value in (request.parameters or {}).items() if name in OPTIONS}
    unknown = sorted((request.parameters or {}).keys() - OPTIONS - CLIENT_PARAMETERS)
    warnings = [f"The parameter {quote(name)} is unknown, and was ignored." for name in unknown[:5]]
    odd = sorted({tensor.datatype for tensor in request.inputs} - DATATYPES)
    warnings += [
        f"The datatype {quote(name)} is unknown. Its values were read as sent." for name in odd[:5]
    ]
    return Inference(
        request, columns, counts.pop(), options_from(asked), reference_from(asked), warnings
    )


def _wanted_outputs(inference: Inference, schema: Schema, *, logs: bool) -> list[dict[str, Any]]:
    """The tensors to answer with. Those beyond `output_tensors` come only when asked for by
    name."""
    usual = {tensor["name"]: tensor for tensor in output_tensors(schema)}
    later = [
        "model_version",
        "matched_by",
        *["as_of"] * bool(schema.date),
        *["valuation_id"] * logs,
    ]
    later += ["confidence", "fsd", "grade"] * schema.target.is_price
    datatypes = {"number": "FP64", "integer": "INT64", "text": "BYTES"}
    known = usual | {name: _describe(name, datatypes[OUTPUTS[name]]) for name in later}
    wanted = dict.fromkeys(output.name for output in inference.request.outputs or ()) or usual
    if unknown := wanted.keys() - known.keys():
        raise InputError(
            f"There is no output {quote(min(unknown))}, only {join_truncated(known, 12)}."
        )
    return [known[name] for name in wanted]


def _encode(
    inference: Inference, wanted: list[dict[str, Any]], parts: list[Scored]
) -> PredictResponse:
    """An output that the model cannot give at this level is left out."""
    data, predictor, batch = parts[0].columns(), parts[0].predictor, parts[0].batch
    for name in ("valuation_id", "matched_by"):  # A tensor holds no null.
        data[name] = [text or "" for text in data.get(name, ())]
    if isinstance(batch.predictions, ClassPredictions):
        data["probabilities"] = batch.predictions.probabilities.ravel().tolist()
    outputs = [
        tensor
        | {"shape": [inference.row_count, *tensor["shape"][1:]], "data": data[tensor["name"]]}
        for tensor in wanted
        if None not in data[tensor["name"]][:1]
    ]
    warnings = inference.warnings + [
        f"row {row}: {warning['code']}: {warning['message']}"
        for row, drawn in sorted(batch.warnings.items())
        for warning in drawn
        if not (row and warning is NOT_LOGGED)  # It holds for every row, so once is enough.
    ]
    parameters = {  # The protocol allows no list here.
        "warnings": join_truncated(warnings, WARNINGS_SHOWN, " | "),
        "labels": (labels := predictor.schema.target.labels) and json.dumps(labels),
        "reference": next(iter(data.get("reference", ())), None),
    }
    answer = {
        **({} if inference.request.id is None else {"id": inference.request.id}),
        "model_name": predictor.name,
        "model_version": str(predictor.version),
        "parameters": {name: text for name, text in parameters.items() if text},
        "outputs": outputs,
    }
    return PredictResponse(to_json(answer), JSON)


def input_tensors(schema: Schema) -> list[dict[str, Any]]:
    """The name, datatype and shape of each field's tensor."""
    return [_describe(f.name, "FP64" if f.kind == "number" else "BYTES") for f in schema.fields]


def output_tensors(schema: Schema) -> list[dict[str, Any]]:
    """Probabilities are in the order of the labels that `/models/{name}` gives."""
    if labels := schema.target.labels:
        return [_describe("prediction", "BYTES"), _describe("probabilities", "FP64", len(labels))]
    return [_describe(name, "FP64") for name in ("prediction", "low", "high")]


def _describe(name: str, datatype: str, *width: int) -> dict[str, Any]:
    return {"name": name, "datatype": datatype, "shape": [-1, *width]}


def _columns(tensors: list[Tensor], schema: Schema) -> dict[str, list[Any]]:
    if len(tensors) == 1 and tensors[0].name not in schema.positions:
        names_rows = tensors[0].name in schema.naming_columns and tensors[0].shape[1:] in ([], [1])
        if not names_rows or (len(schema.fields) == 1 and tensors[0].datatype != "BYTES"):
            return _split_matrix(tensors[0], schema)
    columns = {tensor.name: _flat(tensor) for tensor in tensors}
    if len(columns) < len(tensors):
        raise InputError("Two tensors have the same name.")
    for tensor in tensors:
        if tensor.shape[1:] not in ([], [1]):
            raise InputError(f"{quote(tensor.name)} must have the shape [rows] or [rows, 1].")
    return columns


def _split_matrix(tensor: Tensor, schema: Schema) -> dict[str, list[Any]]:
    width, names = len(schema.fields), join_truncated(map(quote, schema.positions))
    if any(field.kind != "number" for field in schema.fields):
        raise InputError(f"This model has more than numbers: send a tensor for each of {names}.")
    if tensor.shape[1:] != [width]:
        raise InputError(
            f"A lone tensor must have the shape [rows, {width}], in the order {names}."
        )
    data = _flat(tensor)
    return {name: data[position::width] for name, position in schema.positions.items()}


def _flat(tensor: Tensor) -> list[Any]:
    data, width = tensor.data, tensor.shape[1:]
    if data and all(isinstance(row, list) and [len(row)] == width for row in data):
        data = [value for row in data for value in row]
    if len(tensor.shape) > 2 or len(data) != math.prod(tensor.shape):
        raise InputError(
            f"The data of {quote(tensor.name)} does not have the shape that it states."
        )
    return data
