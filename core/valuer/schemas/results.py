"""The answers, as Python callers receive them and as the OpenAPI document describes them."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

Grade = Literal["high", "medium", "low"]
Period = Literal["month", "quarter", "year"]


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


class Confidence(_Result):
    """`score` is the probability that the price is within 10% of the estimate. `fsd`, the forecast
    standard deviation, is the relative half-width that holds 68% of prices."""

    score: float
    fsd: float
    grade: Grade


class Contribution(_Result):
    """One factor's part in an answer. `value` and `typical` are null for a factor of no field."""

    factor: str
    amount: float
    value: float | str | None = None
    typical: float | str | None = None
    text: str | None = None


class Explanation(_Result):
    """`base` and the amounts sum to the prediction, or to the log-odds of `label`."""

    base: float
    unit: Literal["target", "log_odds"]
    label: str | None = None
    contributions: list[Contribution]


class Adjustment(_Result):
    """What the model makes of one difference between a comparable and the subject."""

    factor: str
    amount: float


class Comparable(_Result):
    """A sale that is recent, near and alike. `value` is a label where the target is one.

    `value` and the adjustments sum to `adjusted_value`. `weight` is its share in the indicated
    value, and `model_weight` the weight of its price in the model's own local estimate.
    """

    value: float | str
    distance_km: float | None
    id: str | None
    date: str | None
    fields: dict[str, float | str | None]
    adjustments: list[Adjustment] | None = None
    adjusted_value: float | None = None
    weight: float | None = None
    sale_id: str | None = None
    address: str | None = None
    model_weight: float | None = None


class ChosenSale(_Result):
    """A sale that was excluded or included by hand."""

    sale_id: str
    id: str | None
    address: str | None
    date: str | None
    value: float | str


class Selection(_Result):
    """What the caller chose of the comparables."""

    excluded: list[str]
    included: list[str]
    sales: list[ChosenSale]


class PastSale(_Result):
    """One of the subject's own sales. `indexed_value` is moved to the valuation date."""

    value: float | str
    date: str | None
    indexed_value: float | None
    used: bool
    sale_id: str | None = None
    address: str | None = None


class Difference(_Result):
    """A field that the caller gave otherwise than the record has it. `given` is null for a level
    that training never saw."""

    field: str
    given: float | str | None
    recorded: float | str


class Subject(_Result):
    """The known property that was valued. `fields` holds the values that came `from_record`.

    `record_date` is that of the sale which is its record, and null for the roll. The record and
    its sales are not `used` where the caller's fields describe another property.
    """

    id: str | None
    address: str | None
    matched_by: Literal["id", "address", "place"]
    record_date: str | None
    from_record: list[str]
    differs: list[Difference]
    value_as_recorded: float | None
    fields: dict[str, float | str]
    used: bool


class LastSale(_Result):
    sale_id: str
    date: str | None
    value: float | str


class Property(_Result):
    """A known property with its record. It is `exact` if the query is its identifier or address.

    A `building` is an address that several homes share, so it cannot be valued without fields.
    """

    id: str | None
    address: str | None
    fields: dict[str, float | str | None]
    last_sale: LastSale | None
    building: bool
    exact: bool


class Properties(_Result):
    """What a search found, best first."""

    items: list[Property]


class IndexPoint(_Result):
    date: str
    value: float
    sales: int


class IndexGroup(_Result):
    """The index of one kind of property, or of one district."""

    group: str
    points: list[IndexPoint]


class PriceIndex(_Result):
    """The market's level for a property of constant quality. It starts at 100."""

    period: Period
    points: list[IndexPoint]
    groups: list[IndexGroup] = []


class GroupScores(_Result):
    group: str
    rows: int
    scores: dict[str, Any]
    override_scores: dict[str, Any] | None = Field(None, exclude_if=lambda scores: scores is None)


class Scores(_Result):
    """A model's scores on rows whose target is known. `alerts` name clearly biased groups."""

    rows: int
    scores: dict[str, Any]
    groups: list[GroupScores] = []
    alerts: list[str] = []
    notes: list[str] = []


class OriginScores(_Result):
    origin: str
    train_rows: int
    test_rows: int
    scores: dict[str, Any]


class Backtest(_Result):
    """The scores of models that were each fitted before an origin, on the months after it."""

    origins: list[OriginScores]
    overall: dict[str, Any]
    groups: list[GroupScores] = []
    alerts: list[str] = []
    notes: list[str] = []

    @property
    def by_origin(self) -> list[GroupScores]:
        """Each origin's scores as a group."""
        return [
            GroupScores(group=o.origin, rows=o.test_rows, scores=o.scores) for o in self.origins
        ]


class SalesReceipt(_Result):
    """What became of some closed sales. Rows with an error were not stored, and have no id."""

    accepted: int
    duplicates: int
    errors: list[str]
    replaced: int = 0
    sale_ids: list[str | None] = []
    notes: list[str] = []


class ModelVersion(_Result):
    name: str
    version: int


class _Answer(_Result):
    warnings: list[Caution]
    model: ModelVersion
    id: int | str | None = None
    explanation: Explanation | None = None
    comparables: list[Comparable] | None = None
    history: list[PastSale] | None = None
    as_of: str | None = None
    valuation_id: str | None = None
    subject: Subject | None = None
    selection: Selection | None = None
    reference: str | None = None


class Valuation(_Answer):
    """A regression's answer. `interval` is null only beside a `no_interval` warning."""

    prediction: float
    interval: Interval | None
    confidence: Confidence | None = None
    indicated_value: float | None = None


class Classification(_Answer):
    """A classifier's answer. `positive` and `threshold` are null with more than two classes."""

    prediction: str
    probabilities: dict[str, float]
    positive: str | None
    threshold: float | None


Result = Valuation | Classification


def parse_result(answer: dict[str, Any]) -> Result:
    """An answer's JSON as the result of its kind."""
    kind = Classification if "probabilities" in answer else Valuation
    return kind.model_validate(answer)
