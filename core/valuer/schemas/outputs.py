"""The result columns of a scored table and of `/v2`, and the codes of warnings."""

from collections.abc import Collection
from enum import StrEnum
from typing import Literal

Dtype = Literal["number", "integer", "text", "json"]

PROBABILITY = "probability_"  # Followed by a label.


class WarningCode(StrEnum):
    OUT_OF_RANGE = "out_of_range"
    FAR_FROM_DATA = "far_from_data"
    UNKNOWN_CATEGORY = "unknown_category"
    UNKNOWN_FIELD = "unknown_field"
    FILLED_IN = "filled_in"
    AT_CAP = "at_cap"
    STALE_MODEL = "stale_model"
    NO_INTERVAL = "no_interval"
    IMPLAUSIBLE = "implausible"
    INCONSISTENT = "inconsistent"
    WEAK_COMPARABLES = "weak_comparables"
    DATE_ORDER = "date_order"
    NOT_LOGGED = "not_logged"
    DIFFERS_FROM_RECORD = "differs_from_record"
    OWN_SALE_AS_COMPARABLE = "own_sale_as_comparable"


# In the order of a table. Programs count on that order, so a new column goes at the end.
OUTPUTS: dict[str, Dtype] = {
    "prediction": "number",
    "low": "number",
    "high": "number",
    PROBABILITY: "number",
    "warnings": "text",
    "error": "text",
    "confidence": "number",
    "fsd": "number",
    "grade": "text",
    "model_version": "integer",
    "as_of": "text",
    "valuation_id": "text",
    "indicated_value": "number",
    "comparables": "json",
    "history": "json",
    "explanation": "json",
    "matched_by": "text",
    "selection": "json",
    "reference": "text",
}
_ORDER = list(OUTPUTS)
# The columns that a revaluation adds after those: its ratios, and why a row needs a person.
CHANGE, LTV, NEEDS_REVIEW = "change", "ltv", "needs_review"


def _key(name: str) -> str:
    return PROBABILITY if name.startswith(PROBABILITY) else name


def is_output(name: str) -> bool:
    """Whether a name is that of one of OUTPUTS."""
    return _key(name) in OUTPUTS


def position_of(name: str) -> int:
    """Where a result column stands among the others."""
    return _ORDER.index(_key(name))


def follows_error(name: str) -> bool:
    """Whether a column comes after `error`. Such a one gives way to an input of its name."""
    return _key(name) not in OUTPUTS or position_of(name) > position_of("error")


def is_of_revaluation(name: str) -> bool:
    """Whether a result column is one that only a revaluation adds."""
    return name in (CHANGE, NEEDS_REVIEW) or name.startswith(LTV)


def dtype_of(name: str, results: Collection[str]) -> Dtype:
    """The type of one of a table's result columns. A classifier's prediction is text."""
    if name == "prediction" and "low" not in results:
        return "text"
    if is_of_revaluation(name) and name != NEEDS_REVIEW:
        return "number"
    return OUTPUTS.get(_key(name), "text")
