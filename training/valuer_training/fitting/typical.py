"""Finds the typical property of each kind, with which an explanation compares the subject."""

import numpy as np

from valuer.base.arrays import Floats
from valuer.model.estimator import Estimator
from valuer.model.explain.typical import TypicalProperties
from valuer_training.data.dataset import Dataset, is_category, median, non_missing, sample_rows

MIN_KIND_ROWS = 10  # Fewer make no typical property, and would show single sales.
PLACES = 200  # The sample over which a typical property's value is averaged.


def fit_typical(estimator: Estimator, data: Dataset) -> TypicalProperties:
    """For the whole market and for each kind. All are valued on the median sale date."""
    schema, inputs = data.schema, data.inputs
    kinds = schema.kinds_of(inputs.raw_features)
    of_place = np.array([schema.factor(d.name) == schema.location_factor for d in data.described])
    typical, predictions = list[Floats](), list[Floats]()
    for kind in range(-1, len(schema.kinds)):
        rows = np.flatnonzero((kinds == kind) | (kind < 0))
        if kind >= 0 and len(rows) < MIN_KIND_ROWS:
            typical.append(typical[0])
            predictions.append(predictions[0])
            continue
        columns = zip(inputs.raw_features[rows].T, data.described, strict=True)
        values = np.array([_typical(column, of_levels=is_category(d)) for column, d in columns])
        if (position := schema.date_position) is not None:
            values[position] = round(median(inputs.days))
        placed = inputs.take(rows[sample_rows(len(rows), PLACES, 0)])._replace(own_sales=False)
        placed.raw_features[:, ~of_place] = values[~of_place]
        latest = np.full(len(placed.days), inputs.days.max())
        forward = estimator.run(placed._replace(days=latest, cutoffs=latest))
        typical.append(values)
        predictions.append(forward.raw_predictions.mean(axis=0))
    return TypicalProperties(np.array(typical), np.array(predictions))


def _typical(values: Floats, *, of_levels: bool) -> float:
    """The commonest level or the median; or a blank, if most are."""
    if np.isnan(values).mean() > 0.5:
        return np.nan
    if of_levels:
        return float(np.bincount(non_missing(values).astype(np.int64)).argmax())
    return float(np.quantile(non_missing(values), 0.5, method="lower"))
