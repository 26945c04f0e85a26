"""The valuation log's routes: past valuations, closed sales and live accuracy.

This module is imported only when the log is on.
"""

import asyncio
from typing import Annotated, Any

import pydantic
from fastapi import Depends, FastAPI, Query, Request
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from valuer.base.text import quote
from valuer.inference.predictor import Predictor
from valuer.schemas.options import Options
from valuer.schemas.results import ModelVersion, SalesReceipt, Scores
from valuer.store.versions import NAME
from valuer.tables.table import concatenated
from valuer.valuation_log.closed_sales import record_sales, table_sales
from valuer.valuation_log.entries import MAX_PROPERTY_LENGTH, VALUATION_ID, moment
from valuer.valuation_log.live_error import live_accuracy
from valuer.valuation_log.repository import LogFilter, ValuationLog
from valuer_service.monitoring.log_writer import open_log
from valuer_service.prediction.messages import PredictRequest, check_size
from valuer_service.prediction.uploads import read_upload
from valuer_service.protocol import query as route_query
from valuer_service.protocol.auth import require_admin
from valuer_service.protocol.body import INLINE_MAX_TABLE_BYTES, BodyReader
from valuer_service.protocol.parsing import TABLE_TYPES, parse_json
from valuer_service.protocol.shapes import Failure, Refusal, documented
from valuer_service.routes.models import Name
from valuer_service.state import AppState

MAX_PAGE = 500


class ClosedSale(BaseModel):
    value: float | str
    date: str
    received: str


class LoggedValuation(BaseModel):
    """`result` is what was sent."""

    valuation_id: str
    time: str
    model: ModelVersion
    row: dict[str, Any]
    options: dict[str, Any]
    result: dict[str, Any]
    sale: ClosedSale | None


class ValuationPage(BaseModel):
    """Give `next` as the `cursor` for the page after."""

    items: list[LoggedValuation]
    next: str | None


class PageQuery(BaseModel):
    model_config = pydantic.ConfigDict(extra="forbid")

    model: str = pydantic.Field("", pattern=f"^({NAME.pattern})?$")
    property: str = pydantic.Field("", max_length=MAX_PROPERTY_LENGTH)
    start: str = pydantic.Field(
        "", alias="from", description="A date or a time, in UTC by default."
    )
    end: str = pydantic.Field("", alias="to", description="A date, which is included, or a time.")
    limit: int = pydantic.Field(50, ge=1, le=MAX_PAGE)
    cursor: str = pydantic.Field("", pattern=f"^({VALUATION_ID.pattern})?$")


def add_routes(app: FastAPI, state: AppState, log: ValuationLog) -> None:
    """Add the log's routes: valuations, closed sales and accuracy."""

    async def admin(request: Request) -> None:
        require_admin(request, state.settings)

    def listed(*statuses: int, refuses: bool = True) -> dict[str, Any]:
        responses = documented(Failure, 401, 403, 503, *statuses)
        responses |= documented(Refusal, 422) if refuses else {}
        return {"tags": ["Valuation log"], "dependencies": [Depends(admin)], "responses": responses}

    @app.get("/valuations", **listed())
    def list_valuations(asked: Annotated[PageQuery, Query()]) -> ValuationPage:
        """Logged valuations, newest first."""
        period = moment(asked.start, "from"), moment(asked.end, "to", end=True)
        wanted = LogFilter(asked.model, asked.property, *period)
        items = log.page(wanted, asked.limit + 1, asked.cursor)
        cursor = items[asked.limit - 1]["valuation_id"] if len(items) > asked.limit else None
        return ValuationPage.model_validate({"items": items[: asked.limit], "next": cursor})

    @app.get("/valuations/{id}", **listed(404, refuses=False))
    def show_valuation(id: str) -> LoggedValuation:
        """One valuation as it was answered, with its sale if one has closed."""
        if not (entries := log.find([id])):
            raise HTTPException(404, f"The log has no valuation {quote(id)}.")
        return LoggedValuation.model_validate(entries[id])

    @app.post(
        "/models/{name}/sales", **listed(404, 408, 413, 415), openapi_extra={"requestBody": _SALES}
    )
    async def report_sales(name: Name, request: Request) -> SalesReceipt:
        """Sales as they close. Each has the target, and a `valuation_id` or the model's fields."""
        predictor = state.registry.get(name)
        query = route_query.parse_query(request.scope["query_string"])
        reader = BodyReader(request.scope, request.receive, state.settings)
        body = await reader.read_if_small()
        if body is not None and len(body) <= INLINE_MAX_TABLE_BYTES and not reader.is_table:
            sent = PredictRequest(body, reader.content_type, query, state.settings, inline=True)
            return await asyncio.to_thread(_record, predictor, sent)
        return await state.dispatcher.offload.run(_record, predictor, reader, query)

    @app.get("/models/{name}/accuracy", **listed(404))
    def accuracy(
        name: Name,
        by: Annotated[str, Query(description="A field, month, version, grade or band.")] = "",
    ) -> Scores:
        """Closed sales against valuations that were made before their prices were known."""
        return live_accuracy(log, state.registry.get(name).schema, name, by or None)


_SALES = {
    "required": True,
    "content": {
        "application/json": {"schema": {"type": "array", "items": {"type": "object"}}},
        "text/csv": {"schema": {"type": "string"}},
    },
}


def _record(predictor: Predictor, request: PredictRequest) -> SalesReceipt:
    log, settings = open_log(request.settings.database or ""), request.settings
    if not request.content_type.lower().startswith(TABLE_TYPES):
        sent = parse_json(request.body)
        rows = sent if isinstance(sent, list) else [sent]
        check_size(len(rows), settings, Options(), settings.max_json_rows)
        return record_sales(log, predictor, {f"row {n}": row for n, row in enumerate(rows)})
    upload = read_upload(predictor, request)
    assert upload
    return record_sales(
        log, predictor, *table_sales(concatenated(upload.chunks), predictor.schema, upload.reading)
    )
