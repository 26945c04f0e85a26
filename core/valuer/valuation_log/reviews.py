"""Adds reviews to the log. Nothing changes one, and only pruning its valuation deletes it."""

from collections.abc import Mapping
from typing import Any

from pydantic_core import to_json

from valuer.base.text import timestamp
from valuer.errors import InputError, Problem
from valuer.inference.tasks import task_of
from valuer.schemas.fields import Target
from valuer.schemas.reviews import NewReview, Review
from valuer.valuation_log.db import REVIEWS
from valuer.valuation_log.repository import ValuationLog


def add_review(
    log: ValuationLog, valuation: Mapping[str, Any], new: NewReview, reviewer: str
) -> Review:
    """Store a review of a valuation, which is given as `ValuationLog.find` gives it."""
    review = Review(
        decision=new.decision,
        value=None if new.value is None else _checked(new.value, valuation["result"]),
        reason=new.reason,
        reviewer=reviewer,
        time=timestamp("milliseconds"),
        sale_known=bool(valuation["sale"]),
    )
    stored = {"valuation_id": valuation["valuation_id"], "value": to_json(review.value).decode()}
    with log.transaction() as connection:
        connection.execute(REVIEWS.insert(), review.model_dump() | stored)
    return review


def _checked(value: float | str, result: Mapping[str, Any]) -> float | str:
    """An override's value, if it is of the answer's kind: one of its labels, or a number, which is
    above zero for a price. Only the answer is asked, since its model may be gone."""
    labels = tuple(result.get("probabilities", ()))
    # Only a price has a confidence, but without an interval nothing has one.
    is_price = not labels and (
        result.get("confidence") if result["interval"] else result["prediction"] > 0
    )
    target = Target(name="value", labels=labels, sign="positive" if is_price else "any")
    try:
        return task_of(target).read_target(value)
    except InputError as error:
        raise InputError([Problem(("value",), error.template, "value_error")]) from None
