"""Asks for an API key on every route but health and the docs page."""

import hashlib
import hmac
from collections.abc import Iterable, Iterator

from pydantic import SecretStr
from starlette.types import ASGIApp, Receive, Scope, Send

from valuer_service.failures import failure, route_path

DOCS_FILES = "/docs/files"
OPEN_PATHS = frozenset(
    ["/", "/docs", "/openapi.json"]
    + [f"{prefix}/health/{probe}" for prefix in ("", "/v2") for probe in ("live", "ready")]
)


class RequireKey:
    def __init__(self, app: ASGIApp, keys: Iterable[SecretStr]) -> None:
        self._app = app
        self._digests = [_digest(key.get_secret_value().encode()) for key in keys]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or _is_open(route_path(scope)) or self._has_key(scope):
            await self._app(scope, receive, send)
            return
        message = "Send a valid API key, as `Authorization: Bearer KEY` or `X-API-Key: KEY`."
        await failure(scope, 401, message, {"WWW-Authenticate": "Bearer"})(scope, receive, send)

    def _has_key(self, scope: Scope) -> bool:
        offered = [_digest(key) for key in _offered_keys(scope)]
        return sum(hmac.compare_digest(one, own) for one in offered for own in self._digests) > 0


def _is_open(path: str) -> bool:
    return path in OPEN_PATHS or path.startswith(f"{DOCS_FILES}/")


def _offered_keys(scope: Scope) -> Iterator[bytes]:
    for name, value in scope["headers"]:
        if name == b"x-api-key":
            yield value.strip()
        elif name == b"authorization" and value[:7].lower() == b"bearer ":
            yield value[7:].strip()


def _digest(key: bytes) -> bytes:
    """Digests have one length, so that comparing them does not even show a key's."""
    return hashlib.sha256(key).digest()
