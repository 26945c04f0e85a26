"""What a caller may ask of a prediction."""

import csv
from collections.abc import Mapping, Sequence
from datetime import date, datetime
from typing import Annotated, Any, TypedDict, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, field_validator

from valuer.errors import InputError, Problem

SEARCH_LIMIT = 10
MAX_REFERENCE_LENGTH = 200
MAX_COMPARABLES, MAX_EXCLUDED_SALES = 20, 100
USUAL_COMPARABLES = 5  # Shown where sales are excluded, and no number is asked for.
SALE_LISTS = "exclude_sales", "include_sales"

Model = TypeVar("Model", bound=BaseModel)


def _storable(text: str) -> str | None:
    if "\0" in text:
        raise ValueError("it may not hold the character NUL")
    return text if text.strip() else None


Storable = AfterValidator(_storable)  # Text that any database can hold, or None for a blank.
Reference = Annotated[str, Field(max_length=MAX_REFERENCE_LENGTH), Storable]


def sale_ids_in(text: str) -> list[str]:
    """The ids in a line of CSV, where one with a comma stands in double quotes; or ValueError."""
    try:
        cells = next(csv.reader([text], skipinitialspace=True, strict=True), [])
    except csv.Error:
        raise ValueError("write the ids on one line, as A,B") from None
    return [cell.strip() for cell in cells if cell.strip()]


class PredictKwargs(TypedDict, total=False):
    """The options, as keyword arguments."""

    level: float
    threshold: float
    explain: bool
    comparables: int
    allow_missing: bool
    as_of: date | str | None
    own_sales: bool
    max_km: float | None
    max_age_days: int | None
    exclude_sales: Sequence[str] | str | None
    include_sales: Sequence[str] | str | None
    reference: str | None


class Referenced(BaseModel):
    """The option that changes no answer. It stands apart so that rows which differ only in it can
    be scored together."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    reference: Reference | None = Field(
        None, description="Your own file or loan number. It is logged and echoed."
    )


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    level: Annotated[float, Field(ge=0.5, le=0.99, description="The interval's coverage.")] = 0.9
    threshold: Annotated[
        float, Field(ge=0, le=1, description="The positive class wins at this probability or more.")
    ] = 0.5
    explain: Annotated[bool, Field(description="Add each factor's contribution.")] = False
    comparables: Annotated[
        int,
        Field(ge=0, le=MAX_COMPARABLES, description="Add this many recent, near and alike sales."),
    ] = 0
    allow_missing: Annotated[
        bool, Field(description="Fill in required fields that are left out, with a warning.")
    ] = False

    as_of: Annotated[
        date | None, Field(description="The valuation date of every row, over any date field.")
    ] = None
    own_sales: Annotated[
        bool, Field(description="Use the property's own sales, if they are over 180 days old.")
    ] = True
    max_km: Annotated[
        float | None, Field(gt=0, description="Show only comparables within this distance.")
    ] = None
    max_age_days: Annotated[
        int | None, Field(ge=0, le=100_000, description="Show only comparables this recent.")
    ] = None
    exclude_sales: Annotated[
        tuple[str, ...],
        Field(max_length=MAX_EXCLUDED_SALES, description="The ids of sales not to show."),
    ] = ()
    include_sales: Annotated[
        tuple[str, ...],
        Field(max_length=MAX_COMPARABLES, description="The ids of sales to show as comparables."),
    ] = ()

    @field_validator(*SALE_LISTS, mode="before")
    @classmethod
    def _is_a_list(cls, sent: object) -> object:
        sent = sale_ids_in(sent) if isinstance(sent, str) else sent
        if not isinstance(sent, list | tuple | set):
            return () if sent is None else sent
        return tuple(dict.fromkeys(filter(None, (str(each).strip() for each in sent))))

    @field_validator("as_of", mode="before")
    @classmethod
    def _is_a_date(cls, sent: object) -> object:
        """pydantic alone would take 20240131 for a number of seconds since 1970."""
        if sent is None or isinstance(sent, date):
            return sent.date() if isinstance(sent, datetime) else sent
        try:
            return datetime.fromisoformat(str(sent)).date()
        except ValueError:
            raise ValueError("write the date as 2024-01-31") from None

    @property
    def detailed(self) -> bool:
        """Whether each row needs work of its own, for an explanation or comparables."""
        return bool(self.explain or self.comparables or self.exclude_sales or self.include_sales)

    @property
    def shown(self) -> int:
        """How many comparables are wanted. The included sales count among them."""
        shown = max(self.comparables, len(self.include_sales))
        return shown or USUAL_COMPARABLES * bool(self.exclude_sales)


class Search(BaseModel):
    """A search among a model's properties."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    q: Annotated[str, Field(max_length=200, description="An identifier or address, or part of it.")]
    limit: Annotated[int, Field(ge=1, le=50, description="The most to give.")] = SEARCH_LIMIT


def as_input_error(error: ValidationError, *place: str) -> InputError:
    """Reword pydantic's complaints about options, without echoing what was sent."""
    return InputError(
        [
            Problem((*place, *e["loc"]), ": ".join([*map(str, e["loc"]), e["msg"]]), e["type"])
            for e in error.errors()
        ]
    )


def validated(model: type[Model], given: object, *place: str) -> Model:
    """What was given as an instance of `model`, or InputError. `place` starts each `loc`."""
    try:
        return model.model_validate(given)
    except ValidationError as error:
        raise as_input_error(error, *place) from None


def options_from(asked: Mapping[str, object]) -> Options:
    """The options that were asked for by name, apart from the reference; or InputError."""
    return validated(Options, {k: v for k, v in asked.items() if k != "reference"})


def reference_from(asked: Mapping[str, object], *place: str) -> str | None:
    """The reference among some options, or InputError."""
    return validated(Referenced, asked, *place).reference


def search_from(q: str, limit: int) -> Search:
    """The search that was asked for, or InputError."""
    return validated(Search, {"q": q, "limit": limit})


def rows_from(rows: object) -> Sequence[Any]:
    """What a Python caller passed, as a list of rows in which pandas's blanks are None."""
    rows = [rows] if isinstance(rows, Mapping) else rows
    if not isinstance(rows, list | tuple):
        raise InputError(f"Give a dict, a list of dicts or a DataFrame, not {type(rows).__name__}.")
    return [
        {name: _unless_blank(sent) for name, sent in row.items()}
        if isinstance(row, Mapping)
        else row
        for row in rows
    ]


def _unless_blank(sent: object) -> object:
    is_nan = isinstance(sent, float) and sent != sent
    return None if is_nan or type(sent).__name__ in ("NAType", "NaTType") else sent
