"""`/models`: what is served, and how good it is."""

import asyncio
import html
import re
from contextlib import suppress
from typing import Annotated, Any

from fastapi import FastAPI, Path, Query, Request
from fastapi.responses import HTMLResponse

from valuer.errors import StoreError, UnknownModelError
from valuer.inference.predictor import Predictor
from valuer.store.describe import describe
from valuer_service.protocol.shapes import Failure, Refusal, documented
from valuer_service.routes.descriptions import ModelDescription, VersionDescription
from valuer_service.state import AppState

Name = Annotated[str, Path(description="A model's name.", examples=["price"])]
Version = Annotated[int | None, Query(ge=1, le=10**9, description="By default the active one.")]

# The report needs nothing but itself, so the browser is told to allow nothing else.
_SEALED = {
    "Content-Security-Policy": "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
}
_NO_REPORT = """<!doctype html>
<html lang="en"><meta charset="utf-8"><title>No report</title>
<meta name="viewport" content="width=device-width"><meta name="color-scheme" content="light dark">
<link rel="icon" href="data:,">
<main style="font: 16px/1.5 system-ui; max-width: 40rem; margin: 3rem auto; padding: 0 1rem">
<h1>There is no report</h1><p>{}</p><p><a href="../../app">Back to the models</a></p></main>
"""


def add_routes(app: FastAPI, state: AppState) -> None:
    """Add the routes that describe models."""
    failures = documented(Failure, 404, 503)

    @app.get(
        "/models",
        tags=["Models"],
        response_model=list[ModelDescription],
        response_model_exclude_unset=True,
    )
    async def list_models() -> list[dict[str, Any]]:
        """Every served model, with its fields and scores."""
        return [_describe(predictor) for predictor in state.registry.snapshot.predictors.values()]

    @app.get("/models/{name}/versions", tags=["Models"], responses=failures)
    def list_versions(name: Name) -> list[VersionDescription]:
        """Every stored version that can be read, newest first. `?version=` answers from any."""
        store, served, described = state.registry.store, state.registry.get(name).version, []
        for version in reversed(store.versions(name)):
            with suppress(StoreError):
                kept = store.manifest(name, version).model_dump(
                    include={"trained_at", "rows", "test"}
                )
                described.append(
                    VersionDescription(version=version, active=version == served, **kept)
                )
        return described

    @app.get(
        "/models/{name}",
        tags=["Models"],
        responses=failures | documented(Refusal, 422),
        response_model=ModelDescription,
        response_model_exclude_unset=True,
    )
    async def show_model(name: Name, version: Version = None) -> dict[str, Any]:
        """A model's fields, with units and ranges, its scores, and any coefficients."""
        return _describe(await state.registry.get_version(name, version))

    @app.get(
        "/models/{name}/report",
        tags=["Models"],
        response_class=HTMLResponse,
        responses=failures | documented(Refusal, 422),
    )
    async def show_report(name: Name, request: Request, version: Version = None) -> HTMLResponse:
        """One page that shows whether the model deserves trust."""
        version = (await state.registry.get_version(name, version)).version
        try:
            report = await asyncio.to_thread(state.registry.store.report, name, version)
        except UnknownModelError as error:
            if "text/html" not in request.headers.get("accept", ""):
                raise
            message = re.sub("`(.*?)`", r"<code>\1</code>", html.escape(str(error)))
            return HTMLResponse(_NO_REPORT.format(message), 404, _SEALED)
        links = b'<nav class="service"><a href="../../app#/models/%b">Value a property</a> '
        links += b'<a href="../../docs#/Predict/predict_%b">API docs</a></nav>'
        report = report.replace(
            b"<header>", b"<header>" + links % (name.encode(), name.encode()), 1
        )
        return HTMLResponse(report, headers=_SEALED)


def _describe(predictor: Predictor) -> dict[str, Any]:
    return describe(predictor.name, predictor.version, predictor.manifest)
