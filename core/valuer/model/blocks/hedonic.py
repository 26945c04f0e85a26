"""The hedonic estimate: a sum of one curve per column, as an appraiser's adjustment grid is."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from valuer.base.arrays import Floats, Ints
from valuer.base.jit import kernel
from valuer.base.records import FLOATS, INT, INTS
from valuer.model.blocks.columns import Columns
from valuer.model.features.block import Context, FeatureBlock, Follower, block_record
from valuer.model.inputs import ModelInputs, kind_slots

NO_TREND = -1
NAMES = ESTIMATE, TREND = "hedonic estimate", "market trend"


@dataclass(frozen=True, eq=False)
class Hedonic(FeatureBlock):
    """Column c's curve joins `knots` to `heights` from `starts[c]` up to `starts[c + 1]`.

    The curve of `trend_column`, the sale date, is the market's trend and is kept apart. `bases` and
    `heights` have a row for the whole market, and then one for each kind of property.
    """

    tag = "hedonic"
    bases: Floats
    starts: Ints
    knots: Floats
    heights: Floats
    trend_column: int
    strata_position: int

    def compute(self, context: Context) -> Floats:
        """As `estimate`, from the context's columns."""
        return self.estimate(context.features[Columns.tag], context.inputs)

    def followers(self) -> dict[str, Follower]:
        """The estimate itself."""
        return {ESTIMATE: Follower(1.0)}

    def estimate(self, columns: Floats, inputs: ModelInputs) -> Floats:
        """Two numbers a row: the estimate without the trend, and the trend."""
        slots = kind_slots(inputs.raw_features, self.strata_position)
        return _add_curves(
            columns, slots, self.bases, self.starts, self.knots, self.heights, self.trend_column
        )

    def effects(self, columns: Floats, kind: int = -1) -> Floats:
        """Each column's part in the estimate, by one kind's curves or else the whole market's."""
        effects = np.zeros((len(columns), len(self.starts) - 1))
        for column, (start, end) in enumerate(pairwise(self.starts)):
            if column != self.trend_column:
                curve = self.knots[start:end], self.heights[1 + kind, start:end]
                effects[:, column] = np.interp(columns[:, column], *curve)
        return effects


RECORD = block_record(
    Hedonic, bases=FLOATS, starts=INTS, knots=FLOATS, heights=FLOATS, trend_column=INT,
    strata_position=INT,
)  # fmt: skip


@kernel
def _add_curves(
    columns: Floats,
    slots: Ints,
    bases: Floats,
    starts: Ints,
    knots: Floats,
    heights_by_kind: Floats,
    trend_column: int,
) -> Floats:
    sums = np.zeros((len(columns), 2))
    for row in range(len(columns)):
        sums[row, 0], heights = bases[slots[row]], heights_by_kind[slots[row]]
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
