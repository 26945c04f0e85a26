"""Fits the block of a property's own earlier sale."""

import numpy as np

from valuer.model.blocks.own_sales import NAMES, OwnSales
from valuer_training.features.context import TrainingContext

LEAST_AGE_DAYS = 180.0  # A price under review must not confirm itself.
DECAY_DAYS = 5 * 365.0
MIN_RESALES = 30  # Fewer cannot show what an own sale is worth.


def fit(context: TrainingContext) -> OwnSales | None:
    """None with too few resales."""
    market, factor = context.market, context.data.schema.own_sale_factor
    rows, _ = market.by_property
    is_resale = np.diff(market.sales.properties[rows]) == 0
    resales = (np.diff(market.days[rows])[is_resale] > LEAST_AGE_DAYS).sum()
    if resales < MIN_RESALES:
        return None
    return OwnSales(NAMES, (factor,) * len(NAMES), LEAST_AGE_DAYS, DECAY_DAYS)
