"""What moves a model's answers: coefficients and their precision, or each factor's importance."""

import numpy as np

from valuer.arrays import Floats
from valuer.model.explanation import Explainer
from valuer.model.linear import expand
from valuer_training.dataset import Dataset, deviations
from valuer_training.fitting.fit import Fit

NORMS = {"L0": 0, "L1": 1, "L2": 2, "L∞": np.inf}
EXPLAINED_ROWS = 300
MOST_PARAMETERS = 1_000


def term_deviations(fit: Fit) -> Floats:
    return np.asarray(expand(fit.matrix, fit.estimator.linear.terms).std(axis=0))


def standardised(fit: Fit) -> Floats:
    """Per standard deviation of each term; for a regression, in those of the target too."""
    unit = 1.0 if fit.data.schema.target.labels else float(deviations(fit.data.amounts))
    return fit.estimator.linear.weights * term_deviations(fit) / unit


def norms(weights: Floats) -> dict[str, float]:
    return {name: float(np.linalg.norm(weights.ravel(), order)) for name, order in NORMS.items()}


def standard_errors(fit: Fit) -> Floats | None:
    """For each score, its intercept's and then its terms'. They hold for a fit with no penalty.

    None if the coefficients are not unique, or no row is left over to measure the noise.
    """
    linear = fit.estimator.linear
    values = expand(fit.matrix, linear.terms) - linear.centres
    spreads, outputs = deviations(values), len(linear.base)
    rows = np.column_stack([np.ones(len(values)), values / spreads])
    if len(rows) <= rows.shape[1] or outputs * rows.shape[1] > MOST_PARAMETERS:
        return None
    if np.linalg.matrix_rank(rows) < rows.shape[1]:
        return None
    covariance = _covariance(fit, rows)
    to_own_units = np.diag(np.r_[1, 1 / spreads])
    to_own_units[0, 1:] = -linear.centres / spreads
    each = np.kron(np.eye(outputs), to_own_units)
    return np.sqrt(np.abs(np.diag(each @ covariance @ each.T))).reshape(outputs, -1)


def importances(fit: Fit, sample: Dataset) -> dict[str, float]:
    """The mean size of each factor's contribution, in the target's units, largest first."""
    explainer, trace = Explainer(fit.estimator), fit.estimator.run(sample.quantities)
    totals = dict.fromkeys(explainer.factors, 0.0)
    for row, answer in zip(trace.features, fit.estimator.scale.answers(trace.scores), strict=True):
        for part in explainer.explain(row, answer[0])["contributions"]:
            totals[part["factor"]] += abs(part["amount"]) / len(sample)
    return dict(sorted(totals.items(), key=lambda pair: -pair[1]))


def _covariance(fit: Fit, rows: Floats) -> Floats:
    """The inverse of the information matrix."""
    numbers = fit.fitted()
    if not fit.data.schema.target.labels:
        noise = ((numbers[:, 0] - fit.data.amounts) ** 2).sum() / (len(rows) - rows.shape[1])
        inverse = np.linalg.pinv(rows)
        covariance: Floats = noise * inverse @ inverse.T
        return covariance
    chances = numbers.T[: len(fit.estimator.linear.base)]
    blocks = [
        [(rows.T * one * ((i == j) - other)) @ rows for j, other in enumerate(chances)]
        for i, one in enumerate(chances)
    ]
    return np.linalg.pinv(np.block(blocks), rcond=1e-12, hermitian=True)
