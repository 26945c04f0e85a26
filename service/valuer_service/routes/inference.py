"""`/v2`: the REST side of the Open Inference Protocol."""

import re
from typing import Any

from fastapi import FastAPI, Request, Response

from valuer.base.text import quote
from valuer.errors import InputError, UnknownModelError
from valuer.inference.predictor import Predictor
from valuer.schemas.options import reference_from
from valuer_service.prediction.tensors import (
    InferenceRequest,
    decode_tensors,
    input_tensors,
    output_tensors,
)
from valuer_service.protocol.auth import key_name
from valuer_service.protocol.body import BodyReader
from valuer_service.protocol.query import parse_query
from valuer_service.protocol.shapes import ProtocolFailure, documented, reference
from valuer_service.routes.health import check_ready
from valuer_service.routes.models import Name
from valuer_service.state import AppState

MODEL, VERSION = "/v2/models/{name}", "/v2/models/{name}/versions/{version}"


def _listed(*statuses: int) -> dict[str, Any]:
    responses = documented(ProtocolFailure, *statuses)
    return {"tags": ["Open Inference Protocol"], "responses": responses}


_BODY = {"application/json": {"schema": reference(InferenceRequest)}}


def add_routes(app: FastAPI, state: AppState) -> None:
    """Add the routes under `/v2`."""
    _add_server_routes(app, state)

    async def served(name: str, request: Request) -> Predictor:
        asked = request.path_params.get("version")
        if asked is not None and not re.fullmatch("[0-9]{1,9}", asked):
            raise UnknownModelError(f"{quote(asked)} is not a version: versions are numbers.")
        return await state.registry.get_version(name, asked and int(asked))

    @app.get(VERSION, include_in_schema=False)
    @app.get(MODEL, **_listed(404, 503))
    async def model_metadata(name: Name, request: Request) -> dict[str, Any]:
        """A model's tensors. Each model route also takes `/versions/{version}` after the name."""
        predictor = await served(name, request)
        schema = predictor.schema
        tensors = {"inputs": input_tensors(schema), "outputs": output_tensors(schema)}
        return {"name": name, "versions": [str(predictor.version)], "platform": "valuer", **tensors}

    @app.get(f"{VERSION}/ready", include_in_schema=False)
    @app.get(f"{MODEL}/ready", **_listed(404, 503))
    async def model_ready(name: Name, request: Request) -> dict[str, Any]:
        return {"name": (await served(name, request)).name, "ready": True}

    @app.post(f"{VERSION}/infer", include_in_schema=False)
    @app.post(
        f"{MODEL}/infer",
        **_listed(400, 404, 408, 413, 415, 503),
        openapi_extra={"requestBody": {"required": True, "content": _BODY}},
    )
    async def infer(name: Name, request: Request) -> Response:
        """Send one JSON tensor per field, or one of the shape [rows, fields]."""
        version = (await served(name, request)).version
        query = parse_query(b"")._replace(
            version=version, reference=reference_from(dict(request.query_params), "query")
        )
        if "inference-header-content-length" in request.headers:
            raise InputError("Binary tensors are not read. Send JSON ones: pass binary_data=False.")
        reader = BodyReader(request.scope, request.receive, state.settings)
        caller = key_name(request.scope)
        reply = await state.dispatcher.dispatch(name, decode_tensors, reader, query, caller)
        return Response(reply.body, media_type="application/json")


def _add_server_routes(app: FastAPI, state: AppState) -> None:
    @app.get("/v2", **_listed())
    async def server_metadata() -> dict[str, Any]:
        return {"name": "valuer", "version": app.version, "extensions": []}

    @app.get("/v2/health/live", **_listed())
    async def server_live() -> dict[str, bool]:
        return {"live": True}

    @app.get("/v2/health/ready", **_listed(503))
    async def server_ready() -> dict[str, bool]:
        check_ready(state.registry)
        return {"ready": True}
