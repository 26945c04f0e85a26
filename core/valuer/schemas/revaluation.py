"""What a caller may ask of a revaluation, and its summary."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from valuer.errors import InputError
from valuer.schemas.options import validated
from valuer.schemas.results import ModelVersion

MAX_FALLS, MAX_GROUPINGS = 10, 10


class BookOptions(BaseModel):
    """The options of a revaluation, beside those of a prediction."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    previous: str | None = Field(None, description="The column of each row's previous value.")
    loan: str | None = Field(None, description="The column of each row's loan balance.")
    fall: Annotated[tuple[float, ...], Field(max_length=MAX_FALLS)] = Field(
        (), description="Falls in prices to test the loans against, in percent."
    )
    by: Annotated[tuple[str, ...], Field(max_length=MAX_GROUPINGS)] = Field(
        (), description="Columns, or fields of the model, to sum up by."
    )

    @field_validator("fall", mode="before")
    @classmethod
    def _as_numbers(cls, given: Any) -> list[str]:
        """Text may list them, as `10,20` or `10%, 20%`."""
        listed = given if isinstance(given, list | tuple) else [given]
        texts = (text.strip(" %") for each in listed for text in str(each).split(","))
        return list(filter(None, texts))

    @field_validator("fall")
    @classmethod
    def _are_percentages(cls, falls: tuple[float, ...]) -> tuple[float, ...]:
        if not all(1 <= fall < 100 for fall in falls):
            raise InputError("[[fall]] takes percentages from 1 to 99, such as 10,20.")
        return tuple(sorted({round(fall, 2) for fall in falls}))

    @field_validator("by", mode="before")
    @classmethod
    def _as_names(cls, given: Any) -> Any:
        return [given] if isinstance(given, str) else given

    @model_validator(mode="after")
    def _has_a_loan_to_test(self) -> Self:
        if self.fall and not self.loan:
            raise InputError("[[fall]] tests the loans, so name their column with [[loan]].")
        return self

    @classmethod
    def checked(cls, given: Mapping[str, Any], *place: str) -> Self:
        """These options among some others, where None is not given; or InputError."""
        asked = {k: given[k] for k in cls.model_fields if given.get(k) is not None}
        return validated(cls, asked, *place)


class _Summed(BaseModel):
    model_config = ConfigDict(frozen=True)


class LtvBand(_Summed):
    """The loans whose share of the estimate lies in one range, after a fall in prices."""

    fall: int | float = Field(description="The fall, in percent.")
    above: float = Field(description="The range's lower end, which it does not hold.")
    up_to: float | None = Field(description="Its upper end. Null for the last.")
    rows: int = Field(description="How many loans it holds.")
    loan: float = Field(description="Their sum.")


class GroupTotals(_Summed):
    """The totals of one group's valued rows."""

    by: str = Field(description="The column that made the group.")
    group: str = Field(description="The group's name.")
    rows: int = Field(description="How many of its rows were valued.")
    total_value: float = Field(description="The sum of their estimates.")
    total_previous: float | None = Field(description="The sum of their previous values.")
    total_loan: float | None = Field(description="The sum of their loans.")
    median_change: float | None = Field(description="Their middle change, where 0.1 is 10% up.")
    ltv: float | None = Field(description="Their loans over the estimates of those that have one.")


class RevaluationSummary(_Summed):
    """A book or a roll at one date. Every total leaves out the rows that failed."""

    model: ModelVersion = Field(description="The version that valued it.")
    as_of: str | None = Field(description="The valuation date, if the model has dates.")
    rows: int = Field(description="How many rows there are, failed ones included.")
    failed: int = Field(description="How many could not be valued.")
    total_value: float = Field(description="The sum of the estimates.")
    total_previous: float | None = Field(description="The sum of the previous values.")
    total_loan: float | None = Field(description="The sum of the loans.")
    median_change: float | None = Field(description="The middle change, where 0.1 is 10% up.")
    total_change: float | None = Field(
        description="The change in the total of the rows that have a previous value."
    )
    ltv: float | None = Field(description="The loans over the estimates of the rows that have one.")
    without_previous: int | None = Field(description="Valued rows with no usable previous value.")
    without_loan: int | None = Field(description="Valued rows with no usable loan.")
    failed_loan: float | None = Field(description="The sum of the loans on the rows that failed.")
    grades: dict[str, int] = Field(description="The rows of each confidence grade.")
    needs_review: int = Field(description="How many rows need a person.")
    review_reasons: dict[str, int] = Field(description="The rows to which each reason applies.")
    ltv_bands: list[LtvBand] = Field(description="As valued, and then after each fall.")
    groups: list[GroupTotals] = Field(description="The groups of each `by`, in turn.")
    notes: list[str] = Field(description="What to know when reading the totals.")
