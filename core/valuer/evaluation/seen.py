"""Tells the sales that a version was trained on, which would flatter its scores."""

import numpy as np

from valuer.base.arrays import Bools
from valuer.inference.predictor import Predictor
from valuer.model.market.identity import combine, in_building, owner_keys
from valuer.model.market.matching import NEAR_GUESS_DAYS, contains, match
from valuer.model.market.sales_table import NO_SALE, SalesTable


def trained_on(predictor: Predictor, sales: SalesTable) -> Bools:
    """Whether the version has each sale, even at another price.

    A private model keeps no sales, so every sale up to its last date counts.
    """
    schema = predictor.schema
    if (known := predictor.artifact.sales) and len(sales):
        seen, corrected = contains(known, sales), match(known, sales).corrected
        seen[[row for old, row in corrected.items() if known.usable[old]]] = True
        return seen
    if (position := schema.date_position) is None:
        return np.zeros(len(sales), np.bool_)
    return np.asarray(sales.has_true_date & (sales.days <= (schema.fields[position].high or 0)))


def redated(predictor: Predictor, sales: SalesTable) -> Bools:
    """Whether each sale is a known property's at a known price, on a near date or none: the same
    sale, as another source dates it. Like flats do sell for one price, so a building's are not."""
    if not ((known := predictor.artifact.sales) and len(sales)):
        return np.zeros(len(sales), np.bool_)
    keys, days = np.r_[known.keys, sales.keys], np.r_[known.days, sales.days]
    shared = np.r_[in_building(known.keys, known.days), in_building(sales.keys, sales.days)]
    priced = combine(owner_keys(keys, shared), np.r_[known.prices, sales.prices])
    rows = np.flatnonzero(known.usable & ~shared[: len(known)])
    by_key = dict(zip(priced[rows].tolist(), rows.tolist(), strict=True))
    twins = np.array([by_key.get(key, NO_SALE) for key in priced[len(known) :].tolist()])
    return np.asarray((twins != NO_SALE) & ~(np.abs(days[twins] - sales.days) > NEAR_GUESS_DAYS))
