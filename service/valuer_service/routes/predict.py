"""`/predict/{name}`: the one hot route."""

from fastapi import FastAPI
from fastapi.routing import APIRoute
from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from valuer_service.answering import answer_json, answer_table
from valuer_service.desk import Desk
from valuer_service.failures import ANSWERED, answer_error, route_path
from valuer_service.upload import Upload


def add_routes(app: FastAPI, desk: Desk) -> None:
    """The router knows the path, and refuses other methods. `openapi` documents each model."""
    route = APIRoute("/predict/{name}", lambda: None, methods=["POST"], include_in_schema=False)
    app.router.routes.append(route)
    app.add_middleware(Predict, desk=desk, route=route)


class Predict:
    """Answers ahead of the router. The fields depend on the model, so FastAPI has nothing to
    inject or validate here, and its way to a route takes as long as the prediction."""

    def __init__(self, app: ASGIApp, desk: Desk, route: APIRoute) -> None:
        self._app, self._desk, self._route = app, desk, route

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        found = scope.get("method") == "POST" and self._route.path_regex.match(route_path(scope))
        if not found:
            return await self._app(scope, receive, send)
        scope["route"] = self._route
        upload = Upload(scope, receive, self._desk.settings)
        work = answer_table if upload.is_table else answer_json
        try:
            reply = await self._desk.answer(found["name"], work, upload, scope["query_string"])
        except ANSWERED as error:
            return await (await answer_error(Request(scope), error))(scope, receive, send)
        length = b"%d" % len(reply.body)
        headers = [(b"content-type", reply.media_type), (b"content-length", length)]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        return await send({"type": "http.response.body", "body": reply.body})
