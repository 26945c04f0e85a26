"""A model's fields and target: the one source of validation, docs, warnings and drift."""

import re
import unicodedata
from datetime import date
from functools import cached_property
from typing import Literal

from pydantic import BaseModel, ConfigDict

Kind = Literal["number", "category", "date"]
Mark = Literal[".", ","]

LARGEST_NUMBER = 1e30  # Its eighth power, the highest degree of a fit, is still a finite float.
UNKNOWN_LEVEL = -1.0

_WHOLE_NUMBER = re.compile(r"(\d+)(?:\.0*)?")


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Convention(Frozen):
    """How a column spells its numbers or dates. None is unsettled."""

    decimal: Mark | None = None
    day_first: bool | None = None


class Declaration(Convention):
    """What a spec may say of a field."""

    kind: Kind | None = None
    unit: str | None = None
    description: str | None = None
    hint: str | None = None
    minimum: float | None = None
    greater_than: float | None = None
    maximum: float | None = None
    optional: bool | None = None  # By default, if training has blanks.
    example: float | str | None = None


class Field(Declaration):
    """An input. In a row of values a category is its index in `levels`, a date is its ordinal
    day, and a blank is NaN. `low` and `high` are the range seen in training."""

    name: str
    kind: Kind
    optional: bool = False
    low: float | None = None
    high: float | None = None
    levels: tuple[str, ...] = ()

    def spell(self, value: float) -> float | str | None:
        """Turn a value back into what a caller would send."""
        if value != value:
            return None
        if self.kind == "category":
            return self.levels[int(value)]
        return date.fromordinal(int(value)).isoformat() if self.kind == "date" else value


class Ratio(Frozen):
    """One field over another, such as rooms per household."""

    name: str
    numerator: str
    denominator: str
    fitted: bool = True
    low: float | None = None
    high: float | None = None


class Target(Convention):
    """What is predicted. A classifier has `labels`; `above` is the cut that made them."""

    name: str
    unit: str | None = None
    cap: float | None = None
    labels: tuple[str, ...] = ()
    positive: str | None = None
    above: float | None = None

    @property
    def positive_index(self) -> int:
        return 0 if self.positive is None else self.labels.index(self.positive)


class Schema(Frozen):
    """`latitude`, `longitude` and `date` name fields; `id` names a column that is not fitted."""

    fields: tuple[Field, ...]
    target: Target
    ratios: tuple[Ratio, ...] = ()
    latitude: str | None = None
    longitude: str | None = None
    date: str | None = None
    id: str | None = None

    @cached_property
    def positions(self) -> dict[str, int]:
        return {field.name: position for position, field in enumerate(self.fields)}

    @cached_property
    def place(self) -> tuple[int, int] | None:
        """The positions of latitude and longitude."""
        if self.latitude is None or self.longitude is None:
            return None
        return self.positions[self.latitude], self.positions[self.longitude]

    @property
    def kind(self) -> Literal["regression", "classification"]:
        return "classification" if self.target.labels else "regression"

    @property
    def example(self) -> dict[str, float | str | None]:
        return {field.name: field.example for field in self.fields}

    def factor(self, name: str) -> str:
        """What an explanation calls a field."""
        return "location" if name in (self.latitude, self.longitude) else name


def level_key(text: str) -> str:
    """The form in which two spellings of one category are equal: `02134` and `2134.0` are."""
    key = " ".join(unicodedata.normalize("NFKC", text).split()).casefold()
    key = key.removesuffix(".") or key
    whole = _WHOLE_NUMBER.fullmatch(key)
    return (whole[1].lstrip("0") or "0") if whole else key
