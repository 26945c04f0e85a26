"""`/v2`: the REST side of the Open Inference Protocol."""

from typing import Any

from fastapi import FastAPI, Request, Response

from valuer.errors import InputError, UnknownModelError, quote
from valuer.predictor import Predictor
from valuer_service.answering import answer_tensors
from valuer_service.desk import Desk
from valuer_service.routes.health import check_ready
from valuer_service.routes.models import Name
from valuer_service.shapes import ProtocolFailure, documented, reference
from valuer_service.tensors import InferenceRequest, input_tensors, output_tensors
from valuer_service.upload import Upload

MODEL, VERSION = "/v2/models/{name}", "/v2/models/{name}/versions/{version}"
LISTED: dict[str, Any] = {
    "tags": ["Open Inference Protocol"],
    "responses": documented(ProtocolFailure, 400, 404, 413, 503),
}
_BODY = {"application/json": {"schema": reference(InferenceRequest)}}


def add_routes(app: FastAPI, desk: Desk) -> None:
    _add_server_routes(app, desk)

    def served(name: str, request: Request) -> Predictor:
        predictor, asked = desk.registry.get(name), request.path_params.get("version")
        if asked not in (None, str(predictor.version)):
            raise UnknownModelError(
                f"{name} is served at version {predictor.version}, not {quote(asked)}."
            )
        return predictor

    @app.get(VERSION, include_in_schema=False)
    @app.get(MODEL, **LISTED)
    async def model_metadata(name: Name, request: Request) -> dict[str, Any]:
        """A model's tensors. Each model route also takes `/versions/{version}` after the name."""
        predictor = served(name, request)
        tensors = {
            "inputs": input_tensors(predictor.schema),
            "outputs": output_tensors(predictor.schema),
        }
        return {"name": name, "versions": [str(predictor.version)], "platform": "valuer", **tensors}

    @app.get(f"{VERSION}/ready", include_in_schema=False)
    @app.get(f"{MODEL}/ready", **LISTED)
    async def model_ready(name: Name, request: Request) -> dict[str, Any]:
        return {"name": served(name, request).name, "ready": True}

    @app.post(f"{VERSION}/infer", include_in_schema=False)
    @app.post(
        f"{MODEL}/infer",
        **LISTED,
        openapi_extra={"requestBody": {"required": True, "content": _BODY}},
    )
    async def infer(name: Name, request: Request) -> Response:
        """Send one JSON tensor per field, or one of the shape [rows, fields]."""
        served(name, request)
        if "inference-header-content-length" in request.headers:
            raise InputError("Binary tensors are not read. Send JSON ones: pass binary_data=False.")
        upload = Upload(request.scope, request.receive, desk.settings)
        reply = await desk.answer(name, answer_tensors, upload, b"")
        return Response(reply.body, media_type="application/json")


def _add_server_routes(app: FastAPI, desk: Desk) -> None:
    @app.get("/v2", **LISTED)
    async def server_metadata() -> dict[str, Any]:
        return {"name": "valuer", "version": app.version, "extensions": []}

    @app.get("/v2/health/live", **LISTED)
    async def server_live() -> dict[str, bool]:
        return {"live": True}

    @app.get("/v2/health/ready", **LISTED)
    async def server_ready() -> dict[str, bool]:
        check_ready(desk.registry)
        return {"ready": True}
