"""The shapes of errors, as the OpenAPI document gives them."""

from typing import Any

from pydantic import BaseModel

MEANINGS = {
    400: "The request cannot be used.",
    401: "No valid key was sent.",
    403: "The key's role does not allow this.",
    404: "There is no such model, version or item.",
    408: "The body stalled.",
    413: "The request is past a limit.",
    415: "The body is compressed.",
    422: "A field, a table or an option cannot be used.",
    503: "The model or the log is not available, or too many large requests are waiting.",
}


class Failure(BaseModel):
    detail: str


class ProtocolFailure(BaseModel):
    error: str


class Candidate(BaseModel):
    id: str | None
    address: str | None


class Problem(BaseModel):
    """`loc` holds the row's index, if there are several, and the field."""

    loc: list[int | str]
    msg: str
    type: str
    option: str | None = None  # The one that would settle the fault.
    candidates: list[Candidate] | None = None  # For a property that is unknown or ambiguous.


class Refusal(BaseModel):
    detail: list[Problem]


def documented(shape: type[BaseModel], *statuses: int) -> dict[int | str, dict[str, Any]]:
    """Responses of one shape, which `openapi` adds to the document's components."""
    content = {"application/json": {"schema": reference(shape)}}
    return {
        str(status): {"description": MEANINGS[status], "content": content} for status in statuses
    }


def reference(shape: type[BaseModel]) -> dict[str, str]:
    """OpenAPI's reference to a shape."""
    return {"$ref": f"#/components/schemas/{shape.__name__}"}
