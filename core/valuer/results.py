"""The answers, as Python callers receive them and as the OpenAPI document describes them."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict


class _Result(BaseModel):
    # Unknown keys are passed over, so that this client can read a later service.
    model_config = ConfigDict(frozen=True)


class Interval(_Result):
    """A range that holds the true value for `level` of rows like this one."""

    low: float
    high: float
    level: float


class Caution(_Result):
    """A warning: a reason to doubt the answer, and what to do about it."""

    code: str
    field: str
    message: str


class Contribution(_Result):
    factor: str
    amount: float


class Explanation(_Result):
    """`base` and the amounts sum to the prediction, or to the log-odds of `label`."""

    base: float
    unit: Literal["target", "log_odds"]
    label: str | None = None
    contributions: list[Contribution]


class Comparable(_Result):
    """A training row that is near and alike. `value` is a label where the target is one."""

    value: float | str
    distance_km: float | None
    id: str | None
    date: str | None
    fields: dict[str, float | str | None]


class ModelVersion(_Result):
    name: str
    version: int


class _Answer(_Result):
    warnings: list[Caution]
    model: ModelVersion
    id: int | str | None = None
    explanation: Explanation | None = None
    comparables: list[Comparable] | None = None


class Valuation(_Answer):
    """A regression's answer. `interval` is null only beside a `no_interval` warning."""

    prediction: float
    interval: Interval | None


class Classification(_Answer):
    """A classifier's answer. `positive` and `threshold` are null with more than two classes."""

    prediction: str
    probabilities: dict[str, float]
    positive: str | None
    threshold: float | None


Result = Valuation | Classification


def parse_result(answer: dict[str, Any]) -> Result:
    kind = Classification if "probabilities" in answer else Valuation
    return kind.model_validate(answer)
