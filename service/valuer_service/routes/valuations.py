"""The routes of past valuations, and what all of the log's routes share.

This module is imported only when the log is on.
"""

from functools import partial
from typing import Annotated, Any

import pydantic
from fastapi import Depends, FastAPI, Query, Request
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from valuer.base.text import quote
from valuer.schemas.results import ModelVersion
from valuer.store.keys import Role
from valuer.store.versions import NAME
from valuer.valuation_log.entries import MAX_PROPERTY_LENGTH, VALUATION_ID, moment
from valuer.valuation_log.repository import LogFilter, ValuationLog
from valuer_service.protocol.auth import require_role
from valuer_service.protocol.shapes import Failure, Refusal, documented
from valuer_service.state import AppState

MAX_PAGE = 500


class ClosedSale(BaseModel):
    """Unless `date_known`, its `date` is only the day on which it was received."""

    value: float | str
    date: str
    date_known: bool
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


class Paging(BaseModel):
    model_config = pydantic.ConfigDict(extra="forbid")

    property: str = pydantic.Field("", max_length=MAX_PROPERTY_LENGTH)
    start: str = pydantic.Field(
        "", alias="from", description="A date or a time, in UTC by default."
    )
    end: str = pydantic.Field("", alias="to", description="A date, which is included, or a time.")
    limit: int = pydantic.Field(50, ge=1, le=MAX_PAGE)

    def wanted(self, model: str) -> LogFilter:
        """What is asked for, of one model or of all."""
        period = moment(self.start, "from"), moment(self.end, "to", end=True)
        return LogFilter(model, self.property, *period)


class PageQuery(Paging):
    model: str = pydantic.Field("", pattern=f"^({NAME.pattern})?$")
    cursor: str = pydantic.Field("", pattern=f"^({VALUATION_ID.pattern})?$")


def for_role(state: AppState, role: Role, *statuses: int, refuses: bool = True) -> dict[str, Any]:
    """The arguments that make a route one of the log's, for this role and the higher ones.
    `statuses` are its further failures."""

    async def allowed(request: Request) -> None:
        require_role(request, state.keyring, role)

    responses = documented(Failure, 401, 403, 503, *statuses)
    responses |= documented(Refusal, 422) if refuses else {}
    return {"tags": ["Valuation log"], "dependencies": [Depends(allowed)], "responses": responses}


def add_routes(app: FastAPI, state: AppState, log: ValuationLog) -> None:
    """Add the routes that list and show past valuations."""
    listed = partial(for_role, state, "review")

    @app.get("/valuations", **listed())
    def list_valuations(asked: Annotated[PageQuery, Query()]) -> ValuationPage:
        """Logged valuations, newest first."""
        items = log.page(asked.wanted(asked.model), asked.limit + 1, asked.cursor)
        cursor = items[asked.limit - 1]["valuation_id"] if len(items) > asked.limit else None
        return ValuationPage.model_validate({"items": items[: asked.limit], "next": cursor})

    @app.get("/valuations/{id}", **listed(404, refuses=False))
    def show_valuation(id: str) -> LoggedValuation:
        """One valuation as it was answered, with its sale if one has closed."""
        if not (entries := log.find([id])):
            raise HTTPException(404, f"The log has no valuation {quote(id)}.")
        return LoggedValuation.model_validate(entries[id])
