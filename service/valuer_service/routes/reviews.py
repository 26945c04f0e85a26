"""The route by which a valuation is reviewed. It is imported only when the log is on."""

import asyncio

from fastapi import FastAPI, Request
from starlette.exceptions import HTTPException

from valuer.schemas.reviews import MAX_REASON_LENGTH, NewReview, Review, review_from
from valuer.valuation_log.repository import ValuationLog
from valuer.valuation_log.reviews import add_review
from valuer_service.protocol.auth import caller_of
from valuer_service.protocol.body import BodyReader
from valuer_service.protocol.parsing import parse_json
from valuer_service.routes.log_common import for_role, logged
from valuer_service.state import AppState

_EXAMPLE = {"decision": "override", "value": 412000, "reason": "The roof was replaced in May."}
_CONTENT = {"application/json": {"schema": NewReview.model_json_schema(), "example": _EXAMPLE}}


def add_routes(app: FastAPI, state: AppState, log: ValuationLog) -> None:
    """Add the route that takes a review."""

    @app.post(
        "/valuations/{id}/reviews",
        status_code=201,
        openapi_extra={"requestBody": {"required": True, "content": _CONTENT}},
        **for_role(state, "review", 404, 408, 413, 415),
    )
    async def review_valuation(id: str, request: Request) -> Review:
        """Accept, override or refer a valuation. A later review supersedes it, and both stay."""
        body = await BodyReader(request.scope, request.receive, state.settings).read_if_small()
        if body is None:
            raise HTTPException(413, f"A reason has at most {MAX_REASON_LENGTH:,} characters.")
        new, reviewer = review_from(parse_json(body)), caller_of(request, state.keyring).name or ""
        return await asyncio.to_thread(lambda: add_review(log, logged(log, id), new, reviewer))
