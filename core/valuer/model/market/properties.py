"""Finds a property's number by the key of its identifier, its address, or its place and fields."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from valuer.base.arrays import Bools, Floats, Ints
from valuer.model.inputs import NO_PROPERTY
from valuer.model.market.identity import home_keys, slots_of, text_keys, unmarked_keys

MIN_AGREEMENT = 0.75


@dataclass(frozen=True)
class PropertyIndex:
    """Holds hashes, so that a private model stores no identifier. A hash's position is its slot.

    Where the identifier might be a caller's row number, most of the `checked` fields must also be
    within `tolerance` of the property's.
    """

    hashes: Ints  # Sorted.
    numbers: Ints  # In the table of sales. NO_PROPERTY for a building, or a property never sold.
    checked: Ints
    expected: Floats  # A row per hash, and a column per checked field.
    tolerance: float
    home_fields: Ints  # The coordinates and the lasting required fields. Empty without a place.

    def slots(self, keys: Ints) -> Ints:
        """The slot of each key of an identifier or an address, or UNKNOWN."""
        return slots_of(self.hashes, keys)

    def slots_by_id(self, identifiers: Sequence[str]) -> Ints:
        """The slot of each identifier as it is spelled, or else without its marks; or UNKNOWN."""
        slots = self.slots(text_keys(identifiers))
        if len(rows := np.flatnonzero(slots < 0).tolist()):
            slots[rows] = self.slots(unmarked_keys([identifiers[row] for row in rows]))
        return slots

    def slots_by_place(self, values: Floats) -> Ints:
        """The slot of each row's exact place and fields, or UNKNOWN."""
        return slots_of(self.hashes, home_keys(values, self.home_fields))

    def number_of(self, identifier: str) -> int:
        """A property's number by its identifier alone, or NO_PROPERTY."""
        [slot] = self.slots_by_id([identifier])
        return NO_PROPERTY if slot < 0 else int(self.numbers[slot])

    def agrees(self, slots: Ints, values: Floats) -> Bools:
        """Whether each row's checked fields are those of the property in its slot."""
        given, expected = values[:, self.checked], self.expected[slots]
        agree = np.isclose(given, expected, rtol=0, atol=self.tolerance, equal_nan=True)
        return np.asarray(agree.sum(axis=1) >= MIN_AGREEMENT * len(self.checked))
