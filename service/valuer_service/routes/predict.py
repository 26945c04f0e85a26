"""`/predict/{name}`: the one hot route."""

import re
from functools import partial

from fastapi.routing import APIRoute
from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from valuer_service.prediction.books import decode_book, decode_columns
from valuer_service.prediction.file_answers import decode_file, decode_table
from valuer_service.prediction.messages import CSV, Handler
from valuer_service.prediction.rows import decode_json
from valuer_service.protocol.auth import key_name
from valuer_service.protocol.body import BodyReader
from valuer_service.protocol.errors import ANSWERED, error_response, route_path
from valuer_service.protocol.query import parse_book_query, parse_query
from valuer_service.state import AppState

DOWNLOAD_BYTES = 300_000  # The docs page freezes on showing a longer answer, so it is a download.

_HANDLERS: dict[str, Handler] = {
    "/rows": partial(decode_json, array_only=True),
    "/file": decode_file,
}
_HANDLERS |= {"/revalue": decode_book, "/columns": decode_columns}
_PATH = re.compile(rf"/predict/([^/]+)({'|'.join(_HANDLERS)})?")
# The router knows the paths, and refuses other methods. `openapi` documents each model.
ROUTES = {
    ending: APIRoute(
        f"/predict/{{name}}{ending or ''}", lambda: None, methods=["POST"], include_in_schema=False
    )
    for ending in (None, *_HANDLERS)
}


class Predict:
    """Answers ahead of the router. The fields depend on the model, so FastAPI has nothing to
    inject or validate here, and its way to a route takes as long as the prediction."""

    def __init__(self, app: ASGIApp, state: AppState) -> None:
        self._app, self._state = app, state

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Answer a request to `/predict`, and pass any other on."""
        match = scope.get("method") == "POST" and _PATH.fullmatch(route_path(scope))
        if not match:
            return await self._app(scope, receive, send)
        name, ending = match.groups()
        scope["route"] = ROUTES[ending]
        reader = BodyReader(scope, receive, self._state.settings)
        handler = _HANDLERS[ending] if ending else decode_table if reader.is_table else decode_json
        try:
            parse = parse_book_query if handler is decode_book else parse_query
            query, dispatch = parse(scope["query_string"]), self._state.dispatcher.dispatch
            body, media_type = await dispatch(name, handler, reader, query, key_name(scope))
        except ANSWERED as error:
            return await (await error_response(Request(scope), error))(scope, receive, send)
        headers = [(b"content-type", media_type), (b"content-length", b"%d" % len(body))]
        if len(body) > DOWNLOAD_BYTES:
            file = b"%b.%b" % (name.encode(), b"csv" if media_type == CSV else b"json")
            headers.append((b"content-disposition", b'attachment; filename="%b"' % file))
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        return await send({"type": "http.response.body", "body": body})
