"""How lately the property itself sold. It widens intervals, and moves no value.

A home that is sold again soon has often been done up, which its fields do not show.
"""

from dataclasses import dataclass

import numpy as np

from valuer.base.arrays import Floats, Ints
from valuer.base.jit import kernel
from valuer.base.records import FLOAT
from valuer.model.features.block import Context, FeatureBlock, block_record

QUICK_RESALE = "recency of the own sale"


@dataclass(frozen=True, eq=False)
class QuickResale(FeatureBlock):
    tag = "quick_resale"
    days: float

    def compute(self, context: Context) -> Floats:
        """From 1 just after the property's latest sale down to 0 after so many `days`."""
        inputs, market = context.inputs, context.market
        span = self.days if inputs.own_sales else 0.0
        return _recency(inputs.days, inputs.excluded, *market.by_property, market.days, span)


RECORD = block_record(QuickResale, days=FLOAT)


@kernel
def _recency(
    valuation_days: Floats, excluded: Ints, order: Ints, starts: Ints, days: Floats, span: float
) -> Floats:
    recency = np.zeros((len(valuation_days), 1))
    for row in range(len(valuation_days)):
        number = excluded[row, 0]
        if 0 <= number < len(starts) - 1:
            for slot in range(starts[number], starts[number + 1]):
                age = valuation_days[row] - days[order[slot]]
                if 0 < age < span:
                    recency[row, 0] = 1 - age / span
    return recency
