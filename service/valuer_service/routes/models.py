"""`/models`: what is served, and how good it is."""

from typing import Annotated, Any

from fastapi import FastAPI, Path
from fastapi.responses import HTMLResponse

from valuer.description import describe
from valuer.predictor import Predictor
from valuer_service.desk import Desk
from valuer_service.shapes import Failure, documented

Name = Annotated[str, Path(description="A model's name.", examples=["price"])]

# The report needs nothing but itself, so the browser is told to allow nothing else.
_SEALED = {
    "Content-Security-Policy": "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
}


def add_routes(app: FastAPI, desk: Desk) -> None:
    failures = documented(Failure, 404, 503)

    @app.get("/models", tags=["Models"])
    async def list_models() -> list[dict[str, Any]]:
        """Every served model, with its fields and scores."""
        return [_describe(predictor) for predictor in desk.registry.catalogue.predictors.values()]

    @app.get("/models/{name}", tags=["Models"], responses=failures)
    async def show_model(name: Name) -> dict[str, Any]:
        """A model's fields, with units and ranges, its scores, and any coefficients."""
        return _describe(desk.registry.get(name))

    @app.get(
        "/models/{name}/report", tags=["Models"], response_class=HTMLResponse, responses=failures
    )
    def show_report(name: Name) -> HTMLResponse:
        """One page that shows whether the model deserves trust."""
        report = desk.registry.store.report(name, desk.registry.get(name).version)
        return HTMLResponse(report, headers=_SEALED)


def _describe(predictor: Predictor) -> dict[str, Any]:
    return describe(predictor.name, predictor.version, predictor.manifest)
