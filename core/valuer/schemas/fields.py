"""A model's fields and target: the one source of validation, docs, warnings and drift."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from datetime import date
from functools import cache, cached_property
from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict

from valuer.base.arrays import Floats, Ints

Kind = Literal["number", "category", "date"]
TaskName = Literal["regression", "classification"]
Sign = Literal["positive", "non_negative", "any"]
LengthUnit = Literal["m", "ft", "km"]
Mark = Literal[".", ","]
Topic = Literal["property", "sale", "area", "address"]

MAX_NUMBER = 1e30  # Its eighth power, the highest degree of a fit, is still a finite float.
UNKNOWN_LEVEL = -1.0
NO_STRATA = -1
ADDRESS = "address"  # The key of a whole address, in a model that has no field of that name.
LOCATION = "location"  # The factor that stands for all fields that say where a property is.
KM_PER_UNIT: dict[LengthUnit | None, float] = {None: 0.0, "m": 1e-3, "ft": 0.3048e-3, "km": 1.0}

_SPACED_SIGN = re.compile(r" ?([/&+,()-]) ?")
_WHOLE_NUMBER = re.compile(r"(\d+)(?:\.0*)?")


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class ColumnFormat(Frozen):
    """How a column spells its numbers or dates. None is unsettled."""

    decimal: Mark | None = None
    day_first: bool | None = None


class Declaration(ColumnFormat):
    """What a spec may say of a field."""

    kind: Kind | None = None
    label: str | None = None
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
    typical: float | str | None = None  # The median, or the commonest level.
    factor: str | None = None  # What explanations count it under, if not under its own name.
    importance: float = 0.0  # The share of the target's variance that it explains on its own.
    blanks: tuple[str, ...] = ()  # Cells that training read as blank, such as "Included".
    words: tuple[str, ...] | None = None  # See `tables.numbers.parse_worded`.
    digits: str | None = None  # How a date of bare digits is read, such as `%y%m%d`.
    percent: bool = False  # Training's cells ended in a percent sign.
    yearly_change: int = 0  # 1 for an age, and -1 for the years that remain of a lease.
    describes: Topic = "property"  # An agent describes the sale, and a postcode the area.
    direction: int = 0  # 1 if the value never falls as it rises, and -1 if it never rises.

    @property
    def title(self) -> str:
        """What to call it in a sentence."""
        return self.label or self.name

    def decode(self, value: float) -> float | str | None:
        """Turn a value back into what a caller would send."""
        if value != value:
            return None
        if self.kind == "category":
            return None if value == UNKNOWN_LEVEL else self.levels[int(value)]
        return date.fromordinal(int(value)).isoformat() if self.kind == "date" else value


class Ratio(Frozen):
    """One field over another, such as rooms per household."""

    name: str
    numerator: str
    denominator: str
    fitted: bool = True
    low: float | None = None
    high: float | None = None


class Target(ColumnFormat):
    """What is predicted. A classifier has `labels`; `above` is the cut that made them."""

    name: str
    label: str | None = None
    unit: str | None = None
    sign: Sign = "any"  # Of every value in training.
    cap: float | None = None
    labels: tuple[str, ...] = ()
    positive: str | None = None
    above: float | None = None
    words: tuple[str, ...] | None = None
    unit_column: str | None = None  # Its cells, such as Lac and Cr, multiply the amounts.

    @property
    def title(self) -> str:
        """What to call it in a sentence."""
        return self.label or self.name

    @property
    def is_class(self) -> bool:
        """Whether the model is a classifier."""
        return bool(self.labels)

    @property
    def is_price(self) -> bool:
        """Whether it is an amount that was always above zero, so errors can be shares of it."""
        return self.sign == "positive" and not self.labels

    @property
    def has_amounts(self) -> bool:
        """Whether a table gives it as a number. Classes may still be cut from that."""
        return not self.labels or self.above is not None

    @property
    def loss(self) -> str:
        """The name of the score that fitting makes small."""
        return "log_loss" if self.labels else "rmse"

    def y_true(self, values: Floats) -> Floats:
        """What is predicted of a table's values: the amount, or the index of the class."""
        return values if self.above is None else (values > self.above).astype(float)

    def decode(self, value: float) -> float | str:
        """Turn an amount, or a label's index, back into what a table would give."""
        return value if self.has_amounts else self.labels[int(value)]

    @property
    def positive_index(self) -> int:
        """The index of the positive label, or 0 if none is."""
        return 0 if self.positive is None else self.labels.index(self.positive)


class Schema(Frozen):
    """`latitude`, `longitude` and `date` name fields, and `id` the property's identifier.

    With an `xy_unit` the coordinates are projected: `latitude` names y and `longitude` names x.
    """

    fields: tuple[Field, ...]
    target: Target
    ratios: tuple[Ratio, ...] = ()
    latitude: str | None = None
    longitude: str | None = None
    date: str | None = None
    id: str | None = None
    address: tuple[str, ...] = ()  # The columns that make it up. Some may be fields, or `id`.
    deed: str | None = None  # The column that identifies a sale.
    # Some or all rows have no coordinates, so the street of the address stands in for them.
    located_by_street: bool = False
    strata: str | None = None  # The category that says what kind of property a row is.
    xy_unit: LengthUnit | None = None
    date_parts: tuple[str, ...] = ()  # The year, month and day columns that make up `date`.
    point: tuple[str, ...] = ()  # A column of places, and the two fields that are made of it.
    encoding: str | None = None  # Of the training file, unless it was Unicode.
    columns: tuple[str, ...] = ()  # Of the training file, if it had no header.

    @cached_property
    def positions(self) -> dict[str, int]:
        """Each field's position by its name."""
        return {field.name: position for position, field in enumerate(self.fields)}

    @cached_property
    def coordinates(self) -> tuple[int, int] | None:
        """The positions of latitude and longitude."""
        if self.latitude is None or self.longitude is None:
            return None
        return self.positions[self.latitude], self.positions[self.longitude]

    @cached_property
    def date_position(self) -> int | None:
        """The position of the sale date."""
        return None if self.date is None else self.positions[self.date]

    @property
    def strata_position(self) -> int:
        """The position of the field that gives the kind of property, or NO_STRATA."""
        return NO_STRATA if self.strata is None else self.positions[self.strata]

    @property
    def kinds(self) -> tuple[str, ...]:
        """The kinds of property."""
        return () if self.strata is None else self.fields[self.strata_position].levels

    def kinds_of(self, values: Floats) -> Ints:
        """Each row's index in `kinds`. It is -1 for a blank or unknown one, or with no strata."""
        if self.strata is None:
            return np.full(len(values), -1)
        codes = values[:, self.strata_position]
        return np.where(codes >= 0, codes, -1).astype(np.int64)

    @cached_property
    def lasting(self) -> list[int]:
        """The positions of the fields that stay the same from one sale of a home to the next."""
        return [
            position
            for position, field in enumerate(self.fields)
            if field.describes in ("property", "area")
            if not (self.date and (field.kind == "date" or field.yearly_change))
        ]

    @cached_property
    def yearly_changes(self) -> tuple[int, ...]:
        """Each field's `yearly_change`. Without sale dates, none changes."""
        return tuple(field.yearly_change * bool(self.date) for field in self.fields)

    @property
    def has_identifier(self) -> bool:
        """Whether `id` names a property, and does not merely repeat the address or the deed."""
        return self.id not in (None, self.deed, *self.address)

    @cached_property
    def whole_address(self) -> str | None:
        """ADDRESS, if a row may give it in place of the address's own columns."""
        taken = (*self.positions, *self.address, self.id)
        return ADDRESS if self.address and ADDRESS not in taken else None

    @cached_property
    def naming_columns(self) -> list[str]:
        """The columns by which a row can name its property."""
        return [*dict.fromkeys(filter(None, [self.id, *self.address, self.whole_address]))]

    @property
    def own_sale_factor(self) -> str:
        """What an explanation calls the property's own earlier sale."""
        return self.id or "own earlier sale"

    @property
    def column_names(self) -> list[str]:
        """The names by which the header of a table for this model is recognised."""
        return [*self.positions, *self.date_parts, *self.point[:1]]

    @property
    def kind(self) -> TaskName:
        """The task, as the API names it."""
        return "classification" if self.target.is_class else "regression"

    @property
    def example(self) -> dict[str, float | str | None]:
        """A row that the model can answer."""
        return {field.name: field.example for field in self.fields}

    @cached_property
    def location_factor(self) -> str:
        """The name of the location factor, which yields to a field of that name."""
        taken = any(field.name == LOCATION and field.factor is None for field in self.fields)
        return "map position" if taken else LOCATION

    def factor(self, name: str) -> str:
        """What an explanation calls a field or a ratio."""
        if name in (self.latitude, self.longitude):
            return self.location_factor
        return (name in self.positions and self.fields[self.positions[name]].factor) or name


def level_key(text: str) -> str:
    """The form in which two spellings of one label are equal: `02134` and `2134.0` are."""
    if text.isascii() and text.isdigit():  # The quick way, for most identifiers.
        return text.lstrip("0") or "0"
    key = " ".join(unicodedata.normalize("NFKC", text).split()).casefold()
    key = key.removesuffix(".") or key
    whole = _WHOLE_NUMBER.fullmatch(key)
    return (whole[1].lstrip("0") or "0") if whole else key


def category_key(text: str) -> str:
    """As `level_key`, and `Brick / Frame` is `Brick/Frame`. Stored hashes are of `level_key`."""
    return _SPACED_SIGN.sub(r"\1", level_key(text))


def level_finder(levels: Sequence[str]) -> Callable[[str], float]:
    """The function from a text to its index among `levels`, or UNKNOWN_LEVEL.

    The nearer spelling wins, since an earlier release may have stored two as levels of their own.
    """

    @cache
    def codes(key: Callable[[str], str]) -> dict[str, float]:
        return {key(level): float(code) for code, level in enumerate(levels)}

    def find(text: str) -> float:
        for key in (str, level_key, category_key):
            if (code := codes(key).get(key(text))) is not None:
                return code
        return UNKNOWN_LEVEL

    return find
