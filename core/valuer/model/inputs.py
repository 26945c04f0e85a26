"""What a model reads about a batch of rows."""

from typing import NamedTuple

import numpy as np

from valuer.base.arrays import Floats, Ints
from valuer.schemas.fields import Schema

NO_PROPERTY = -1


class ModelInputs(NamedTuple):
    """Dates are ordinal days. A model without sale dates has every date at zero."""

    raw_features: Floats  # The fields, then the ratios.
    days: Floats  # Each row's valuation date.
    cutoffs: Floats  # No sale after this date is evidence. In serving it is the valuation date.
    # Two property numbers a row, whose sales are no evidence: the row's own, and one more.
    excluded: Ints
    own_sales: bool = True

    def take(self, rows: Ints) -> "ModelInputs":
        """The inputs of some rows."""
        dates = self.days[rows], self.cutoffs[rows]
        return ModelInputs(self.raw_features[rows], *dates, self.excluded[rows], self.own_sales)


def model_inputs(
    raw_features: Floats, schema: Schema, properties: Ints | None = None, *, own_sales: bool = True
) -> ModelInputs:
    """Inputs for rows to value. One without a date is valued at the last date in training."""
    if (position := schema.date_position) is None:
        days = np.zeros(len(raw_features))
    else:
        dates = raw_features[:, position]
        days = np.where(np.isnan(dates), schema.fields[position].high or 0.0, dates)
    excluded = np.full((len(raw_features), 2), NO_PROPERTY)
    if properties is not None:
        excluded[:, 0] = properties
    return ModelInputs(raw_features, days, days, excluded, own_sales)
