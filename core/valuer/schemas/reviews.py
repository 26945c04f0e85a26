"""Reviews, and the logged valuations that they are of."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, SkipValidation

from valuer.errors import InputError, Problem
from valuer.schemas.options import Storable, validated
from valuer.schemas.results import ModelVersion

Decision = Literal["accept", "override", "refer"]
UNREVIEWED = "none"  # Stands for a decision in filters and groups.
MAX_REASON_LENGTH = 2_000


class NewReview(BaseModel):
    """What a reviewer decides of a valuation."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    decision: Decision = Field(description="An override needs a value and a reason.")
    # What it may be depends on the valuation, against which it is checked later.
    value: SkipValidation[float | str | None] = Field(
        None, description="An override's own value, or its label for a classifier."
    )
    reason: Annotated[str, Field(max_length=MAX_REASON_LENGTH), Storable] | None = Field(
        None, description="Why, in the reviewer's words."
    )


def review_from(sent: object) -> NewReview:
    """The review that was sent, or InputError."""
    if not isinstance(sent, dict):
        raise InputError('Send one review as a JSON object, such as {"decision": "accept"}.')
    review = validated(NewReview, sent)
    given = {"value": review.value is not None, "reason": review.reason is not None}
    if review.decision == "override" and not all(given.values()):
        lacking = (name for name in given if not given[name])
        raise InputError([Problem((n,), f"an override needs a {n}", "missing") for n in lacking])
    if review.decision != "override" and given["value"]:
        message = f"only an override has a value: leave it out to {review.decision}"
        raise InputError([Problem(("value",), message, "value_error")])
    return review


class Review(BaseModel):
    """A review as the log keeps it. It never changes."""

    decision: Decision = Field(description="What the reviewer decided.")
    value: float | str | None = Field(description="An override's own value or label.")
    reason: str | None = Field(description="Why, in the reviewer's words.")
    reviewer: str = Field(description="The name of the reviewer's key.")
    time: str = Field(description="When the review was made, in UTC.")
    sale_known: bool = Field(description="Whether the log had the valuation's sale by then.")


class ClosedSale(BaseModel):
    """The sale that a valuation is set against."""

    value: float | str = Field(description="The price, or a classifier's outcome.")
    date: str = Field(description="The sale date, or else the day on which it was received.")
    date_known: bool = Field(description="False if `date` is only the day of receipt.")
    received: str = Field(description="When it was posted, in UTC.")


class LoggedValuation(BaseModel):
    """A valuation as it was asked for and answered."""

    valuation_id: str = Field(description="The id that the answer had.")
    time: str = Field(description="When it was answered, in UTC.")
    model: ModelVersion = Field(description="The version that answered.")
    row: dict[str, Any] = Field(description="The row that was sent.")
    options: dict[str, Any] = Field(description="The options that applied.")
    result: dict[str, Any] = Field(description="The answer, as it was sent.")
    sale: ClosedSale | None = Field(description="Its sale, if one has closed.")
    caller: str | None = Field(None, description="The name of the key that asked, if any did.")
    reference: str | None = Field(None, description="The caller's own file or loan number.")
    reviews: list[Review] = Field([], description="Oldest first. The last is the one that stands.")


class ValuationPage(BaseModel):
    """Some of the logged valuations."""

    items: list[LoggedValuation] = Field(description="Newest first.")
    next: str | None = Field(description="The `cursor` of the page after, if there is one.")
