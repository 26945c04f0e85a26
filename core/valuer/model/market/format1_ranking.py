"""How a model of format 1 ranks comparables. It knows no dates, and must keep its answers."""

from dataclasses import dataclass

import numpy as np

from valuer.base.arrays import Floats, Ints
from valuer.model.market.spatial_index import SpatialIndex


@dataclass(frozen=True)
class Format1Ranking:
    importance: Floats  # Each raw feature's weight in the distance. They sum to one.
    spreads: Floats  # Zero marks a category.
    candidates: int  # The nearest rows on the map, among which the most alike are chosen.
    max_gap: float  # In spreads: one odd field must not outweigh all the others.
    other_level_gap: float

    def rank(self, row: Floats, training: Floats, spatial_index: SpatialIndex | None) -> Ints:
        """Rows of `training`, best first, for one row of raw features."""
        rows, remoteness = np.arange(len(training)), np.ones(len(training))
        if spatial_index:
            points, chord_km = spatial_index.nearest(row[None], self.candidates)
            if (found := points >= 0).any():
                rows = spatial_index.rows[points[found]]
                remoteness = chord_km[found] + 0.5 * np.median(chord_km[found]) + 1e-6
        total = np.zeros(len(rows))
        for position in np.flatnonzero((self.importance > 0) & ~np.isnan(row)):
            gaps = np.abs(training[rows, position] - row[position])
            if self.spreads[position]:
                gaps = np.fmin(gaps / self.spreads[position], self.max_gap)
            else:
                gaps = self.other_level_gap * (gaps != 0)
            total += self.importance[position] * gaps**2
        return rows[np.argsort((0.25 + total) * remoteness, kind="stable")]
