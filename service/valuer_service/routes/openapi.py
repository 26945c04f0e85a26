"""The OpenAPI document, in which each served model is an operation of its own."""

import re
from collections.abc import Iterator
from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from valuer.base.text import format_number, join_truncated
from valuer.inference.predictor import Predictor
from valuer.schemas.fields import Field, Schema
from valuer.schemas.options import Options, Referenced
from valuer.schemas.results import Classification, Valuation
from valuer.schemas.revaluation import BookOptions
from valuer.store.describe import describe_field
from valuer_service.prediction.books import RevaluedFile, TableColumns
from valuer_service.prediction.file_answers import FileSummary
from valuer_service.prediction.tensors import InferenceRequest
from valuer_service.protocol.auth import OPEN_PATHS
from valuer_service.protocol.query import RouteQuery
from valuer_service.protocol.shapes import Failure, ProtocolFailure, Refusal, documented, reference
from valuer_service.state import AppState

Node = dict[str, Any]

BULK = "Predict in bulk"

SHAPES = (
    Valuation,
    Classification,
    Failure,
    ProtocolFailure,
    Refusal,
    InferenceRequest,
    FileSummary,
    RevaluedFile,
    TableColumns,
)
SECURITY = {
    "bearer": {"type": "http", "scheme": "bearer"},
    "header": {"type": "apiKey", "in": "header", "name": "X-API-Key"},
}


def document(app: FastAPI, state: AppState) -> Node:
    """The OpenAPI document, with an operation for each model that is served."""
    spec = get_openapi(
        title=app.title, version=app.version, description=app.description, routes=app.routes
    )
    predictors = state.registry.snapshot.predictors
    _drop_unused_refusals(spec)
    operations = {
        f"/predict/{name}{ending}": {"post": operation}
        for name, predictor in predictors.items()
        for ending, operation in _operations(predictor).items()
    }
    spec["paths"] = operations | spec["paths"]
    modes = [(shape, "validation") for shape in SHAPES]
    _, shapes = models_json_schema(modes, ref_template="#/components/schemas/{model}")  # type: ignore[arg-type]
    rows = {f"{name}.row": _row(predictor) for name, predictor in predictors.items()}
    spec["components"]["schemas"] |= shapes["$defs"] | rows
    spec["tags"] = [{"name": name} for name in ("Predict", "Models", "Market", BULK)]
    if state.keyring.in_use:
        _ask_for_keys(spec, everywhere=state.keyring.required)
    return spec


def _drop_unused_refusals(spec: Node) -> None:
    """FastAPI gives a 422 to every route with a parameter, even one that takes any text."""
    for operation in (each for path in spec["paths"].values() for each in path.values()):
        if "HTTPValidationError" in str(operation["responses"].get("422")):
            del operation["responses"]["422"]


def _operations(predictor: Predictor) -> dict[str, Node]:
    """By the ending of their path. Generated clients need one that takes only an array."""
    main, name = _operation(predictor), predictor.name
    bodies, answer = main["requestBody"]["content"], main["responses"]["200"]

    def narrowed(kind: str, summary: str, body: Node, result: Node) -> Node:
        content = {"application/json": {"schema": result}}
        return main | {
            "tags": [BULK],
            "operationId": f"predict_{name}.{kind}",
            "summary": summary,
            "description": f"As `/predict/{name}`.",
            "requestBody": {"required": True, "content": body},
            "responses": main["responses"] | {"200": {"description": summary, "content": content}},
        }

    rows, results = (
        part["application/json"]["schema"]["anyOf"][1] for part in (bodies, answer["content"])
    )
    array = {"application/json": {"schema": rows, "example": [predictor.schema.example]}}
    form = {"multipart/form-data": bodies["multipart/form-data"]}
    operations = {
        "": main,
        "/rows": narrowed("rows", "A result for each row of an array", array, results),
        "/file": narrowed(
            "file", "A file scored in its own format, with a summary", form, reference(FileSummary)
        ),
    }
    if not predictor.schema.target.is_class:
        summary = "A loan book or a roll valued at one date, with its totals"
        book = narrowed("revalue", summary, form, reference(RevaluedFile))
        header = narrowed("columns", "The names of a file's columns", form, reference(TableColumns))
        operations["/revalue"] = book | {
            "parameters": [*_described(BookOptions), *main["parameters"]]
        }
        operations["/columns"] = header | {"parameters": list(_described(RouteQuery))}
    return operations


def _operation(predictor: Predictor) -> Node:
    name, schema = predictor.name, predictor.schema
    row = {"$ref": f"#/components/schemas/{name}.row"}
    result = reference(Classification if schema.target.is_class else Valuation)
    text = {"schema": {"type": "string"}}
    file = {"type": "string", "format": "binary"}
    form = {"type": "object", "required": ["file"], "properties": {"file": file}}
    bodies = {
        "application/json": {"schema": _one_or_many(row), "example": schema.example},
        "text/csv": {**text, "example": _csv_example(schema)},
        "multipart/form-data": {"schema": form},
    }
    answers = {"application/json": {"schema": _one_or_many(result)}, "text/csv": text}
    return {
        "tags": ["Predict"],
        "operationId": f"predict_{name}",
        "summary": f"{'Classify by' if schema.target.is_class else 'Predict'} {schema.target.name}",
        "description": _description(predictor),
        "parameters": list(_parameters(schema)),
        "requestBody": {"required": True, "content": bodies},
        "responses": {
            "200": {
                "description": "A result for each row, in the form it came in.",
                "content": answers,
            },
            **documented(Failure, 404, 408, 413, 415, 503),
            **documented(Refusal, 422),
        },
    }


def _one_or_many(shape: Node) -> Node:
    return {"anyOf": [shape, {"type": "array", "items": shape}]}


def _description(predictor: Predictor) -> str:
    about = _plain(predictor.manifest.spec.get("description") or "")
    lines = [
        f"| {_plain(field.name)} | {'no' if field.optional else 'yes'} | "
        f"{_plain(describe_field(field))} |"
        for field in predictor.schema.fields
    ]
    table = "\n".join(["| Field | Required | Meaning |", "| --- | --- | --- |", *lines])
    name, target = predictor.name, predictor.schema.target
    if target.above is not None:
        lower, upper = map(_plain, target.labels)
        cut = f"{_plain(target.name)} is above {format_number(target.above)}"
        about += f" The class is {upper} if {cut}, and else {lower}."
    elif target.labels:
        about += f" The classes are {_plain(join_truncated(target.labels, 20))}."
    links = f"[Report](models/{name}/report) · [Web app](app#/models/{name})"
    takes = "It takes one row, an array of rows, or a CSV, xlsx or Parquet file."
    if _knows(predictor):
        schema = predictor.schema
        naming = (
            [schema.id, schema.whole_address] if schema.whole_address else schema.naming_columns
        )
        names = " or ".join(_plain(name) for name in naming if name)
        takes += f" A known property needs no field, only its {names}."
    return f"{about} Version {predictor.version}. {takes}\n\n{links}\n\n{table}".lstrip()


def _parameters(schema: Schema) -> Iterator[Node]:
    unused = {"level" if schema.target.is_class else "threshold"}
    unused |= set() if schema.date else {"as_of", "max_age_days", "own_sales"}
    unused |= set() if schema.coordinates else {"max_km"}
    for options in (Options, Referenced, RouteQuery):
        yield from (each for each in _described(options) if each["name"] not in unused)


def _described(options: type[BaseModel]) -> Iterator[Node]:
    for name, shape in options.model_json_schema()["properties"].items():
        # An option that defaults to None is simply left out, so its shape has no null.
        kept = shape["anyOf"][0] if "anyOf" in shape else shape
        yield {"name": name, "in": "query", "description": shape["description"], "schema": kept}


def _row(predictor: Predictor) -> Node:
    """No field is required of a row that may name a known property instead."""
    schema = predictor.schema
    identifier = {"type": ["string", "integer", "null"], "description": "Comes back in the result."}
    properties = {field.name: _field(field) for field in schema.fields}
    required = [field.name for field in schema.fields if not (field.optional or _knows(predictor))]
    if schema.id and schema.id != "id":
        properties.setdefault(schema.id, identifier | {"description": "Names the property."})
    for name in [*schema.address, *filter(None, [schema.whole_address])]:
        about = (
            "Part of the address."
            if len(schema.address) > 1 and name in schema.address
            else "The address."
        )
        properties.setdefault(name, identifier | {"description": about})
    for part in schema.date_parts:
        properties[part] = identifier | {
            "description": f"With the other parts, in place of {_plain(str(schema.date))}."
        }
    for name in schema.point[:1]:
        about = "Both coordinates in one text, as the training table had them."
        properties.setdefault(name, {"type": ["string", "null"], "description": about})
    return {"type": "object", "properties": {"id": identifier} | properties, "required": required}


def _knows(predictor: Predictor) -> bool:
    return bool(predictor.manifest.properties and predictor.schema.naming_columns)


def _field(field: Field) -> Node:
    kind = "number" if field.kind == "number" else "string"
    shape = {
        "type": [kind, "null"] if field.optional else kind,
        "format": "date" if field.kind == "date" else None,
        "description": _plain(describe_field(field)),
        "minimum": field.minimum,
        "exclusiveMinimum": field.greater_than,
        "maximum": field.maximum,
        "examples": [field.example],
    }
    return {key: value for key, value in shape.items() if value is not None}


def _plain(text: str) -> str:
    """Users' text, such that Markdown finds no markup or link in it."""
    marks = r"[<>&\[\]`*\\|~$#@:]|(?<!\w)_|(?<=www)\."
    return re.sub(marks, lambda m: f"&#{ord(m[0])};", " ".join(text.split()))


def _csv_example(schema: Schema) -> str:
    from valuer.tables.formats.writing import csv_text
    from valuer.tables.table import Table

    example = schema.example
    return "".join(csv_text([Table(tuple(example), [[v] for v in example.values()], [2])]))


def _ask_for_keys(spec: Node, *, everywhere: bool) -> None:
    spec["components"]["securitySchemes"] = SECURITY
    for path in spec["paths"].keys() - OPEN_PATHS:
        for operation in spec["paths"][path].values():
            if not everywhere and "403" not in operation["responses"]:
                continue
            operation["security"] = [{scheme: []} for scheme in SECURITY]
            shape = ProtocolFailure if path.startswith("/v2/") else Failure
            operation["responses"] |= documented(shape, 401)
