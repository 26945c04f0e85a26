"""How the comparables that an answer shows are chosen."""

from dataclasses import dataclass

import numpy as np

from valuer.base.arrays import Floats, Ints
from valuer.model.inputs import ModelInputs
from valuer.model.market.market import Market


@dataclass(frozen=True)
class Selection:
    weights: Floats  # Of the search's dimensions. These ask more of recency than the model does.
    weak_distance: float  # Few training rows were this far from their third comparable.


@dataclass(frozen=True)
class Format1Ranking:
    """How a model of format 1 ranks them. It knows no dates, and must keep its answers."""

    importance: Floats  # Each raw feature's weight in the distance. They sum to one.
    spreads: Floats  # Zero marks a category.
    candidates: int  # The nearest rows on the map, among which the most alike are chosen.
    max_gap: float  # In spreads: one odd field must not outweigh all the others.
    other_level_gap: float

    def rank(self, subject: ModelInputs, market: Market) -> Ints:
        """The market's rows, best first, for one subject."""
        row, training = subject.raw_features[0], market.sales.raw_features
        rows, remoteness = np.arange(len(training)), np.ones(len(training))
        if market.spatial_index:
            nearest, chord_km = market.nearest_on_map(market.embed(subject), self.candidates)
            if (present := nearest >= 0).any():
                rows = nearest[present]
                remoteness = chord_km[present] + 0.5 * np.median(chord_km[present]) + 1e-6
        total = np.zeros(len(rows))
        for position in np.flatnonzero((self.importance > 0) & ~np.isnan(row)):
            gaps = np.abs(training[rows, position] - row[position])
            if self.spreads[position]:
                gaps = np.fmin(gaps / self.spreads[position], self.max_gap)
            else:
                gaps = self.other_level_gap * (gaps != 0)
            total += self.importance[position] * gaps**2
        return rows[np.argsort((0.25 + total) * remoteness, kind="stable")]
