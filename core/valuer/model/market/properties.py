"""Finds a property's number by its identifier."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from valuer.base.arrays import Floats, Ints
from valuer.model.inputs import NO_PROPERTY
from valuer.model.market.identity import NO_KEY, text_key, text_keys
from valuer.model.market.sales_table import SalesTable

MIN_AGREEMENT = 0.75


@dataclass(frozen=True)
class PropertyIndex:
    """Holds hashes, so that a private model stores no identifier.

    Where the identifier might be a caller's row number, most of the `checked` fields must also be
    within `tolerance` of the property's.
    """

    hashes: Ints  # Sorted.
    numbers: Ints
    checked: Ints
    expected: Floats  # A row per hash, and a column per checked field.
    tolerance: float

    @classmethod
    def of(
        cls, sales: SalesTable, days: Floats, checked: Ints, tolerance: float
    ) -> "PropertyIndex":
        """An index of the usable sales' identifiers. A property's latest sale is its record."""
        keys = text_keys(sales.ids)
        rows = np.flatnonzero((keys != NO_KEY) & sales.usable)
        rows = rows[np.argsort(-days[rows], kind="stable")]
        hashes, first = np.unique(keys[rows], return_index=True)
        expected = np.ascontiguousarray(sales.raw_features[rows[first]][:, checked])
        return cls(hashes, sales.properties[rows[first]], checked, expected, tolerance)

    @cached_property
    def _slots(self) -> dict[int, int]:
        return {digest: slot for slot, digest in enumerate(self.hashes.tolist())}

    def number_of(self, identifier: str) -> int:
        """A property's number by its identifier alone, or NO_PROPERTY."""
        slot = self._slots.get(text_key(identifier))
        return NO_PROPERTY if slot is None else int(self.numbers[slot])

    def find(self, identifiers: Sequence[str | None], raw_features: Floats) -> Ints:
        """Each row's property number, or NO_PROPERTY."""
        known = self._slots
        slots = np.array([known.get(text_key(i), -1) if i else -1 for i in identifiers])
        matched = slots >= 0
        if len(self.checked) and matched.any():
            given, expected = raw_features[:, self.checked], self.expected[slots]
            agree = np.isclose(given, expected, rtol=0, atol=self.tolerance, equal_nan=True)
            matched &= agree.mean(axis=1) >= MIN_AGREEMENT
        return np.where(matched, self.numbers[slots], NO_PROPERTY)
