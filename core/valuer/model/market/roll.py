"""The roll: today's fields of every property, sold or not."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from valuer.base.arrays import Floats, Ints
from valuer.base.packed import PackedTexts
from valuer.model.market.addresses import other_order
from valuer.model.market.identity import (
    NO_KEY,
    UNKNOWN,
    address_keys,
    look_up,
    sole_owners,
    text_keys,
)
from valuer.schemas.fields import UNKNOWN_LEVEL, Field, Schema

_FIRST_DAY = np.datetime64("0000-12-31")  # Ordinal days count from it.


@dataclass(frozen=True, eq=False)
class Roll:
    """A row for each property. A level that no sale had is a number below UNKNOWN_LEVEL: -2 is the
    first of `unseen_levels`, -3 the second, and so on."""

    ids: PackedTexts
    addresses: PackedTexts
    values: Floats  # A column per field. The sale date is blank.
    unseen_levels: PackedTexts
    day: float  # The date at which its ages hold: that of the last sale when it was given.

    @classmethod
    def empty(cls, schema: Schema) -> "Roll":
        """The roll of a model that was given none."""
        nothing = PackedTexts.of([])
        return cls(nothing, nothing, np.zeros((0, len(schema.fields))), nothing, np.nan)

    def __len__(self) -> int:
        return len(self.values)

    def decode(self, field: Field, value: float) -> float | str | None:
        """As `Field.decode`, but an unseen level has its text."""
        if field.levels and value < UNKNOWN_LEVEL:
            return self.unseen_levels[int(UNKNOWN_LEVEL - value) - 1]
        return field.decode(value)


class RollKeys:
    """The keys of a roll's rows, to find other rows' properties among them."""

    def __init__(self, ids: Sequence[str], addresses: Sequence[str]) -> None:
        self._ids = text_keys(ids)
        self.by_id = sole_owners(self._ids, np.arange(len(ids)))
        self.by_address = address_owners(addresses, np.arange(len(addresses)))

    def rows_of(self, ids: Sequence[str], addresses: Sequence[str]) -> Ints:
        """Each other row's row in the roll, or else a negative number.

        Its address counts only where it or the roll's row has no identifier.
        """
        keys = text_keys(ids)
        rows = look_up(*self.by_id, keys)
        sought = np.flatnonzero(rows < 0).tolist()
        by_address = look_up(*self.by_address, address_keys([addresses[row] for row in sought]))
        unnamed = (keys[sought] == NO_KEY) | (
            np.r_[self._ids, NO_KEY, NO_KEY][by_address] == NO_KEY
        )
        rows[sought] = np.where(unnamed, by_address, UNKNOWN)
        return rows


def address_owners(addresses: Sequence[str], owners: Ints) -> tuple[Ints, Ints]:
    """`sole_owners` of some addresses, each with its house number before and after its street."""
    spellings = [*addresses, *map(other_order, addresses)]
    return sole_owners(address_keys(spellings), np.r_[owners, owners])


def as_of(schema: Schema, values: Floats, recorded: Floats | float, days: Floats) -> Floats:
    """Fields that were `recorded` on some days, with their ages moved to other `days`.

    A whole number of years moves by calendar years, as a year of sale less a year built does.
    """
    moved, known = values.copy(), ~np.isnan(days - recorded)
    then, now = np.broadcast_to(recorded, days.shape)[known], days[known]
    whole_years = _year(now) - _year(then)
    for position, field in enumerate(schema.fields):
        if field.yearly_change and schema.date:
            ages = values[known, position]
            years = np.where(ages % 1 == 0, whole_years, (now - then) / 365.25)
            later = np.round(ages + field.yearly_change * years, 2)
            moved[known, position] = np.where(years, np.maximum(later, np.minimum(ages, 0)), ages)
    return moved


def _year(days: Floats) -> Ints:
    dates = _FIRST_DAY + days.astype("timedelta64[D]")
    return np.asarray(dates.astype("datetime64[Y]").astype(np.int64))
