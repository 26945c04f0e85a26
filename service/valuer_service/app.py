"""Puts the service together."""

import asyncio
import gc
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware
from fastapi.routing import APIRoute
from fastapi_offline import FastAPIOffline
from starlette.routing import Mount

from valuer.store import Store
from valuer_service import openapi
from valuer_service.access import DOCS_FILES, RequireKey
from valuer_service.annex import Annex
from valuer_service.batching import Batcher
from valuer_service.desk import Desk
from valuer_service.failures import ANSWERED, answer_error
from valuer_service.monitoring.board import Board
from valuer_service.monitoring.traffic import CountTraffic, Traffic
from valuer_service.monitoring.usage import Usage
from valuer_service.registry import Registry
from valuer_service.routes import health, inference, metrics, models, predict
from valuer_service.settings import Settings

DESCRIPTION = (
    "Prices with an interval, warnings, comparables and reasons. "
    "Open a model, press **Try it out**, then **Execute**."
)


def create_app(
    settings: Settings, shared: Path | None = None, started: float | None = None
) -> FastAPI:
    """Several workers are given one `shared` folder for their counters, and one start time."""
    board, registry = Board(shared), Registry(Store(settings.models))
    counters, queues = (Traffic(board), Usage(board)), (Batcher(), Annex(settings.max_queued))
    desk = Desk(settings, registry, *counters, *queues, started or time.time())
    app = FastAPIOffline(
        title="Valuer",
        version=version("valuer"),
        description=DESCRIPTION,
        redoc_url=None,
        static_url=DOCS_FILES,
        swagger_ui_parameters={"validatorUrl": None, "defaultModelsExpandDepth": 0},
        generate_unique_id_function=lambda route: route.name,
        redirect_slashes=False,
        # /metrics is the telemetry. FastAPI's own looks for an exporter on every request.
        telemetry={"tracing": False, "metrics": False, "logs": False},
        lifespan=partial(_lifespan, desk),
    )
    for routes in (predict, models, metrics, health, inference):
        routes.add_routes(app, desk)
    app.openapi = partial(openapi.document, app, desk)  # type: ignore[method-assign]
    for kind in ANSWERED:
        app.add_exception_handler(kind, answer_error)
    desk.traffic.watch(route.path for route in app.routes if isinstance(route, APIRoute | Mount))
    _add_middleware(app, desk)
    return app


def _add_middleware(app: FastAPI, desk: Desk) -> None:
    """From the innermost outwards: a browser's preflight needs no key, and refusals are counted."""
    if keys := desk.settings.api_keys:
        app.add_middleware(RequireKey, keys=keys)
    if origins := desk.settings.cors_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=[origin.rstrip("/") for origin in origins],
            allow_methods=["GET", "POST"],
            allow_headers=["Authorization", "X-API-Key"],
            expose_headers=["Retry-After"],
        )
    app.add_middleware(CountTraffic, traffic=desk.traffic)


@asynccontextmanager
async def _lifespan(desk: Desk, _: FastAPI) -> AsyncIterator[None]:
    desk.registry.refresh()
    gc.freeze()  # numba leaves many objects, which every full collection would pause to visit.
    following = asyncio.create_task(desk.registry.follow())
    try:
        yield
    finally:
        following.cancel()
        desk.annex.close()
