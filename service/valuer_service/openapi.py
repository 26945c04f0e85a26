"""The OpenAPI document, in which each served model is an operation of its own."""

import re
from collections.abc import Iterator
from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic.json_schema import models_json_schema

from valuer.description import meaning
from valuer.options import Options
from valuer.predictor import Predictor
from valuer.results import Classification, Valuation
from valuer.schema import Field, Schema
from valuer_service.access import OPEN_PATHS
from valuer_service.desk import Desk
from valuer_service.query import ReadQuery
from valuer_service.shapes import Failure, ProtocolFailure, Refusal, documented, reference
from valuer_service.tensors import InferenceRequest

Node = dict[str, Any]

SHAPES = (Valuation, Classification, Failure, ProtocolFailure, Refusal, InferenceRequest)
SECURITY = {
    "bearer": {"type": "http", "scheme": "bearer"},
    "header": {"type": "apiKey", "in": "header", "name": "X-API-Key"},
}


def document(app: FastAPI, desk: Desk) -> Node:
    spec = get_openapi(
        title=app.title, version=app.version, description=app.description, routes=app.routes
    )
    predictors = desk.registry.catalogue.predictors
    operations = {f"/predict/{name}": {"post": _operation(p)} for name, p in predictors.items()}
    spec["paths"] = operations | spec["paths"]
    modes = [(shape, "validation") for shape in SHAPES]
    _, shapes = models_json_schema(modes, ref_template="#/components/schemas/{model}")  # type: ignore[arg-type]
    rows = {f"{name}.row": _row(predictor.schema) for name, predictor in predictors.items()}
    spec["components"]["schemas"] |= shapes["$defs"] | rows
    if desk.settings.api_keys:
        _ask_for_keys(spec)
    return spec


def _operation(predictor: Predictor) -> Node:
    name, schema = predictor.name, predictor.schema
    row = {"$ref": f"#/components/schemas/{name}.row"}
    result = reference(Classification if predictor.labels else Valuation)
    text = {"schema": {"type": "string"}}
    form = {
        "type": "object",
        "required": ["file"],
        "properties": {"file": {"type": "string", "format": "binary"}},
    }
    bodies = {
        "application/json": {"schema": _one_or_many(row), "example": schema.example},
        "text/csv": {**text, "example": _csv_example(schema)},
        "multipart/form-data": {"schema": form},
    }
    answers = {"application/json": {"schema": _one_or_many(result)}, "text/csv": text}
    return {
        "tags": ["Predict"],
        "operationId": f"predict_{name}",
        "summary": f"{'Classify by' if predictor.labels else 'Predict'} {schema.target.name}",
        "description": _description(predictor),
        "parameters": list(_parameters(schema)),
        "requestBody": {"required": True, "content": bodies},
        "responses": {
            "200": {
                "description": "A result for each row, in the form it came in.",
                "content": answers,
            },
            **documented(Failure, 404, 413, 503),
            **documented(Refusal, 422),
        },
    }


def _one_or_many(shape: Node) -> Node:
    return {"anyOf": [shape, {"type": "array", "items": shape}]}


def _description(predictor: Predictor) -> str:
    about = _plain(predictor.manifest.spec.get("description") or "")
    lines = [
        f"| {_plain(field.name)} | {'no' if field.optional else 'yes'} | {_plain(meaning(field))} |"
        for field in predictor.schema.fields
    ]
    table = "\n".join(["| Field | Required | Meaning |", "| --- | --- | --- |", *lines])
    return f"{about} Version {predictor.version}.\n\n{table}".lstrip()


def _parameters(schema: Schema) -> Iterator[Node]:
    unused = "level" if schema.target.labels else "threshold"
    for options in (Options, ReadQuery):
        for name, shape in options.model_json_schema()["properties"].items():
            if name != unused:
                # An option that defaults to None is simply left out, so its shape has no null.
                kept = shape["anyOf"][0] if "anyOf" in shape else shape
                yield {
                    "name": name,
                    "in": "query",
                    "description": shape["description"],
                    "schema": kept,
                }


def _row(schema: Schema) -> Node:
    identifier = {"type": ["string", "integer", "null"], "description": "Comes back in the result."}
    properties = {field.name: _field(field) for field in schema.fields}
    required = [field.name for field in schema.fields if not field.optional]
    return {"type": "object", "properties": {"id": identifier} | properties, "required": required}


def _field(field: Field) -> Node:
    kind = "number" if field.kind == "number" else "string"
    shape = {
        "type": [kind, "null"] if field.optional else kind,
        "format": "date" if field.kind == "date" else None,
        "description": _plain(meaning(field)),
        "minimum": field.minimum,
        "exclusiveMinimum": field.greater_than,
        "maximum": field.maximum,
        "examples": [field.example],
    }
    return {key: value for key, value in shape.items() if value is not None}


def _plain(text: str) -> str:
    """Users' text, such that Markdown finds no markup or link in it."""
    return re.sub(
        r"[<>&\[\]`*\\|~$#@:]|(?<!\w)_|(?<=www)\.",
        lambda m: f"&#{ord(m[0])};",
        " ".join(text.split()),
    )


def _csv_example(schema: Schema) -> str:
    from valuer.tables.table import Table
    from valuer.tables.writing import csv_text

    example = schema.example
    return "".join(csv_text([Table(tuple(example), [[v] for v in example.values()], [2])]))


def _ask_for_keys(spec: Node) -> None:
    spec["components"]["securitySchemes"] = SECURITY
    for path in spec["paths"].keys() - OPEN_PATHS:
        for operation in spec["paths"][path].values():
            operation["security"] = [{scheme: []} for scheme in SECURITY]
            shape = ProtocolFailure if path.startswith("/v2/") else Failure
            operation["responses"] |= documented(shape, 401)
