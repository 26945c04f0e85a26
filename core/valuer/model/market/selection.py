"""How the comparables that an answer shows are chosen."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from valuer.base.arrays import Bools, Floats, Ints
from valuer.model.inputs import ModelInputs
from valuer.model.market.market import Market
from valuer.model.market.search import DATE_AXIS

NO_SIZE = -1
# An appraiser asks for three sales within a mile, six months and a quarter in floor area.
GUIDED, MAX_KM, MAX_AGE_DAYS, MAX_SIZE_GAP = 3, 1.609, 183, 0.25
GUIDED_AMONG = 30  # They are sought among so many of the nearest.
MOST_WEIGHED, COUNTED = 5, 8  # A sale past the second of these ranks has next to no weight.
# In that search, a sale among those that the model weighs most counts as this much nearer.
WEIGHED_DISTANCE = 0.6


def heaviest(weights: Mapping[int, float], count: int) -> list[int]:
    """The rows of so many sales with the greatest weights."""
    return sorted(weights, key=weights.__getitem__)[-count:]


@dataclass(frozen=True)
class Selection:
    weights: Floats  # Of the search's dimensions. These ask more of recency than the model does.
    weak_distance: float  # Few training rows were this far from their third comparable.
    size_position: int  # The field that stands for floor area, or NO_SIZE.

    def distances(self, subject: ModelInputs, market: Market, rows: Ints) -> Floats:
        """How far some sales are from one subject."""
        squares = (market.points[rows] - market.embed(subject)) ** 2
        first_code = market.embedding.first_code
        squares[:, first_code:] = np.minimum(squares[:, first_code:], 1)
        return np.asarray(np.sqrt(squares @ self.weights))

    def order(
        self,
        subject: ModelInputs,
        market: Market,
        rows: Ints,
        distances: Floats,
        weights: Mapping[int, float],
    ) -> Ints:
        """The order in which to show some sales, which come nearest first by their `distances`.

        Up to three that meet an appraiser's guidelines lead. Then come the five with the greatest
        of the model's `weights`, and then the rest. Of those that lead, at most two have next to no
        weight.
        """
        weighed, counted = (np.isin(rows, heaviest(weights, n)) for n in (MOST_WEIGHED, COUNTED))
        distances = distances * np.where(weighed, WEIGHED_DISTANCE, 1)
        meets = self._meets_guidelines(subject, market, rows)
        meets[GUIDED_AMONG:] &= counted[GUIDED_AMONG:]
        meeting = np.flatnonzero(meets)[np.argsort(distances[meets], kind="stable")]
        if weights:
            meeting = meeting[counted[meeting] | (np.cumsum(~counted[meeting]) < GUIDED)]
        ranks = np.where(weighed, 1, 2)
        ranks[meeting[:GUIDED]] = 0
        return np.argsort(ranks, kind="stable")

    def _meets_guidelines(self, subject: ModelInputs, market: Market, rows: Ints) -> Bools:
        """A guideline on a place, a date or a size that the table lacks counts as met."""
        gaps = market.points[rows, :DATE_AXIS] - market.embed(subject)[:, :DATE_AXIS]
        meets = np.linalg.norm(gaps, axis=1) <= MAX_KM
        meets &= subject.days[0] - market.days[rows] <= MAX_AGE_DAYS
        if (position := self.size_position) != NO_SIZE:
            size, theirs = (
                subject.raw_features[0, position],
                market.sales.raw_features[rows, position],
            )
            meets &= np.isnan(size) | (np.abs(theirs - size) <= MAX_SIZE_GAP * size)
        return np.asarray(meets)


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
