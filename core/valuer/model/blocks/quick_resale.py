"""Whether the property itself sold within the last year. It widens intervals, and moves no value.

A home that is sold again so soon has often been done up, which its fields do not show.
"""

from dataclasses import dataclass

import numpy as np

from valuer.base.arrays import Floats, Ints
from valuer.base.jit import kernel
from valuer.base.records import FLOAT
from valuer.model.features.block import Context, FeatureBlock, block_record

QUICK_RESALE = "sold within the last year"


@dataclass(frozen=True, eq=False)
class QuickResale(FeatureBlock):
    tag = "quick_resale"
    days: float

    def compute(self, context: Context) -> Floats:
        """1 where the property has a sale in the `days` before the valuation date, and else 0."""
        inputs, market = context.inputs, context.market
        span = self.days if inputs.own_sales else 0.0
        return _sold_within(inputs.days, inputs.excluded, *market.by_property, market.days, span)


RECORD = block_record(QuickResale, days=FLOAT)


@kernel
def _sold_within(
    valuation_days: Floats, excluded: Ints, order: Ints, starts: Ints, days: Floats, span: float
) -> Floats:
    sold = np.zeros((len(valuation_days), 1))
    for row in range(len(valuation_days)):
        number = excluded[row, 0]
        if 0 <= number < len(starts) - 1:
            for slot in range(starts[number], starts[number + 1]):
                if 0 < valuation_days[row] - days[order[slot]] <= span:
                    sold[row, 0] = 1.0
    return sold
