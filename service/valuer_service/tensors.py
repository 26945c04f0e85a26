"""The Open Inference Protocol's JSON tensors, to rows and from answers."""

import json
import math
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, NonNegativeInt, ValidationError

from valuer.errors import InputError, listing, quote
from valuer.options import Options, as_input_error, options_from
from valuer.predictor import Answers, Predictor
from valuer.schema import Schema

OPTIONS = ("level", "threshold", "allow_missing")
WARNINGS_SHOWN = 20


class Tensor(BaseModel):
    name: str
    shape: list[NonNegativeInt]
    datatype: str
    data: list[Any]


class Wanted(BaseModel):
    name: str


class InferenceRequest(BaseModel):
    id: str | None = None
    parameters: dict[str, Any] | None = None
    inputs: list[Tensor]
    outputs: list[Wanted] | None = None


@dataclass(frozen=True)
class Inference:
    request: InferenceRequest
    columns: dict[str, list[Any]]
    row_count: int
    options: Options

    def rows(self) -> list[dict[str, Any]]:
        rows = zip(*self.columns.values(), strict=True)
        return [dict(zip(self.columns, row, strict=True)) for row in rows]


def read_inference(sent: Any, schema: Schema) -> Inference:
    try:
        request = InferenceRequest.model_validate(sent)
    except ValidationError as error:
        raise as_input_error(error) from None
    columns = _columns(request.inputs, schema)
    if len(counts := set(map(len, columns.values()))) != 1:
        raise InputError("Give one tensor for each field, all with the same number of rows.")
    asked = {name: value for name, value in (request.parameters or {}).items() if name in OPTIONS}
    return Inference(request, columns, counts.pop(), options_from(asked))


def write_inference(inference: Inference, predictor: Predictor, answers: Answers) -> dict[str, Any]:
    numbers, request = answers.outcome.numbers, inference.request
    predictions = [result["prediction"] for result in answers.results]
    data = {"prediction": predictions, "probabilities": numbers.ravel().tolist()}
    data |= dict(zip(("low", "high"), numbers.T[1:].tolist(), strict=False))
    outputs = {
        tensor["name"]: tensor
        | {"shape": [len(numbers), *tensor["shape"][1:]], "data": data[tensor["name"]]}
        for tensor in output_tensors(predictor.schema)
        if tensor["name"] in data
    }
    wanted = dict.fromkeys(output.name for output in request.outputs or ()) or outputs
    if unknown := wanted.keys() - outputs.keys():
        raise InputError(f"There is no output {quote(min(unknown))}, only {listing(outputs)}.")
    warnings = [
        f"row {row}: {caution['code']}: {caution['message']}"
        for row, cautions in sorted(answers.outcome.cautions.items())
        for caution in cautions
    ]
    parameters = {  # The protocol allows no list here.
        "warnings": listing(warnings, WARNINGS_SHOWN, " | "),
        "labels": predictor.labels and json.dumps(predictor.labels),
    }
    return {
        **({} if request.id is None else {"id": request.id}),
        "model_name": predictor.name,
        "model_version": str(predictor.version),
        "parameters": {name: text for name, text in parameters.items() if text},
        "outputs": [outputs[name] for name in wanted],
    }


def input_tensors(schema: Schema) -> list[dict[str, Any]]:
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
        return _split_matrix(tensors[0], schema)
    columns = {tensor.name: _flat(tensor) for tensor in tensors}
    if len(columns) < len(tensors):
        raise InputError("Two tensors have the same name.")
    for tensor in tensors:
        if tensor.shape[1:] not in ([], [1]):
            raise InputError(f"{quote(tensor.name)} must have the shape [rows] or [rows, 1].")
    return columns


def _split_matrix(tensor: Tensor, schema: Schema) -> dict[str, list[Any]]:
    width, names = len(schema.fields), listing(map(quote, schema.positions))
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
