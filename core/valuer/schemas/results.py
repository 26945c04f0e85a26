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

    low: float = Field(description="The lower end.")
    high: float = Field(description="The upper end.")
    level: float = Field(description="The share of true values that such ranges hold, as 0.9.")


class Caution(_Result):
    """A warning: a reason to doubt the answer, and what to do about it."""

    code: str = Field(description="The kind of warning, as `out_of_range`.")
    field: str = Field(description="The field that it is about.")
    message: str = Field(description="The doubt and the advice, in words.")


class Confidence(_Result):
    """How far an estimate can be trusted. `fsd` is the forecast standard deviation."""

    score: float = Field(
        description="The probability that the price is within 10% of the estimate."
    )
    fsd: float = Field(description="The relative half-width that holds 68% of prices.")
    grade: Grade = Field(description="The confidence in one word. A grave warning makes it low.")


class Contribution(_Result):
    """One factor's part in an answer."""

    factor: str = Field(description="A field's name, or that of a group of fields.")
    amount: float = Field(description="What it adds to the base, in the explanation's unit.")
    value: float | str | None = Field(
        default=None, description="The property's own value. Null for a factor of no field."
    )
    typical: float | str | None = Field(
        default=None, description="The value that it is compared with."
    )
    text: str | None = Field(default=None, description="The contribution as a sentence.")


class Explanation(_Result):
    """`base` and the amounts sum to the prediction, or to the log-odds of `label`."""

    base: float = Field(description="The answer for a typical property.")
    unit: Literal["target", "log_odds"] = Field(description="What the base and the amounts are in.")
    label: str | None = Field(default=None, description="The class whose log-odds are explained.")
    contributions: list[Contribution] = Field(description="Each factor's part, largest first.")


class Adjustment(_Result):
    """What the model makes of one difference between a comparable and the subject."""

    factor: str = Field(description="What differs.")
    amount: float = Field(description="What is added to the comparable's price for it.")


class Comparable(_Result):
    """A sale that is recent, near and alike."""

    value: float | str = Field(description="The price, or the label where the target is one.")
    distance_km: float | None = Field(description="How far it is from the subject.")
    id: str | None = Field(description="The property's identifier.")
    date: str | None = Field(description="The sale date.")
    fields: dict[str, float | str | None] = Field(description="Its fields at that sale.")
    adjustments: list[Adjustment] | None = Field(
        default=None, description="One for each difference from the subject."
    )
    adjusted_value: float | None = Field(
        default=None, description="The sum of `value` and the adjustments."
    )
    weight: float | None = Field(default=None, description="Its share in the indicated value.")
    sale_id: str | None = Field(
        default=None, description="The sale's own id, as `exclude_sales` takes it."
    )
    address: str | None = Field(default=None, description="The property's address.")
    model_weight: float | None = Field(
        default=None, description="The weight of its price in the model's own local estimate."
    )


class ChosenSale(_Result):
    """A sale that was excluded or included by hand."""

    sale_id: str = Field(description="The sale's own id.")
    id: str | None = Field(description="The property's identifier.")
    address: str | None = Field(description="The property's address.")
    date: str | None = Field(description="The sale date.")
    value: float | str = Field(description="The price, or the label where the target is one.")


class Selection(_Result):
    """What the caller chose of the comparables."""

    excluded: list[str] = Field(description="The ids of the sales that were kept out.")
    included: list[str] = Field(description="The ids of the sales that were put in.")
    sales: list[ChosenSale] = Field(description="What each of those sales is.")


class PastSale(_Result):
    """One of the subject's own sales."""

    value: float | str = Field(description="The price, or the label where the target is one.")
    date: str | None = Field(description="The sale date.")
    indexed_value: float | None = Field(description="The price, moved to the valuation date.")
    used: bool = Field(description="Whether the estimate draws on it.")
    sale_id: str | None = Field(default=None, description="The sale's own id.")
    address: str | None = Field(default=None, description="The address as that sale has it.")


class Difference(_Result):
    """A field that the caller gave otherwise than the record has it."""

    field: str = Field(description="The field's name.")
    given: float | str | None = Field(
        description="The caller's value. Null for a level that training never saw."
    )
    recorded: float | str = Field(description="The record's value.")


class Subject(_Result):
    """The known property that was valued."""

    id: str | None = Field(description="Its identifier.")
    address: str | None = Field(description="Its address.")
    matched_by: Literal["id", "address", "place"] = Field(description="How it was recognised.")
    record_date: str | None = Field(
        description="The date of the sale that is its record. Null for the roll."
    )
    from_record: list[str] = Field(description="The fields that were taken from the record.")
    differs: list[Difference] = Field(description="The fields that the caller gave otherwise.")
    value_as_recorded: float | None = Field(
        description="The estimate with the record's fields, if any differs."
    )
    fields: dict[str, float | str] = Field(
        description="The values that were taken from the record."
    )
    used: bool = Field(description="False where the caller's fields describe another property.")


class LastSale(_Result):
    sale_id: str = Field(description="The sale's own id.")
    date: str | None = Field(description="The sale date.")
    value: float | str = Field(description="The price, or the label where the target is one.")


class Property(_Result):
    """A known property with its record."""

    id: str | None = Field(description="Its identifier.")
    address: str | None = Field(description="Its address.")
    fields: dict[str, float | str | None] = Field(description="Its fields, as on record.")
    last_sale: LastSale | None = Field(description="Its latest sale, if it has had one.")
    building: bool = Field(
        description="Several homes share it, so it is not valued without fields."
    )
    exact: bool = Field(description="Whether the query is its identifier or its address.")


class Properties(_Result):
    """What a search found."""

    items: list[Property] = Field(description="Best first.")


class IndexPoint(_Result):
    date: str = Field(description="The period's first day.")
    value: float = Field(description="The level, from 100 in the first period.")
    sales: int = Field(description="How many sales the period has.")


class IndexGroup(_Result):
    """The index of one kind of property, or of one district."""

    group: str = Field(description="The kind, or the district.")
    points: list[IndexPoint] = Field(description="Its level in each period, oldest first.")


class PriceIndex(_Result):
    """The market's level for a property of constant quality. It starts at 100."""

    period: Period = Field(description="How long each point's period is.")
    points: list[IndexPoint] = Field(description="The whole market's level, oldest first.")
    groups: list[IndexGroup] = Field(
        default=[], description="An index for each value of the field `by`."
    )


class GroupScores(_Result):
    group: str = Field(description="The group's name.")
    rows: int = Field(description="How many rows it has.")
    scores: dict[str, Any] = Field(description="The model's scores on them, by name.")
    override_scores: dict[str, Any] | None = Field(
        None,
        exclude_if=lambda scores: scores is None,
        description="The reviewers' scores, in the group that they overrode.",
    )
    by: str | None = Field(default=None, description="The column or name that made the group.")
    differs: bool | None = Field(
        default=None,
        description="Whether its ratios of estimate to price are off the other rows' by more than "
        "chance. Null where there are no ratios.",
    )


class Scores(_Result):
    """A model's scores on rows whose target is known."""

    rows: int = Field(description="How many rows were scored.")
    scores: dict[str, Any] = Field(description="The scores on all of them, by name.")
    groups: list[GroupScores] = Field(default=[], description="The scores in each group of `by`.")
    alerts: list[str] = Field(
        default=[], description="What is clearly wrong, such as a biased group."
    )
    notes: list[str] = Field(default=[], description="What to know when reading the scores.")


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

    accepted: int = Field(description="How many sales were new.")
    duplicates: int = Field(description="How many were known already.")
    errors: list[str] = Field(description="Why each refused row was refused.")
    replaced: int = Field(default=0, description="How many corrected a known sale.")
    sale_ids: list[str | None] = Field(
        default=[], description="Each row's id, or null if it was refused."
    )
    notes: list[str] = Field(default=[], description="Remarks on what was sent.")


class ModelVersion(_Result):
    name: str = Field(description="The model's name.")
    version: int = Field(description="The version's number, from 1.")


class _Answer(_Result):
    warnings: list[Caution] = Field(description="The reasons to doubt this answer.")
    model: ModelVersion = Field(description="The version that answered.")
    id: int | str | None = Field(default=None, description="The row's own `id`, as it was sent.")
    explanation: Explanation | None = Field(
        default=None, description="The reasons, with `explain`."
    )
    comparables: list[Comparable] | None = Field(
        default=None, description="Sales like it, with `comparables`."
    )
    history: list[PastSale] | None = Field(
        default=None, description="The property's own sales, with `comparables`."
    )
    as_of: str | None = Field(
        default=None, description="The valuation date, if the model has dates."
    )
    valuation_id: str | None = Field(
        default=None, description="Its id in the valuation log, if that is on."
    )
    subject: Subject | None = Field(
        default=None, description="The known property that the row was taken for."
    )
    selection: Selection | None = Field(
        default=None, description="The sales that were excluded or included by hand."
    )
    reference: str | None = Field(default=None, description="The caller's own file or loan number.")


class Valuation(_Answer):
    """A regression's answer."""

    prediction: float = Field(description="The estimate.")
    interval: Interval | None = Field(
        description="Its range. Null only beside a `no_interval` warning."
    )
    confidence: Confidence | None = Field(
        default=None, description="How near the price is likely to be."
    )
    indicated_value: float | None = Field(
        default=None, description="The comparables' adjusted values, weighted."
    )


class Classification(_Answer):
    """A classifier's answer."""

    prediction: str = Field(description="The class.")
    probabilities: dict[str, float] = Field(description="Each class's probability. They sum to 1.")
    positive: str | None = Field(
        description="The class that `threshold` is for. Null with more than two."
    )
    threshold: float | None = Field(
        description="The probability from which the answer is `positive`."
    )


Result = Valuation | Classification


def parse_result(answer: dict[str, Any]) -> Result:
    """An answer's JSON as the result of its kind."""
    kind = Classification if "probabilities" in answer else Valuation
    return kind.model_validate(answer)
