"""The shapes of errors, as the OpenAPI document gives them."""

from typing import Any

from pydantic import BaseModel, Field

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
    detail: str = Field(description="What went wrong.")


class ProtocolFailure(BaseModel):
    error: str = Field(description="What went wrong.")


class Candidate(BaseModel):
    id: str | None = Field(description="The property's identifier.")
    address: str | None = Field(description="The property's address.")


class Problem(BaseModel):
    loc: list[int | str] = Field(
        description="Where: the row's index, if there are several, and the field."
    )
    msg: str = Field(description="The fault, in words.")
    type: str = Field(description="The kind of fault, as `missing`.")
    option: str | None = Field(default=None, description="The option that would settle it.")
    candidates: list[Candidate] | None = Field(
        default=None, description="What an unknown or ambiguous property may be."
    )


class Refusal(BaseModel):
    detail: list[Problem] = Field(description="Each fault that was found.")


def documented(shape: type[BaseModel], *statuses: int) -> dict[int | str, dict[str, Any]]:
    """Responses of one shape, which `openapi` adds to the document's components."""
    content = {"application/json": {"schema": reference(shape)}}
    return {
        str(status): {"description": MEANINGS[status], "content": content} for status in statuses
    }


def reference(shape: type[BaseModel]) -> dict[str, str]:
    """OpenAPI's reference to a shape."""
    return {"$ref": f"#/components/schemas/{shape.__name__}"}
