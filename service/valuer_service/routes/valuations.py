"""The routes of past valuations, and what all of the log's routes share.

This module is imported only when the log is on.
"""

from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Literal

import pydantic
from fastapi import Depends, FastAPI, Query, Request
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from valuer.base import limits
from valuer.base.text import quote
from valuer.schemas.options import Reference, Storable
from valuer.schemas.outputs import WarningCode
from valuer.schemas.results import Grade
from valuer.schemas.reviews import Decision, LoggedValuation, ValuationPage
from valuer.store.keys import MAX_NAME_LENGTH, Role
from valuer.store.versions import NAME
from valuer.valuation_log.entries import MAX_PROPERTY_LENGTH, VALUATION_ID, moment
from valuer.valuation_log.filters import ANY_WARNING, NO_WARNING, LogFilter
from valuer.valuation_log.repository import ValuationLog
from valuer_service.protocol.auth import caller_of, require_role
from valuer_service.protocol.shapes import Failure, Refusal, documented
from valuer_service.state import AppState

_NOT_OWN = "A key of the role value reads only its own valuations."


class Paging(BaseModel):
    model_config = pydantic.ConfigDict(extra="forbid")

    property: str = pydantic.Field("", max_length=MAX_PROPERTY_LENGTH)
    start: str = pydantic.Field(
        "", alias="from", description="A date or a time, in UTC by default."
    )
    end: str = pydantic.Field("", alias="to", description="A date, which is included, or a time.")
    limit: int = pydantic.Field(50, ge=1, le=limits.PAGE_ROWS)

    def wanted(self, model: str) -> LogFilter:
        """What is asked for, of one model or of all."""
        period = moment(self.start, "from"), moment(self.end, "to", end=True)
        return LogFilter(model, self.property, *period)


class PageQuery(Paging):
    model: str = pydantic.Field("", pattern=f"^({NAME.pattern})?$")
    cursor: str = pydantic.Field("", pattern=f"^({VALUATION_ID.pattern})?$")
    reference: Reference | None = pydantic.Field(
        None, description="A whole reference, in any letter case."
    )
    caller: Annotated[str, pydantic.Field(max_length=MAX_NAME_LENGTH), Storable] | None = (
        pydantic.Field(None, description="A key's name.")
    )
    decision: Literal["", "none", Decision] = pydantic.Field(
        "", description="That of the latest review, or `none` for the unreviewed."
    )
    grade: Literal["", Grade] = pydantic.Field("", description="The grade of confidence.")
    warning: str = pydantic.Field(
        "",
        pattern=f"^({'|'.join([ANY_WARNING, NO_WARNING, *WarningCode])})?$",
        description="A warning's code, `any` or `none`.",
    )
    latest: bool = pydantic.Field(
        False, description="Leave out unreviewed valuations that their caller has made again."
    )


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
    listed = partial(for_role, state, "value")

    def only_of(request: Request) -> str | None:
        """The caller whose valuations alone may be read, or None if all may."""
        caller = caller_of(request, state.keyring)
        return caller.name if caller.role == "value" else None

    @app.get("/valuations", **listed())
    def list_valuations(asked: Annotated[PageQuery, Query()], request: Request) -> ValuationPage:
        """Logged valuations, newest first. A key of the role `value` gets only its own."""
        own = only_of(request)
        if own and asked.caller not in (None, own):
            raise HTTPException(403, _NOT_OWN)
        filters = asked.model_dump(include={"reference", "decision", "grade", "warning", "latest"})
        wanted = replace(asked.wanted(asked.model), caller=own or asked.caller, **filters)
        items = log.page(wanted, asked.limit + 1, asked.cursor)
        cursor = items[asked.limit - 1]["valuation_id"] if len(items) > asked.limit else None
        return ValuationPage.model_validate({"items": items[: asked.limit], "next": cursor})

    @app.get("/valuations/{id}", **listed(404, refuses=False))
    def show_valuation(id: str, request: Request) -> LoggedValuation:
        """One valuation as it was answered, with its reviews, and its sale if one has closed."""
        valuation = logged(log, id)
        if (own := only_of(request)) and valuation["caller"] != own:
            raise HTTPException(403, _NOT_OWN)
        return LoggedValuation.model_validate(valuation)


def logged(log: ValuationLog, valuation_id: str) -> dict[str, Any]:
    """The valuation of this id, or a 404."""
    if not (valuations := log.find([valuation_id])):
        raise HTTPException(404, f"The log has no valuation {quote(valuation_id)}.")
    return valuations[valuation_id]
