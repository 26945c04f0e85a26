"""What the property itself sold for before, against what its neighbours suggest now."""

import math
from dataclasses import dataclass

import numpy as np

from valuer.base.arrays import Floats, Ints
from valuer.base.jit import kernel
from valuer.base.records import FLOAT
from valuer.model.blocks.kriging import kriged_premiums
from valuer.model.features.block import Context, FeatureBlock, block_record

HAS_OWN_SALE = "has an own earlier sale"
NAMES = (
    HAS_OWN_SALE,
    "premium of the own sale",
    "premium of the own sale, by age",
    "years since the own sale",
)


@dataclass(frozen=True, eq=False)
class OwnSales(FeatureBlock):
    tag = "own_sales"
    least_age: float  # In days. A more recent sale is not used.
    decay_days: float

    def compute(self, context: Context) -> Floats:
        """The features in NAMES, of the latest sale that is old enough. Zero if there is none."""
        inputs, market = context.inputs, context.market
        least_age = self.least_age if inputs.own_sales else math.inf
        return _own_sales(
            inputs.days, inputs.excluded, kriged_premiums(context), *market.by_property,
            market.days, market.records, least_age, self.decay_days,
        )  # fmt: skip


RECORD = block_record(OwnSales, least_age=FLOAT, decay_days=FLOAT)


@kernel
def _own_sales(
    valuation_days: Floats,
    excluded: Ints,
    kriged: Floats,
    order: Ints,
    starts: Ints,
    days: Floats,
    records: Floats,
    least_age: float,
    decay_days: float,
) -> Floats:
    features = np.zeros((len(valuation_days), 4))
    for row in range(len(valuation_days)):
        number = excluded[row, 0]
        if not 0 <= number < len(starts) - 1:
            continue
        for slot in range(starts[number], starts[number + 1]):  # The latest overwrites the rest.
            age = valuation_days[row] - days[order[slot]]
            if age > least_age:
                premium = records[order[slot], 0] - records[order[slot], 1] - kriged[row]
                features[row, 0], features[row, 1] = 1.0, premium
                features[row, 2] = premium * math.exp(-age / decay_days)
                features[row, 3] = age / 365
    return features
