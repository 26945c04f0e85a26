"""Fills a row's blank kind of property, or its blank district, from the sales nearest to it."""

from dataclasses import dataclass

import numpy as np

from valuer.base.arrays import Floats, Ints
from valuer.model.features.block import Context
from valuer.model.inputs import ModelInputs
from valuer.model.market.market import Market
from valuer.model.market.search import DATE_AXIS

CANDIDATES, VOTERS = 20, 3


@dataclass(frozen=True)
class Completion:
    positions: Ints  # Of the fields that are filled.
    needs_place: Ints  # For each, 1 if only a row with coordinates can be.

    def completed(self, inputs: ModelInputs, market: Market) -> ModelInputs:
        """The inputs with the commonest value among three near sales in each such blank."""
        blanks = np.isnan(inputs.raw_features[:, self.positions])
        if not blanks.any():
            return inputs
        assert market.search
        rows, raw_features = np.flatnonzero(blanks.any(axis=1)), inputs.raw_features.copy()
        context = Context(inputs.take(rows), market)
        placed, sales = (
            np.asarray(context.points[:, :DATE_AXIS].any(axis=1)),
            market.sales.raw_features,
        )
        alike = context.nearest(market.search, CANDIDATES).rows
        on_map = market.nearest_on_map(context.points, VOTERS).rows if placed.any() else alike
        for slot, field in np.argwhere(blanks[rows] & (placed[:, None] >= self.needs_place)):
            near, row = (on_map if self.needs_place[field] else alike)[slot], rows[slot]
            theirs = sales[near[near >= 0]]
            # A flat has no land and a plot no rooms, so the same blanks tell of the same kind.
            unlike = (np.isnan(theirs) != np.isnan(inputs.raw_features[row])).sum(axis=1)
            votes = theirs[np.argsort(unlike, kind="stable")[:VOTERS], self.positions[field]]
            raw_features[row, self.positions[field]] = _commonest(votes)
        return inputs._replace(raw_features=raw_features)


def _commonest(votes: Floats) -> float:
    """The first of those that are commonest, or NaN if there are none."""
    given = votes[~np.isnan(votes)].tolist()
    return float(max(given, key=given.count, default=np.nan))
