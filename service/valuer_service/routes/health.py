"""Probes, and the way to the web app or the docs page."""

from typing import Any

from fastapi import FastAPI, Request
from fastapi.responses import RedirectResponse

from valuer.errors import StoreError
from valuer_service.protocol.auth import APP
from valuer_service.protocol.shapes import Failure, documented
from valuer_service.registry import Registry
from valuer_service.state import AppState


def add_routes(app: FastAPI, state: AppState) -> None:
    """Add the probes under `/health`."""

    @app.get("/health/live", tags=["Service"])
    async def live() -> dict[str, Any]:
        """The process answers."""
        return {"status": "live"}

    @app.get("/health/ready", tags=["Service"], responses=documented(Failure, 503))
    async def ready() -> dict[str, Any]:
        """At least one model is served."""
        check_ready(state.registry)
        return {"status": "ready", "models": list(state.registry.snapshot.predictors)}

    @app.get("/", include_in_schema=False)
    async def home(request: Request) -> RedirectResponse:
        page = APP if "text/html" in request.headers.get("accept", "") else "/docs"
        return RedirectResponse(
            request.scope.get("root_path", "") + page, headers={"Vary": "Accept"}
        )


def check_ready(registry: Registry) -> None:
    """Raise StoreError unless some model is served."""
    if not registry.snapshot.predictors:
        reasons = " ".join(registry.snapshot.failures.values())
        raise StoreError(
            f"No model is served. {reasons or 'Run `valuer train`, or activate a version.'}"
        )
