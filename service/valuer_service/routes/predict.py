"""`/predict/{name}`: the one hot route."""

from fastapi import FastAPI
from fastapi.routing import APIRoute
from starlette.types import Receive, Scope, Send

from valuer_service.desk import Desk
from valuer_service.tasks import answer_json, answer_table
from valuer_service.upload import Upload


def add_routes(app: FastAPI, desk: Desk) -> None:
    async def predict(scope: Scope, receive: Receive, send: Send) -> None:
        upload = Upload(scope, receive, desk.settings)
        work = answer_table if upload.is_table else answer_json
        reply = await desk.answer(scope["path_params"]["name"], work, upload, scope["query_string"])
        headers = [
            (b"content-type", reply.media_type),
            (b"content-length", b"%d" % len(reply.body)),
        ]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": reply.body})

    # The fields depend on the model, so FastAPI has nothing to inject or validate here, and its
    # wrapper would cost more than the prediction. `openapi` documents an operation per model.
    route = APIRoute("/predict/{name}", lambda: None, methods=["POST"], include_in_schema=False)
    route.app = predict
    app.router.routes.insert(0, route)
