"""`/metrics`: for people as JSON, and for Prometheus as text."""

from typing import Literal

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse

from valuer_service.protocol.shapes import Refusal, documented
from valuer_service.routes import prometheus
from valuer_service.routes.descriptions import ServiceMetrics
from valuer_service.routes.summary import summary
from valuer_service.state import AppState


def add_routes(app: FastAPI, state: AppState) -> None:
    """Add `/metrics`."""

    @app.get(
        "/metrics",
        tags=["Service"],
        response_model=ServiceMetrics,
        responses={200: {"content": {"text/plain": {}}}} | documented(Refusal, 422),
    )
    async def metrics(
        request: Request, format: Literal["json", "prometheus"] | None = None
    ) -> Response:
        """Each model's scores, usage, drift and live accuracy, and the counters of all workers."""
        live = await state.live.by_model(state.registry.snapshot.predictors)
        if format == "prometheus" or (format is None and _wants_text(request)):
            return Response(prometheus.exposition(state, live), media_type=prometheus.MEDIA_TYPE)
        return JSONResponse(summary(state, live))


def _wants_text(request: Request) -> bool:
    accept = request.headers.get("accept", "").lower()
    return ("openmetrics" in accept or "text/plain" in accept) and "application/json" not in accept
