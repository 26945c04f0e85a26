"""Turns every error into its status and its body."""

from collections.abc import Mapping

from fastapi.exceptions import RequestValidationError
from pydantic_core import to_json
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Scope

from valuer.base.text import spell_options
from valuer.errors import (
    InputError,
    LimitError,
    LogError,
    Problem,
    StoreError,
    UnknownModelError,
    ValuerError,
)
from valuer.store.keys import without_keys

RETRY_SECONDS = 1
# What `error_response` answers.
ANSWERED = ValuerError, RequestValidationError, HTTPException, ClientDisconnect


class BusyError(ValuerError):
    """The service cannot take this request now, but may soon."""


class ValidationFailed(ValuerError):
    """A 422 whose body is written already, since a long one is slow to write."""

    def __init__(self, body: bytes) -> None:
        super().__init__(body)
        self.body = body


_STATUSES = {UnknownModelError: 404, LimitError: 413}
_STATUSES |= dict.fromkeys((BusyError, StoreError, LogError), 503)


def route_path(scope: Scope) -> str:
    """The path as the routes spell it, without a proxy's prefix."""
    path: str = scope["path"]
    return path.removeprefix(scope.get("root_path", ""))


def failure(
    scope: Scope, status: int, message: str, headers: Mapping[str, str] | None = None
) -> Response:
    """An error's answer, in the shape that the request's route promises."""
    keys = ("error", "detail") if _is_inference_protocol(scope) else ("detail",)
    body = to_json(dict.fromkeys(keys, without_keys(message)))
    return Response(body, status, headers, "application/json")


def refusal(error: InputError) -> ValidationFailed:
    """FastAPI's shape for a 422, without the input, which JSON may be unable to hold."""
    detail = [
        {
            "loc": p.loc if p.loc[:1] in (("query",), ("path",)) else ("body", *p.loc),
            "msg": spell_options(p.template, "query"),
            "type": p.type,
        }
        | ({"option": p.option} if p.option else {})
        | ({} if p.candidates is None else {"candidates": p.candidates})
        for p in error.problems
    ]
    return ValidationFailed(without_keys(to_json({"detail": detail}).decode()).encode())


async def error_response(request: Request, error: Exception) -> Response:
    """The status and body for any exception."""
    if isinstance(error, HTTPException):
        return failure(request.scope, error.status_code, error.detail, error.headers)
    if isinstance(error, RequestValidationError):
        error = InputError(
            [Problem(e["loc"], f"{e['loc'][-1]}: {e['msg']}", e["type"]) for e in error.errors()]
        )
    if isinstance(error, InputError) and not _is_inference_protocol(request.scope):
        error = refusal(error)
    if isinstance(error, ValidationFailed):
        return Response(error.body, 422, media_type="application/json")
    status = next((code for kind, code in _STATUSES.items() if isinstance(error, kind)), 400)
    worded = spell_options(error.template, "query") if isinstance(error, ValuerError) else ""
    message = worded or "The request ended before its body did."
    if status == 413:
        message += " Send it in parts, or score the file with `valuer predict`."
    headers = {"Retry-After": str(RETRY_SECONDS)} if status == 503 else None
    return failure(request.scope, status, message, headers)


def _is_inference_protocol(scope: Scope) -> bool:
    return f"{route_path(scope)}/".startswith("/v2/")
