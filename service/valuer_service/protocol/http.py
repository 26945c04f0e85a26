"""uvicorn's fast HTTP parser, with three changes; and forgiving paths and HEAD requests."""

import asyncio
from contextlib import suppress
from typing import cast

import httptools
from starlette.types import ASGIApp, Receive, Scope, Send
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from valuer_service.protocol.errors import failure, route_path

BODY_ARRIVED = "valuer.body_arrived"  # A key of the scope, once the whole body is in memory.


class PairedWrites:
    """A transport that sends an answer's head and body together.

    uvicorn writes them apart, and the second packet costs as much as a prediction. A write that
    no other follows is sent on the event loop's next turn.
    """

    def __init__(self, transport: asyncio.Transport, loop: asyncio.AbstractEventLoop) -> None:
        self._transport, self._loop, self._held = transport, loop, b""
        self.is_closing = transport.is_closing

    def write(self, data: bytes) -> None:
        """Hold a first write, and send it with the second."""
        if self._held:
            data, self._held = self._held + data, b""
            self._transport.write(data)
        else:
            self._held = data
            self._loop.call_soon(self._flush)

    def close(self) -> None:
        """Send what is held, and close."""
        self._flush()
        self._transport.close()

    def _flush(self) -> None:
        if self._held and not self.is_closing():
            self.write(b"")


class HttpProtocol(HttpToolsProtocol):
    """Declines an upgrade, such as the `Upgrade: h2c` of Java's client and of `curl --http2`.

    httptools stops at the end of such a request's headers, and the body would be lost. So the
    request is parsed again without that header, as RFC 9110 lets a server do.
    """

    _without_upgrade = b""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        """Pair the writes of a new connection."""
        super().connection_made(transport)
        self.transport = cast(asyncio.Transport, PairedWrites(transport, self.loop))

    def data_received(self, data: bytes) -> None:
        """Parse some bytes, and start again after a request for an upgrade."""
        self._unset_keepalive_if_required()
        while data:
            try:
                self.parser.feed_data(data)
                data = b""
            except httptools.HttpParserUpgrade as upgrade:
                data, self._without_upgrade = self._without_upgrade + data[upgrade.args[0] :], b""
                self.parser = httptools.HttpRequestParser(self)
            except httptools.HttpParserError:
                return self.send_400_response("Invalid HTTP request received.")
        return None

    def on_headers_complete(self) -> None:
        """Start the request, or keep it to be parsed again without its upgrade."""
        if not self.parser.should_upgrade():
            return super().on_headers_complete()
        if (method := self.parser.get_method()) == b"CONNECT":
            raise ValueError("This is no proxy.")  # The parser makes a 400 of it.
        start = b"%b %b HTTP/%b" % (method, self.url, self.parser.get_http_version().encode())
        kept = (b"%b: %b" % header for header in self.headers if header[0] != b"upgrade")
        self._without_upgrade = b"\r\n".join([start, *kept, b"\r\n"])
        return None

    def on_message_complete(self) -> None:
        """Mark the body as arrived."""
        if not self._without_upgrade:
            self.scope[BODY_ARRIVED] = True  # type: ignore[literal-required]
            super().on_message_complete()


class Forgiving:
    """Answers HEAD as GET, whose body uvicorn then leaves out, and ignores a trailing slash.

    A request that is still running at the shutdown deadline gets a 503.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Pass a request on, in its plain form."""
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        if scope["method"] == "HEAD":
            scope = {**scope, "method": "GET"}
        if scope["path"].endswith("/") and route_path(scope) != "/":
            scope["path"] = scope["path"][:-1]
        try:
            return await self._app(scope, receive, send)
        except asyncio.CancelledError:
            stopping = failure(
                scope, 503, "The service is stopping. Try again.", {"Retry-After": "1"}
            )
            with suppress(RuntimeError):  # Its answer had begun.
                await stopping(scope, receive, send)
            return None
