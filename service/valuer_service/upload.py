"""Reads a request's body, and stops as soon as it is past its limit."""

import asyncio

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope

from valuer.errors import LimitError
from valuer_service.bodies import TABLE_TYPES
from valuer_service.settings import Settings

LIGHT_JSON_BYTES, LIGHT_TABLE_BYTES = 512 << 10, 16 << 10  # Parsed in a few milliseconds.
UPLOAD_SECONDS = 300  # A stalled upload must not keep its place in the queue for ever.
MIB = 1 << 20


class Upload:
    def __init__(self, scope: Scope, receive: Receive, settings: Settings) -> None:
        headers = dict(scope["headers"])
        self.content_type: str = headers.get(b"content-type", b"").decode("latin-1")
        self.is_table = self.content_type.lower().startswith(TABLE_TYPES)
        self._most = settings.max_table_bytes if self.is_table else settings.max_json_bytes
        self._stated = int(headers.get(b"content-length", 0))  # A chunked body states none.
        self._receive, self._chunks, self._size, self._more = receive, list[bytes](), 0, True

    async def read_if_light(self) -> bool:
        light = LIGHT_TABLE_BYTES if self.is_table else LIGHT_JSON_BYTES
        if self._stated > self._most:
            raise self._too_large()
        return self._stated <= light and await self._read(light)

    async def read_rest(self) -> None:
        try:
            await asyncio.wait_for(self._read(self._most), UPLOAD_SECONDS)
        except TimeoutError:
            raise HTTPException(
                408, f"The body took more than {UPLOAD_SECONDS} s to arrive."
            ) from None

    def body(self) -> bytes:
        self._chunks = [b"".join(self._chunks)]
        return self._chunks[0]

    async def _read(self, enough: int) -> bool:
        """Read until the end or past `enough`, and tell whether the whole is within it."""
        while self._more and self._size <= enough:
            message = await self._receive()
            if message["type"] == "http.disconnect":
                raise ClientDisconnect
            self._chunks.append(message.get("body", b""))
            self._size += len(self._chunks[-1])
            self._more = message.get("more_body", False)
            if self._size > self._most:
                raise self._too_large()
        return self._size <= enough

    def _too_large(self) -> LimitError:
        size = f"{self._most:,} bytes" if self._most % MIB else f"{self._most // MIB:,} MiB"
        return LimitError(
            f"A {'posted table' if self.is_table else 'JSON request'} holds at most {size}."
        )
