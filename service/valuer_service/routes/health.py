"""Probes, and the way to the docs page."""

from typing import Any

from fastapi import FastAPI, Request
from fastapi.responses import RedirectResponse

from valuer.errors import StoreError
from valuer_service.desk import Desk
from valuer_service.registry import Registry
from valuer_service.shapes import Failure, documented


def add_routes(app: FastAPI, desk: Desk) -> None:
    @app.get("/health/live", tags=["Service"])
    async def live() -> dict[str, Any]:
        """The process answers."""
        return {"status": "live"}

    @app.get("/health/ready", tags=["Service"], responses=documented(Failure, 503))
    async def ready() -> dict[str, Any]:
        """At least one model is served."""
        check_ready(desk.registry)
        return {"status": "ready", "models": list(desk.registry.catalogue.predictors)}

    @app.get("/", include_in_schema=False)
    async def home(request: Request) -> RedirectResponse:
        return RedirectResponse(f"{request.scope.get('root_path', '')}/docs")


def check_ready(registry: Registry) -> None:
    if not registry.catalogue.predictors:
        reasons = " ".join(registry.catalogue.failures.values())
        raise StoreError(
            f"No model is served. {reasons or 'Run `valuer train`, or activate a version.'}"
        )
