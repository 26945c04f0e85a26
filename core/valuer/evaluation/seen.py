"""Tells the sales that a version was trained on, which would flatter its scores."""

import numpy as np

from valuer.base.arrays import Bools
from valuer.inference.predictor import Predictor
from valuer.model.market.matching import contains, match
from valuer.model.market.sales_table import SalesTable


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
