"""The routes of past valuations."""

from dataclasses import replace
from functools import partial
from typing import Annotated, Literal

import pydantic
from fastapi import FastAPI, Query, Request
from starlette.exceptions import HTTPException

from valuer.schemas.options import Reference, Storable
from valuer.schemas.outputs import WarningCode
from valuer.schemas.results import Grade
from valuer.schemas.reviews import Decision, LoggedValuation, ValuationPage
from valuer.store.keys import MAX_NAME_LENGTH
from valuer.store.versions import NAME
from valuer.valuation_log.entries import VALUATION_ID
from valuer.valuation_log.filters import ANY_WARNING, NO_WARNING
from valuer.valuation_log.repository import ValuationLog
from valuer_service.protocol.auth import caller_of
from valuer_service.routes.log_common import Paging, for_role, logged
from valuer_service.state import AppState

_NOT_OWN = "A key of the role value reads only its own valuations."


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
