"""The roll: today's fields of every property, sold or not."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from valuer.base.arrays import Floats, Ints
from valuer.base.jit import kernel
from valuer.base.packed import PackedTexts
from valuer.model.market.addresses import other_order
from valuer.model.market.identity import (
    NO_KEY,
    UNKNOWN,
    address_keys,
    look_up,
    sole_owners,
    text_keys,
    unmarked_keys,
)
from valuer.schemas.fields import UNKNOWN_LEVEL, Field, Schema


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
        self.by_id = identifier_owners(ids, np.arange(len(ids)))
        self.by_address = address_owners(addresses, np.arange(len(addresses)))

    def rows_of(self, ids: Sequence[str], addresses: Sequence[str]) -> Ints:
        """Each other row's row in the roll, or else a negative number.

        Its address counts only where it or the roll's row has no identifier.
        """
        if not len(self._ids) and not len(self.by_address[0]):
            return np.full(len(ids), UNKNOWN)
        keys = text_keys(ids)
        rows = look_up(*self.by_id, keys)
        sought = np.flatnonzero(rows < 0).tolist()
        rows[sought] = look_up(*self.by_id, unmarked_keys([ids[row] for row in sought]))
        sought = np.flatnonzero(rows < 0).tolist()
        by_address = look_up(*self.by_address, address_keys([addresses[row] for row in sought]))
        unnamed = (keys[sought] == NO_KEY) | (
            np.r_[self._ids, NO_KEY, NO_KEY][by_address] == NO_KEY
        )
        rows[sought] = np.where(unnamed, by_address, UNKNOWN)
        return rows


def identifier_owners(ids: Sequence[str], owners: Ints) -> tuple[Ints, Ints]:
    """`sole_owners` of some identifiers, each with its marks and without."""
    return first_owners([sole_owners(keys(ids), owners) for keys in (text_keys, unmarked_keys)])


def first_owners(lists: Sequence[tuple[Ints, Ints]]) -> tuple[Ints, Ints]:
    """Several results of `sole_owners` as one. The first that has a key decides its owner."""
    keys, first = np.unique(np.concatenate([keys for keys, _ in lists]), return_index=True)
    return keys, np.concatenate([owners for _, owners in lists])[first]


def address_owners(addresses: Sequence[str], owners: Ints) -> tuple[Ints, Ints]:
    """`sole_owners` of some addresses, each with its house number before and after its street."""
    spellings = [*addresses, *map(other_order, addresses)]
    return sole_owners(address_keys(spellings), np.r_[owners, owners])


def as_of(schema: Schema, values: Floats, recorded: Floats | float, days: Floats) -> Floats:
    """Fields that were `recorded` on some days, with their ages moved to other `days`.

    A whole number of years moves by calendar years, as a year of sale less a year built does.
    """
    if not any(schema.yearly_changes):
        return values
    changes, then = np.array(schema.yearly_changes, np.float64), np.full(len(days), recorded)
    return _moved(np.ascontiguousarray(values), changes, then, np.ascontiguousarray(days))


@kernel
def _moved(values: Floats, changes: Floats, then: Floats, now: Floats) -> Floats:
    moved = values.copy()
    for row in range(len(values)):
        for field in range(len(changes)):
            if changes[field] and abs(now[row] - then[row]) > 0:  # An unknown date moves nothing.
                age, years = values[row, field], (now[row] - then[row]) / 365.25
                if age % 1 == 0:
                    years = _year(int(now[row])) - _year(int(then[row]))
                later = np.rint(100 * (age + changes[field] * years)) / 100
                moved[row, field] = 0.0 if later < 0 <= age else later
    return moved


@kernel
def _year(day: int) -> int:
    """The Gregorian year of an ordinal day."""
    past = int(day / 365.2425) - 1  # Whole years before it, or a year or two too few.
    while 365 * (past + 1) + (past + 1) // 4 - (past + 1) // 100 + (past + 1) // 400 < day:
        past += 1
    return past + 1
