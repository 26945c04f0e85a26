"""The error that a row's blank fields and unknown levels add to its prediction."""

import math
from dataclasses import dataclass

import numpy as np

from valuer.base.arrays import Floats, Ints
from valuer.base.jit import kernel
from valuer.schemas.fields import UNKNOWN_LEVEL


@dataclass(frozen=True)
class BlankErrors:
    """On the fitted scale. The arrays of errors have a row for each of `kind_slots`."""

    by_field: Floats  # Per field, the standard error from a blank, and from an unknown level.
    pairs: Ints  # Fields whose blanks do not add up, as where one helps to estimate the other.
    by_pair: Floats  # Per pair, the further variance if both are blank. It may be negative.

    def variances(self, raw_features: Floats, slots: Ints) -> Floats:
        """The variance that each row's blanks and unknown levels add."""
        return _variances(raw_features, slots, self.by_field, self.pairs, self.by_pair)


@kernel
def _variances(
    raw_features: Floats, slots: Ints, by_field: Floats, pairs: Ints, by_pair: Floats
) -> Floats:
    variances = np.empty(len(raw_features))
    for row in range(len(raw_features)):
        values, errors, variance = raw_features[row], by_field[slots[row]], 0.0
        for field in range(len(errors)):
            if math.isnan(values[field]):
                variance += errors[field, 0] * errors[field, 0]
            elif values[field] == UNKNOWN_LEVEL:
                variance += errors[field, 1] * errors[field, 1]
        for pair in range(len(pairs)):
            if math.isnan(values[pairs[pair, 0]]) and math.isnan(values[pairs[pair, 1]]):
                variance += by_pair[slots[row], pair]
        variances[row] = max(variance, 0.0)
    return variances
