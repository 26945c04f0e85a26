"""What the routes of the valuation log share. They are imported only when the log is on."""

from typing import Any

import pydantic
from fastapi import Depends, Request
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from valuer.base import limits
from valuer.base.text import quote
from valuer.store.keys import Role
from valuer.valuation_log.entries import MAX_PROPERTY_LENGTH, moment
from valuer.valuation_log.filters import LogFilter
from valuer.valuation_log.repository import ValuationLog
from valuer_service.protocol.auth import require_role
from valuer_service.protocol.shapes import Failure, Refusal, documented
from valuer_service.state import AppState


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


def for_role(state: AppState, role: Role, *statuses: int, refuses: bool = True) -> dict[str, Any]:
    """The arguments that make a route one of the log's, for this role and the higher ones.
    `statuses` are its further failures."""

    async def allowed(request: Request) -> None:
        require_role(request, state.keyring, role)

    responses = documented(Failure, 401, 403, 503, *statuses)
    responses |= documented(Refusal, 422) if refuses else {}
    return {"tags": ["Valuation log"], "dependencies": [Depends(allowed)], "responses": responses}


def logged(log: ValuationLog, valuation_id: str) -> dict[str, Any]:
    """The valuation of this id, or a 404."""
    if not (valuations := log.find([valuation_id])):
        raise HTTPException(404, f"The log has no valuation {quote(valuation_id)}.")
    return valuations[valuation_id]
