"""Ridge regression, with the penalty chosen by leave-one-out error."""

from typing import NamedTuple

import numpy as np

from valuer.base.arrays import Floats

PENALTIES = np.logspace(-1, 3.5, 10)
EXACT_LEVERAGE_ROWS = 8_000


class RidgeFit(NamedTuple):
    weights: Floats
    intercept: float
    left_out: Floats  # Each row's prediction by a fit without it.


def ridge(basis: Floats, y: Floats, row_weights: Floats) -> RidgeFit:
    """The weighted ridge regression with the least leave-one-out error."""
    # RidgeCV gives the same, but takes ten times as long: it solves each penalty afresh.
    shares, roots = row_weights / row_weights.sum(), np.sqrt(row_weights)
    centre, mean = shares @ basis, shares @ y
    centred, target = basis - centre, (y - mean) * roots
    centred *= roots[:, None]
    values, vectors = _principal_axes(centred)
    inverses = 1 / (values[:, None] + PENALTIES)
    candidates = vectors @ ((target @ centred @ vectors)[:, None] * inverses)
    residuals = target[:, None] - centred @ candidates
    if len(y) <= EXACT_LEVERAGE_ROWS:
        residuals /= 1 - shares[:, None] - np.square(centred @ vectors) @ inverses
    else:  # Generalised cross-validation: every row has the mean leverage.
        residuals /= 1 - (1 + values @ inverses) / len(y)
    best = (residuals**2).sum(axis=0).argmin()
    weights = candidates[:, best]
    return RidgeFit(weights, float(mean - centre @ weights), y - residuals[:, best] / roots)


def _principal_axes(matrix: Floats) -> tuple[Floats, Floats]:
    """The eigenvalues and eigenvectors of `matrix.T @ matrix`. Those of a wide matrix come from the
    smaller product, and leave out the axes along which no row varies."""
    if matrix.shape[1] <= 2 * len(matrix):
        return np.linalg.eigh(matrix.T @ matrix)
    values, vectors = np.linalg.eigh(matrix @ matrix.T)
    varied = values > 1e-12 * values.max()
    return values[varied], matrix.T @ vectors[:, varied] / np.sqrt(values[varied])
