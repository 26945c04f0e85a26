"""Finds who sent a request, and refuses what their role does not allow."""

import ipaddress
import re
from collections.abc import Awaitable
from typing import get_args

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from valuer.store.keys import THIS_MACHINE, Role
from valuer_service.protocol.errors import failure, route_path
from valuer_service.protocol.keyring import Caller, Keyring

DOCS_FILES, APP = "/docs/files", "/app"
OPEN_PATHS = frozenset(
    ["/", APP, "/docs", "/openapi.json"]
    + [f"{prefix}/health/{probe}" for prefix in ("", "/v2") for probe in ("live", "ready")]
)

_CALLER = "valuer.caller"  # A key of the scope.
_NOBODY = Caller(None, None)
_RANKS: dict[Role | None, int] = {role: n for n, role in enumerate([None, *get_args(Role)])}
_NO_KEY = "Send a valid API key, as `Authorization: Bearer KEY` or `X-API-Key: KEY`."
_CHALLENGE = {"WWW-Authenticate": "Bearer"}


class Authenticate:
    """Notes each request's caller. While keys are required, only open paths pass without one."""

    def __init__(self, app: ASGIApp, keyring: Keyring) -> None:
        self._app, self._keyring = app, keyring

    def __call__(self, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        """Pass a request on, or answer 401. A coroutine of its own would slow every request."""
        if self._keyring.in_use and scope["type"] == "http":
            if caller := self._caller(scope):
                scope[_CALLER] = caller
            elif self._keyring.required and not _is_open(route_path(scope)):
                return failure(scope, 401, _NO_KEY, _CHALLENGE)(scope, receive, send)
        return self._app(scope, receive, send)

    def _caller(self, scope: Scope) -> Caller | None:
        """Of two valid keys in one request, that of the higher role counts."""
        best = None
        for name, value in scope["headers"]:
            if name == b"authorization" and value[:7].lower() == b"bearer ":
                value = value[7:]
            elif name != b"x-api-key":
                continue
            caller = self._keyring.caller_of(value.strip())
            if caller and (not best or _RANKS[caller.role] > _RANKS[best.role]):
                best = caller
        return best


def key_name(scope: Scope) -> str | None:
    """The name of the key that a request came with, if it came with a valid one."""
    caller: Caller = scope.get(_CALLER, _NOBODY)
    return caller.name


def caller_of(request: Request, keyring: Keyring) -> Caller:
    """Who sent a request. While no key is in use, whoever is plainly local is an admin."""
    if not keyring.in_use and _is_local(request):
        return Caller(THIS_MACHINE, "admin")
    caller: Caller = request.scope.get(_CALLER, _NOBODY)
    return caller


def require_role(request: Request, keyring: Keyring, role: Role) -> None:
    """Raise a 401 or a 403, unless the caller has this role or a higher one."""
    caller = caller_of(request, keyring)
    if _RANKS[caller.role] >= _RANKS[role]:
        return
    if keyring.in_use and not caller.name:
        raise HTTPException(401, _NO_KEY, _CHALLENGE)
    enough = " or ".join(get_args(Role)[_RANKS[role] - 1 :])
    if caller.role:
        raise HTTPException(403, f"This needs the role {enough}, and your key has {caller.role}.")
    message = f"The valuation log needs a key of the role {enough}, or one of VALUER_ADMIN_KEYS."
    raise HTTPException(403, message)


def _is_local(request: Request) -> bool:
    """Whether a request comes from this machine: not through a proxy, nor by a foreign web page.

    A page whose own name was pointed at this machine gives itself away in the Host header.
    """
    headers, host = request.headers, request.headers.get("host", "")
    hosts = [(request.scope.get(end) or [""])[0] for end in ("client", "server")]
    hosts.append(re.sub(r":\d+$", "", host).strip("[]"))
    return (
        all(map(_is_loopback, hosts))
        and not {"forwarded", "x-forwarded-for", "x-real-ip"} & set(headers)
        and headers.get("sec-fetch-site", "none") in ("none", "same-origin")
        and headers.get("origin", f"http://{host}") == f"http://{host}"
    )


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _is_open(path: str) -> bool:
    return path in OPEN_PATHS or path.startswith((f"{DOCS_FILES}/", f"{APP}/"))
