"""Ridge regression, with the penalty chosen by leave-one-out error."""

from typing import NamedTuple

import numpy as np

from valuer.base.arrays import Floats

PENALTIES = np.logspace(-1, 3.5, 10)
EXACT_LEVERAGE_ROWS = 8_000
CHUNK_ROWS = 1_000


class RidgeFit(NamedTuple):
    weights: Floats
    intercept: float
    left_out: Floats  # Each row's prediction by a fit without it.


def ridge(basis: Floats, y: Floats, row_weights: Floats) -> RidgeFit:
    """The weighted ridge regression with the least leave-one-out error."""
    # RidgeCV gives the same, but takes ten times as long: it solves each penalty afresh.
    shares, roots = row_weights / row_weights.sum(), np.sqrt(row_weights)
    centre, mean = shares @ basis, shares @ y
    target = (y - mean) * roots

    def centred(rows: slice) -> Floats:
        part: Floats = basis[rows] - centre
        part *= roots[rows, None]
        return part

    if is_exact := len(y) <= EXACT_LEVERAGE_ROWS:
        values, vectors = _principal_axes(whole := centred(slice(None)))
        products = target @ whole
    else:  # A few rows at a time stay in the processor's cache, and need no copy of the basis.
        gram, products = np.zeros((len(centre), len(centre))), np.zeros(len(centre))
        for start in range(0, len(y), CHUNK_ROWS):
            part = centred(rows := slice(start, start + CHUNK_ROWS))
            gram += part.T @ part
            products += target[rows] @ part
        values, vectors = np.linalg.eigh(gram)
    inverses = 1 / (values[:, None] + PENALTIES)
    candidates = vectors @ ((products @ vectors)[:, None] * inverses)
    residuals = target[:, None] - roots[:, None] * (basis @ candidates - centre @ candidates)
    if is_exact:
        residuals /= 1 - shares[:, None] - np.square(whole @ vectors) @ inverses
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
