"""`/metrics`: for people as JSON, and for Prometheus as text."""

from typing import Literal

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse

from valuer_service.desk import Desk
from valuer_service.monitoring import prometheus
from valuer_service.monitoring.summary import summary


def add_routes(app: FastAPI, desk: Desk) -> None:
    @app.get("/metrics", tags=["Service"], responses={200: {"content": {"text/plain": {}}}})
    async def metrics(
        request: Request, format: Literal["json", "prometheus"] | None = None
    ) -> Response:
        """Each model's scores, usage and drift, and the counters of all workers."""
        if format == "prometheus" or (format is None and _wants_text(request)):
            return Response(prometheus.exposition(desk), media_type=prometheus.MEDIA_TYPE)
        return JSONResponse(summary(desk))


def _wants_text(request: Request) -> bool:
    accept = request.headers.get("accept", "").lower()
    return ("openmetrics" in accept or "text/plain" in accept) and "application/json" not in accept
