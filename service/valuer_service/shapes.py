"""The shapes of errors, as the OpenAPI document gives them."""

from typing import Any

from pydantic import BaseModel

MEANINGS = {
    400: "The request cannot be used.",
    401: "No valid API key was sent.",
    404: "There is no such model, or it has no report.",
    413: "The request is past a limit.",
    422: "A field, a table or an option cannot be used.",
    503: "The model is broken, or too many large requests are waiting.",
}


class Failure(BaseModel):
    detail: str


class ProtocolFailure(BaseModel):
    error: str


class Problem(BaseModel):
    """`loc` holds the row's index, if there are several, and the field."""

    loc: list[int | str]
    msg: str
    type: str


class Refusal(BaseModel):
    detail: list[Problem]


def documented(shape: type[BaseModel], *statuses: int) -> dict[int | str, dict[str, Any]]:
    """Responses of one shape, which `openapi` adds to the document's components."""
    content = {"application/json": {"schema": reference(shape)}}
    return {
        str(status): {"description": MEANINGS[status], "content": content} for status in statuses
    }


def reference(shape: type[BaseModel]) -> dict[str, str]:
    return {"$ref": f"#/components/schemas/{shape.__name__}"}
