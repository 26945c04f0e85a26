"""What a caller may ask of a prediction."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, TypedDict

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from valuer.errors import InputError, Problem


class Asked(TypedDict, total=False):
    """The options, as keyword arguments."""

    level: float
    threshold: float
    explain: bool
    comparables: int
    allow_missing: bool


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    level: Annotated[float, Field(ge=0.5, le=0.99, description="The interval's coverage.")] = 0.9
    threshold: Annotated[
        float, Field(ge=0, le=1, description="The positive class wins at this probability or more.")
    ] = 0.5
    explain: Annotated[bool, Field(description="Add each factor's contribution.")] = False
    comparables: Annotated[
        int, Field(ge=0, le=20, description="Add this many near and alike training rows.")
    ] = 0
    allow_missing: Annotated[
        bool, Field(description="Fill in required fields that are left out, with a warning.")
    ] = False

    @property
    def detailed(self) -> bool:
        return self.explain or self.comparables > 0


def as_input_error(error: ValidationError, *place: str) -> InputError:
    """Reword pydantic's complaints about options, without echoing what was sent."""
    return InputError(
        [
            Problem((*place, *e["loc"]), ": ".join([*map(str, e["loc"]), e["msg"]]), e["type"])
            for e in error.errors()
        ]
    )


def options_from(asked: Mapping[str, object]) -> Options:
    try:
        return Options.model_validate(asked)
    except ValidationError as error:
        raise as_input_error(error) from None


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
