"""The hedonic estimate: a sum of one curve per column, as an appraiser's adjustment grid is."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from valuer.base.arrays import Floats, Ints
from valuer.base.jit import kernel
from valuer.base.records import FLOAT, FLOATS, INT, INTS
from valuer.model.blocks.columns import Columns
from valuer.model.features.block import Context, FeatureBlock, Follower, block_record

NO_TREND = -1
NAMES = ESTIMATE, TREND = "hedonic estimate", "market trend"


@dataclass(frozen=True, eq=False)
class Hedonic(FeatureBlock):
    """Column c's curve joins `knots` to `heights` from `starts[c]` up to `starts[c + 1]`.

    The curve of `trend_column`, the sale date, is the market's trend and is kept apart.
    """

    tag = "hedonic"
    base: float
    starts: Ints
    knots: Floats
    heights: Floats
    trend_column: int

    def compute(self, context: Context) -> Floats:
        """As `estimate`, from the context's columns."""
        return self.estimate(context.features[Columns.tag])

    def followers(self) -> dict[str, Follower]:
        """The estimate itself."""
        return {ESTIMATE: Follower(1.0)}

    def estimate(self, columns: Floats) -> Floats:
        """Two numbers a row: the estimate without the trend, and the trend."""
        return _add_curves(
            columns, self.base, self.starts, self.knots, self.heights, self.trend_column
        )

    def effects(self, columns: Floats) -> Floats:
        """Each column's part in the estimate."""
        effects = np.zeros((len(columns), len(self.starts) - 1))
        for column, (start, end) in enumerate(pairwise(self.starts)):
            if column != self.trend_column:
                curve = self.knots[start:end], self.heights[start:end]
                effects[:, column] = np.interp(columns[:, column], *curve)
        return effects


RECORD = block_record(
    Hedonic, base=FLOAT, starts=INTS, knots=FLOATS, heights=FLOATS, trend_column=INT
)


@kernel
def _add_curves(
    columns: Floats, base: float, starts: Ints, knots: Floats, heights: Floats, trend_column: int
) -> Floats:
    sums = np.zeros((len(columns), 2))
    for row in range(len(columns)):
        sums[row, 0] = base
        for column in range(len(starts) - 1):
            value, first, last = columns[row, column], starts[column], starts[column + 1] - 1
            knot = first
            for inner in range(first + 1, last):
                knot += knots[inner] <= value
            height = heights[knot]
            if first < last:
                along = (value - knots[knot]) / (knots[knot + 1] - knots[knot])
                height += min(max(along, 0.0), 1.0) * (heights[knot + 1] - height)
            sums[row, int(column == trend_column)] += height
    return sums
