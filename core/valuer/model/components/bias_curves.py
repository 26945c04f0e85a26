"""What the learners have missed on the sales since their fit, as each refresh measured it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from valuer.base.arrays import Floats, Ints
from valuer.base.jit import kernel


@dataclass(frozen=True)
class BiasCurves:
    """Each refresh has a base and some terms, which hold from its day until the next one's. So no
    refresh changes what an earlier one added on an earlier day.

    A term rises from 0 to its weight as its feature goes from `low` to `high`.
    """

    date_feature: int
    days: Floats
    bases: Floats
    starts: Ints  # Refresh r has the terms from `starts[r]` up to `starts[r + 1]`.
    features: Ints
    lows: Floats
    highs: Floats
    weights: Floats

    def add_to(self, raw_predictions: Floats, features: Floats) -> None:
        """Add to each row the terms that hold on its date."""
        _add_terms(
            raw_predictions, features, self.date_feature, self.days, self.bases, self.starts,
            self.features, self.lows, self.highs, self.weights,
        )  # fmt: skip

    def scaled(self, weight: float) -> Self:
        """A copy whose output is `weight` times as large."""
        return replace(self, bases=weight * self.bases, weights=weight * self.weights)

    def contributions(self, row: Floats, groups: Ints, output: int) -> tuple[float, Floats]:
        """All of it counts under the date."""
        total = np.zeros((1, 1))
        self.add_to(total, row[None])
        return 0.0, total[0, output] * (np.arange(groups.max() + 1) == groups[self.date_feature])


@kernel
def _add_terms(
    totals: Floats,
    matrix: Floats,
    date_feature: int,
    days: Floats,
    bases: Floats,
    starts: Ints,
    features: Ints,
    lows: Floats,
    highs: Floats,
    weights: Floats,
) -> None:
    for row in range(len(matrix)):
        refresh = len(days) - 1
        while refresh >= 0 and days[refresh] > matrix[row, date_feature]:
            refresh -= 1
        if refresh < 0:
            continue
        total = bases[refresh]
        for term in range(starts[refresh], starts[refresh + 1]):
            value, low, high = matrix[row, features[term]], lows[term], highs[term]
            total += weights[term] * min(max((value - low) / (high - low), 0.0), 1.0)
        totals[row, 0] += total
