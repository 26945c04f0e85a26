"""Finds the fields whose values are codes, such as a district's, whether typed as text or
numbers."""

import numpy as np

from valuer.base.arrays import Floats
from valuer_training.data.dataset import Dataset, non_missing, sample_rows

MAX_CODE_NUMBERS = 2_000  # A field of whole numbers with more values than this holds no codes.
BANDS = 8
CODE_ADVANTAGE = 0.04  # The share of variance by which a code's values must beat bands of them.


def explained_share(codes: Floats, y: Floats) -> float:
    """The share of the variance of `y` that the codes explain, beyond chance."""
    _, level, counts = np.unique(
        np.nan_to_num(codes, nan=-2), return_inverse=True, return_counts=True
    )
    if len(counts) < 2 or len(y) < len(counts) + 10 or not y.var():
        return 0.0
    within = ((y - (np.bincount(level, y) / counts)[level]) ** 2).sum() / (len(y) - len(counts))
    return max(1 - float(within / y.var()), 0.0)


def _whole_values(values: Floats) -> int:
    """The number of distinct values, if all are whole and not negative; else 0."""
    distinct = np.unique(non_missing(values))
    return len(distinct) * bool(
        (distinct % 1 == 0).all() and distinct[0] >= 0 and distinct[-1] < 1e7
    )


def numeric_codes(data: Dataset, y: Floats) -> list[int]:
    """The number fields whose single values say far more about `y` than their size does."""
    positions, rows = [], sample_rows(len(y), 20_000, 0)
    for position, field in enumerate(data.schema.fields):
        values = data.raw_features[rows, position]
        if field.kind == "number" and BANDS < _whole_values(values) <= min(
            MAX_CODE_NUMBERS, len(rows) / 3
        ):
            bands = np.searchsorted(
                np.quantile(non_missing(values), np.arange(1, BANDS) / BANDS), values
            )
            banded = explained_share(bands * 1.0, y[rows])
            if explained_share(values, y[rows]) > 1.2 * banded + CODE_ADVANTAGE:
                positions.append(position)
    return positions
