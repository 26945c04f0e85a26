"""A schema's fields followed by its ratios: the quantities that are fitted, ranged and compared."""

import numpy as np

from valuer.arrays import Floats, Ints, kernel
from valuer.schema import LARGEST_NUMBER, Schema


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
    quantities = np.empty((rows, fields + len(ratios)))
    for row in range(rows):
        for field in range(fields):
            quantities[row, field] = values[row, field]
        for ratio in range(len(ratios)):
            value = values[row, ratios[ratio, 0]] / values[row, ratios[ratio, 1]]
            quantities[row, fields + ratio] = value if abs(value) <= LARGEST_NUMBER else np.nan
    return quantities
