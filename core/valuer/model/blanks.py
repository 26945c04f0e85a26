"""The error that a row's blank fields and unknown levels add to its prediction."""

import math
from dataclasses import dataclass

import numpy as np

from valuer.base.arrays import Floats, Ints
from valuer.base.jit import kernel
from valuer.model.estimator import ForwardPass
from valuer.schemas.fields import UNKNOWN_LEVEL

_NO_ROWS = np.zeros(0, np.int64)


@dataclass(frozen=True)
class BlankErrors:
    """On the fitted scale. The arrays of errors have a row for each of `kind_slots`."""

    by_field: Floats  # Per field, the standard error from a blank, and from an unknown level.
    pairs: Ints  # Fields whose blanks do not add up, as where one helps to estimate the other.
    by_pair: Floats  # Per pair, the further variance if both are blank. It may be negative.
    street: Floats  # The standard error from having no street, where a row has no coordinates.

    def variances(self, forward: ForwardPass, slots: Ints) -> Floats:
        """The variance that each row's blanks and unknown levels add."""
        raw_features = forward.inputs.raw_features
        variances = _variances(raw_features, slots, self.by_field, self.pairs, self.by_pair)
        if len(rows := without_street(forward)):
            variances[rows] += self.street[slots[rows]] ** 2
        return variances


def without_street(forward: ForwardPass) -> Ints:
    """The rows that a model would locate by their street, but that have none."""
    if (streets := forward.inputs.streets) is None:
        return _NO_ROWS
    return np.flatnonzero(np.isnan(streets[:, 0]) & np.isinf(forward.nearest_km[0]))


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
