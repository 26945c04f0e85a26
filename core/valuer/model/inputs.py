"""What a model reads about a batch of rows."""

from datetime import date
from typing import NamedTuple

import numpy as np

from valuer.base.arrays import Floats, Ints
from valuer.base.jit import kernel
from valuer.schemas.fields import NO_STRATA, Schema

NO_PROPERTY = -1


class ModelInputs(NamedTuple):
    """Dates are ordinal days. A model without sale dates has every date at zero."""

    raw_features: Floats  # The fields, then the ratios.
    days: Floats  # Each row's valuation date.
    cutoffs: Floats  # No sale after this date is evidence. In serving it is the valuation date.
    # Two property numbers a row, whose sales are no evidence: the row's own, and one more.
    excluded: Ints
    own_sales: bool = True
    streets: Floats | None = None  # As `street_codes` gives them, if the model's search reads them.

    def take(self, rows: Ints) -> "ModelInputs":
        """The inputs of some rows."""
        dates = self.days[rows], self.cutoffs[rows]
        streets = None if self.streets is None else self.streets[rows]
        return ModelInputs(
            self.raw_features[rows], *dates, self.excluded[rows], self.own_sales, streets
        )


def valuation_days(values: Floats, schema: Schema, as_of: date | None = None) -> Floats:
    """Each row's valuation date: `as_of`, or else its own, or else the last in training."""
    if (position := schema.date_position) is None:
        return np.zeros(len(values))
    if as_of:
        return np.full(len(values), float(as_of.toordinal()))
    dates = values[:, position]
    return np.where(np.isnan(dates), schema.fields[position].high or 0.0, dates)


def months_of(days: Floats) -> Ints:
    """The calendar month of each ordinal day, counted from January 1970."""
    since = (days - date(1970, 1, 1).toordinal()).astype("datetime64[D]")
    return since.astype("datetime64[M]").astype(np.int64)


@kernel
def kind_slots(raw_features: Floats, strata_position: int) -> Ints:
    """Each row's place in an array that has the whole market first, and then each kind of property.

    A row whose kind is blank or unknown, or of a model with NO_STRATA, takes the whole market's.
    """
    slots = np.zeros(len(raw_features), np.int64)
    for row in range(len(raw_features) * (strata_position != NO_STRATA)):
        if raw_features[row, strata_position] >= 0:
            slots[row] = 1 + int(raw_features[row, strata_position])
    return slots


def model_inputs(
    raw_features: Floats,
    schema: Schema,
    properties: Ints | None = None,
    streets: Floats | None = None,
    *,
    own_sales: bool = True,
) -> ModelInputs:
    """Inputs for rows to value, each at its `valuation_days`."""
    days = valuation_days(raw_features, schema)
    excluded = np.full((len(raw_features), 2), NO_PROPERTY)
    if properties is not None:
        excluded[:, 0] = properties
    return ModelInputs(raw_features, days, days, excluded, own_sales, streets)
