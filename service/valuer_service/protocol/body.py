"""Reads a request's body, and stops as soon as it is past its limit."""

import asyncio
import time

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive, Scope

from valuer.errors import LimitError
from valuer_service.protocol.http import BODY_ARRIVED
from valuer_service.protocol.parsing import TABLE_TYPES
from valuer_service.settings import Settings

INLINE_MAX_JSON_BYTES, INLINE_MAX_TABLE_BYTES = 512 << 10, 16 << 10  # Parsed in a few milliseconds.
UPLOAD_SECONDS = 300  # A stalled upload must not keep its place in the queue for ever.
MIB = 1 << 20


class BodyReader:
    def __init__(self, scope: Scope, receive: Receive, settings: Settings) -> None:
        headers = dict(scope["headers"])
        self.content_type: str = headers.get(b"content-type", b"").decode("latin-1")
        self.is_table = self.content_type.lower().startswith(TABLE_TYPES)
        self._most = settings.max_table_bytes if self.is_table else settings.max_json_bytes
        self._stated = int(headers.get(b"content-length", 0))  # A chunked body states none.
        self._encoded = headers.get(b"content-encoding", b"identity").lower() != b"identity"
        self._scope, self._stall_seconds = scope, settings.stall_seconds
        self._receive, self._chunks, self._size, self._more = receive, list[bytes](), 0, True

    async def read_if_small(self) -> bytes | None:
        """The body, or None if it is too large to parse in the worker."""
        if self._encoded:
            raise HTTPException(415, "The body is compressed. Send it without Content-Encoding.")
        if self._stated > self._most:
            raise self._too_large()
        small = INLINE_MAX_TABLE_BYTES if self.is_table else INLINE_MAX_JSON_BYTES
        return await self._read(small) if self._stated <= small else None

    async def read_all(self) -> bytes:
        """The whole body, within the limit on its size."""
        return await self._read(self._most) or b""

    async def hung_up(self) -> None:
        """Wait, after the body, until the client closes its connection."""
        while (await self._receive())["type"] != "http.disconnect":
            pass

    async def _read(self, enough: int) -> bytes | None:
        """Read until the end or past `enough`. Returns the whole if it is within that."""
        deadline = time.monotonic() + UPLOAD_SECONDS
        while self._more and self._size <= enough:
            # A timer costs a tenth of a prediction, so none is set for a body that is here.
            message = await (
                self._receive() if BODY_ARRIVED in self._scope else self._in_time(deadline)
            )
            if message["type"] == "http.disconnect":
                raise ClientDisconnect
            self._chunks.append(message.get("body", b""))
            self._size += len(self._chunks[-1])
            self._more = message.get("more_body", False)
            if self._size > self._most:
                raise self._too_large()
        if self._size > enough:
            return None
        self._chunks = [b"".join(self._chunks)]
        return self._chunks[0]

    async def _in_time(self, deadline: float) -> Message:
        try:
            async with asyncio.timeout(min(self._stall_seconds, deadline - time.monotonic())):
                return await self._receive()
        except TimeoutError:
            limits = f"pause for {self._stall_seconds} s, nor take over {UPLOAD_SECONDS} s"
            raise HTTPException(408, f"A body may not {limits}.", {"Connection": "close"}) from None

    def _too_large(self) -> LimitError:
        size = f"{self._most:,} bytes" if self._most % MIB else f"{self._most // MIB:,} MiB"
        return LimitError(
            f"A {'posted table' if self.is_table else 'JSON request'} holds at most {size}."
        )
