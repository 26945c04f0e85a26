"""Appends a schema's declared ratios to its fields, which gives the raw features."""

import numpy as np

from valuer.base.arrays import Floats, Ints
from valuer.base.jit import kernel
from valuer.schemas.fields import MAX_NUMBER, Schema


def ratio_positions(schema: Schema) -> Ints:
    """For each ratio, the positions of its numerator and its denominator."""
    pairs = [
        (schema.positions[r.numerator], schema.positions[r.denominator]) for r in schema.ratios
    ]
    return np.array(pairs, dtype=np.int64).reshape(-1, 2)


@kernel
def with_ratios(values: Floats, ratios: Ints) -> Floats:
    """Append the ratios to each row. A ratio over zero is blank."""
    rows, fields = values.shape
    raw_features = np.empty((rows, fields + len(ratios)))
    for row in range(rows):
        for field in range(fields):
            raw_features[row, field] = values[row, field]
        for ratio in range(len(ratios)):
            value = values[row, ratios[ratio, 0]] / values[row, ratios[ratio, 1]]
            raw_features[row, fields + ratio] = value if abs(value) <= MAX_NUMBER else np.nan
    return raw_features
