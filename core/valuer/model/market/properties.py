"""Finds a property's number by its identifier."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from valuer.base.arrays import Floats, Ints
from valuer.model.inputs import NO_PROPERTY
from valuer.schemas.fields import level_key

MIN_AGREEMENT = 0.75


def identifier_hash(identifier: str) -> int:
    """64 bits for an identifier, however it is spaced, capitalised or padded with zeros."""
    digest = hashlib.blake2b(level_key(identifier).encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)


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

    @cached_property
    def _slots(self) -> dict[int, int]:
        return {digest: slot for slot, digest in enumerate(self.hashes.tolist())}

    def number_of(self, identifier: str) -> int:
        """A property's number by its identifier alone, or NO_PROPERTY."""
        slot = self._slots.get(identifier_hash(identifier))
        return NO_PROPERTY if slot is None else int(self.numbers[slot])

    def find(self, identifiers: Sequence[str | None], raw_features: Floats) -> Ints:
        """Each row's property number, or NO_PROPERTY."""
        known = self._slots
        slots = np.array([known.get(identifier_hash(i), -1) if i else -1 for i in identifiers])
        found = slots >= 0
        if len(self.checked) and found.any():
            given, expected = raw_features[:, self.checked], self.expected[slots]
            agree = np.isclose(given, expected, rtol=0, atol=self.tolerance, equal_nan=True)
            found &= agree.mean(axis=1) >= MIN_AGREEMENT
        return np.where(found, self.numbers[slots], NO_PROPERTY)
