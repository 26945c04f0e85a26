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
from starlette.types import ASGIApp

from valuer_service.monitoring.traffic import CountTraffic
from valuer_service.protocol.auth import DOCS_FILES, Authenticate
from valuer_service.protocol.errors import ANSWERED, error_response
from valuer_service.protocol.http import Forgiving
from valuer_service.routes import (
    caller,
    health,
    inference,
    market,
    metrics,
    models,
    openapi,
    predict,
    web,
)
from valuer_service.settings import Settings
from valuer_service.state import AppState

GC_OBJECTS = 20_000  # At the usual 700, requests in flight would keep setting off collections.
DESCRIPTION = (
    "Prices with an interval, warnings, comparables and reasons. "
    "Open a model, press **Try it out**, then **Execute**."
)


def create_app(
    settings: Settings, shared: Path | None = None, started: float | None = None
) -> ASGIApp:
    """Several workers are given one `shared` folder for their counters, and one start time."""
    state = AppState(settings, shared, started or time.time())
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
        lifespan=partial(_lifespan, state),
    )
    app.router.routes += predict.ROUTES.values()
    for routes in (models, market, metrics, caller, health, inference, web):
        routes.add_routes(app, state)
    if state.writer:
        from valuer_service.routes import reviews, sales, valuations

        for of_log in (valuations, reviews, sales):
            of_log.add_routes(app, state, state.writer.log)
    app.openapi = partial(openapi.document, app, state)  # type: ignore[method-assign]
    for kind in ANSWERED:
        app.add_exception_handler(kind, error_response)
    state.traffic.watch(route.path for route in app.routes if isinstance(route, APIRoute | Mount))
    return _with_middleware(app, state)


def _with_middleware(app: ASGIApp, state: AppState) -> ASGIApp:
    """From the innermost outwards: a browser's preflight needs no key, and refusals are counted.

    They go around the app and not into it, so that a prediction passes none of FastAPI's layers.
    """
    app = Authenticate(predict.Predict(app, state), state.keyring)
    if origins := state.settings.cors_origins:
        app = CORSMiddleware(
            app,
            allow_origins=[origin.rstrip("/").lower() for origin in origins],
            allow_methods=["GET", "POST", "DELETE"],
            allow_headers=["Authorization", "X-API-Key"],
            expose_headers=["Retry-After"],
        )
    return Forgiving(CountTraffic(app, state.traffic))


@asynccontextmanager
async def _lifespan(state: AppState, _: FastAPI) -> AsyncIterator[None]:
    state.registry.refresh()
    if state.writer:
        await state.writer.start()
    gc.freeze()  # numba leaves many objects, which every full collection would pause to visit.
    gc.set_threshold(GC_OBJECTS)
    polling = [asyncio.create_task(each.poll()) for each in (state.registry, state.keyring)]
    try:
        yield
    finally:
        for task in polling:
            task.cancel()
        state.dispatcher.offload.close()
        if state.writer:
            state.writer.close()
