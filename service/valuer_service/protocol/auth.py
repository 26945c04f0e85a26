"""API keys for every route but health and the pages, and admin keys for the log's routes."""

import hashlib
import hmac
import ipaddress
import re
from collections.abc import Iterable, Iterator

from pydantic import SecretStr
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from valuer_service.protocol.errors import failure, route_path
from valuer_service.settings import Settings

DOCS_FILES, APP = "/docs/files", "/app"
OPEN_PATHS = frozenset(
    ["/", APP, "/docs", "/openapi.json"]
    + [f"{prefix}/health/{probe}" for prefix in ("", "/v2") for probe in ("live", "ready")]
)

_HOW = "as `Authorization: Bearer KEY` or `X-API-Key: KEY`."
_CHALLENGE = {"WWW-Authenticate": "Bearer"}


class Keys:
    def __init__(self, keys: Iterable[SecretStr]) -> None:
        self._digests = [_digest(key.get_secret_value().encode()) for key in keys]

    def admit(self, scope: Scope) -> bool:
        """Whether a request offers one of the keys. The comparison takes constant time."""
        offered = [_digest(key) for key in _offered_keys(scope)]
        return (
            sum(hmac.compare_digest(one, digest) for one in offered for digest in self._digests) > 0
        )


class RequireKey:
    def __init__(self, app: ASGIApp, keys: Keys) -> None:
        self._app, self._keys = app, keys

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Pass a request on if it is open or has a key. Else answer 401."""
        if scope["type"] != "http" or _is_open(route_path(scope)) or self._keys.admit(scope):
            await self._app(scope, receive, send)
            return
        await failure(scope, 401, f"Send a valid API key, {_HOW}", _CHALLENGE)(scope, receive, send)


def require_admin(request: Request, settings: Settings) -> str:
    """Refuse a request to the log's routes, unless it has an admin key or is plainly local.

    Returns who sent it, in words that give no key away.
    """
    for number, key in enumerate(settings.admin_keys, 1):
        if Keys([key]).admit(request.scope):
            return f"admin key {number}"
    if settings.admin_keys and not Keys(settings.api_keys).admit(request.scope):
        raise HTTPException(401, f"Send a valid admin key, {_HOW}", _CHALLENGE)
    if settings.admin_keys or settings.api_keys or not _is_local(request):
        raise HTTPException(403, "The valuation log needs one of VALUER_ADMIN_KEYS.")
    return "this machine"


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


def _offered_keys(scope: Scope) -> Iterator[bytes]:
    for name, value in scope["headers"]:
        if name == b"x-api-key":
            yield value.strip()
        elif name == b"authorization" and value[:7].lower() == b"bearer ":
            yield value[7:].strip()


def _digest(key: bytes) -> bytes:
    """Digests have one length, so that comparing them does not even show a key's."""
    return hashlib.sha256(key).digest()
