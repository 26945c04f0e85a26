"""The routes of closed sales, and of the live accuracy that they give.

This module is imported only when the log is on.
"""

import asyncio
from functools import partial
from typing import Annotated, Any, Literal

import pydantic
from fastapi import FastAPI, Query, Request
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from valuer.base.text import quote
from valuer.inference.predictor import Predictor
from valuer.schemas.options import Options
from valuer.schemas.results import SalesReceipt, Scores
from valuer.store.versions import Store
from valuer.tables.table import concatenated
from valuer.valuation_log.closed_sales import record_sales
from valuer.valuation_log.live_error import GROUPINGS, live_accuracy
from valuer.valuation_log.posted_sales import table_sales
from valuer.valuation_log.repository import ValuationLog
from valuer.valuation_log.sale_repository import CURSOR, sales_page, withdraw_sale
from valuer_service.monitoring.log_writer import open_log
from valuer_service.prediction.messages import PredictRequest, check_size
from valuer_service.prediction.uploads import read_upload
from valuer_service.protocol.auth import caller_of
from valuer_service.protocol.body import INLINE_MAX_TABLE_BYTES, BodyReader
from valuer_service.protocol.parsing import TABLE_TYPES, parse_json
from valuer_service.protocol.query import parse_query
from valuer_service.routes.log_common import Paging, for_role
from valuer_service.routes.models import Name
from valuer_service.state import AppState

INLINE_MAX_SALES = 2_000  # The accuracy of more is worked out in the second process.


class Withdrawal(BaseModel):
    time: str = pydantic.Field(description="When, in UTC.")
    by: str = pydantic.Field(description="The name of the key that did it.")
    reason: Literal["withdrawn", "replaced"] = pydantic.Field(
        description="Whether a correction took its place."
    )


class LoggedSale(BaseModel):
    """`version` and `estimate` are of the valuation that it is set against. They are null if that
    version had seen the sale."""

    sale_id: str = pydantic.Field(description="The id by which it is corrected or withdrawn.")
    property: str | None = pydantic.Field(
        description="The property's identifier or address, as it is searched for."
    )
    value: float | str = pydantic.Field(description="The price, or a classifier's outcome.")
    date: str | None = pydantic.Field(description="The sale date.")
    date_guessed: bool = pydantic.Field(
        description="Whether the date is only that of its valuation."
    )
    received: str = pydantic.Field(description="When it was posted, in UTC.")
    valuation_id: str | None = pydantic.Field(description="The valuation that it is set against.")
    version: int | None = pydantic.Field(description="The version that made that valuation.")
    estimate: float | None = pydantic.Field(description="What that valuation answered.")
    row: dict[str, Any] = pydantic.Field(description="The property's fields.")
    withdrawn: Withdrawal | None = pydantic.Field(description="Null while the sale stands.")


class SalePage(BaseModel):
    items: list[LoggedSale] = pydantic.Field(description="Newest first.")
    next: str | None = pydantic.Field(
        description="The `cursor` of the page after, if there is one."
    )


class SalesQuery(Paging):
    cursor: str = pydantic.Field("", pattern=f"^({CURSOR.pattern})?$")
    withdrawn: bool = pydantic.Field(False, description="List what was withdrawn or replaced.")


def add_routes(app: FastAPI, state: AppState, log: ValuationLog) -> None:
    """Add the routes that take, list and withdraw closed sales, and that of accuracy."""
    listed, offload = partial(for_role, state), state.dispatcher.offload

    @app.post(
        "/models/{name}/sales",
        **listed("admin", 404, 408, 413, 415),
        openapi_extra={"requestBody": _SALES},
    )
    async def report_sales(
        name: Name,
        request: Request,
        replace: Annotated[bool, Query(description="A known sale takes a row's price.")] = False,
    ) -> SalesReceipt:
        """Sales as they close. Each has the target, and a `valuation_id` or the model's fields.
        A correction may have only the target and the `sale_id`."""
        predictor = state.registry.get(name)
        others = (
            p for p in request.scope["query_string"].split(b"&") if p.split(b"=")[0] != b"replace"
        )
        query = parse_query(b"&".join(others))
        job = partial(_record, replace=replace, by=caller_of(request, state.keyring).name or "")
        reader = BodyReader(request.scope, request.receive, state.settings)
        body = await reader.read_if_small()
        if body is not None and len(body) <= INLINE_MAX_TABLE_BYTES and not reader.is_table:
            sent = PredictRequest(body, reader.content_type, query, state.settings, inline=True)
            return await asyncio.to_thread(job, predictor, sent)
        return await offload.run(job, predictor, reader, query)

    @app.get("/models/{name}/sales", **listed("review", 404))
    def list_sales(name: Name, asked: Annotated[SalesQuery, Query()]) -> SalePage:
        """Closed sales, newest first. `from` and `to` bound their dates."""
        wanted = asked.wanted(state.registry.get(name).name)
        page = sales_page(log, wanted, asked.limit, asked.cursor, withdrawn=asked.withdrawn)
        return SalePage.model_validate(page)

    @app.delete("/models/{name}/sales/{sale_id:path}", **listed("admin", 404))
    def withdraw(name: Name, sale_id: str, request: Request) -> LoggedSale:
        """Withdraw a sale: from live accuracy now, and from the model at its next update."""
        by = caller_of(request, state.keyring).name or ""
        if not (sale := withdraw_sale(log, state.registry.get(name).name, sale_id, by)):
            raise HTTPException(404, f"The log has no sale {quote(sale_id)} of {name}.")
        return LoggedSale.model_validate(sale)

    @app.get("/models/{name}/accuracy", **listed("review", 404))
    async def accuracy(
        name: Name,
        request: Request,
        by: Annotated[str, Query(description=f"A field, or {', '.join(GROUPINGS)}.")] = "",
    ) -> Scores:
        """Closed sales against valuations that were made before their prices were known."""
        predictor = state.registry.get(name)
        some = await asyncio.to_thread(log.sales, name, ["day"], INLINE_MAX_SALES + 1)
        if len(some) <= INLINE_MAX_SALES:
            return await asyncio.to_thread(live_accuracy, log, predictor.schema, name, by or None)
        reader = BodyReader(request.scope, request.receive, state.settings)
        return await offload.run(
            partial(_accuracy, by or None), predictor, reader, parse_query(b"")
        )


_SALES = {
    "required": True,
    "content": {
        "application/json": {"schema": {"type": "array", "items": {"type": "object"}}},
        "text/csv": {"schema": {"type": "string"}},
    },
}


def _record(
    predictor: Predictor, request: PredictRequest, *, replace: bool, by: str
) -> SalesReceipt:
    settings, errors = request.settings, list[str]()
    if request.content_type.lower().startswith(TABLE_TYPES):
        upload = read_upload(predictor, request)
        assert upload
        rows, errors = table_sales(concatenated(upload.chunks), predictor, upload.reading)
    else:
        sent = parse_json(request.body)
        sent = sent if isinstance(sent, list) else [sent]
        check_size(len(sent), settings, Options(), settings.max_json_rows)
        rows = {f"row {number}": row for number, row in enumerate(sent)}
    log, store = open_log(settings.database or ""), Store(settings.models)
    return record_sales(log, predictor, rows, errors, store=store, replace=replace, by=by)


def _accuracy(by: str | None, predictor: Predictor, request: PredictRequest) -> Scores:
    log = open_log(request.settings.database or "")
    return live_accuracy(log, predictor.schema, predictor.name, by)
