"""What moves a model's answers: coefficients and their precision, or each factor's importance."""

import numpy as np

from valuer.base.arrays import Floats
from valuer.inference.predictions import ClassPredictions
from valuer.model.components.linear import expand
from valuer.model.explain.typical import Explainer, in_target_units
from valuer_training.data.dataset import Dataset, safe_std
from valuer_training.fitting.fit import Fit
from valuer_training.fitting.typical import fit_typical

NORMS = {"L0": 0, "L1": 1, "L2": 2, "L∞": np.inf}
EXPLAINED_ROWS = 100
MAX_PARAMETERS = 1_000


def term_deviations(fit: Fit) -> Floats:
    """Each linear term's standard deviation in training."""
    return np.asarray(expand(fit.matrix, fit.estimator.linear.terms).std(axis=0))


def standardised(fit: Fit) -> Floats:
    """Per standard deviation of each term; for a regression, in those of the target too."""
    unit = 1.0 if fit.data.schema.target.is_class else float(safe_std(fit.data.target))
    return fit.estimator.linear.weights * term_deviations(fit) / unit


def norms(weights: Floats) -> dict[str, float]:
    """Each of NORMS of some coefficients."""
    return {name: float(np.linalg.norm(weights.ravel(), order)) for name, order in NORMS.items()}


def standard_errors(fit: Fit) -> Floats | None:
    """For each score, its intercept's and then its terms'. They hold for a fit with no penalty.

    None if the coefficients are not unique, or no row is left over to measure the noise.
    """
    linear = fit.estimator.linear
    values = expand(fit.matrix, linear.terms) - linear.centres
    spreads, outputs = safe_std(values), len(linear.base)
    rows = np.column_stack([np.ones(len(values)), values / spreads])
    if len(rows) <= rows.shape[1] or outputs * rows.shape[1] > MAX_PARAMETERS:
        return None
    if np.linalg.matrix_rank(rows) < rows.shape[1]:
        return None
    covariance = _covariance(fit, rows)
    to_own_units = np.diag(np.r_[1, 1 / spreads])
    to_own_units[0, 1:] = -linear.centres / spreads
    each = np.kron(np.eye(outputs), to_own_units)
    return np.sqrt(np.abs(np.diag(each @ covariance @ each.T))).reshape(outputs, -1)


def contributions(fit: Fit, sample: Dataset) -> dict[str, Floats]:
    """Each factor's contribution to each row, in the target's units or else in the log-odds of the
    positive class. The factor whose contributions are largest comes first."""
    estimator, forward = fit.estimator, fit.estimator.run(sample.inputs)
    explainer = Explainer(estimator, sample.schema, fit_typical(estimator, fit.data))
    parts = [explainer.contributions(forward, row) for row in range(len(sample))]
    if not sample.schema.target.is_class:
        estimates = fit.predictions(forward).monitored.tolist()
        parts = [in_target_units(p, estimator, e) for p, e in zip(parts, estimates, strict=True)]
    by_factor = zip(explainer.factors, np.array([part.amounts for part in parts]).T, strict=True)
    return dict(sorted(by_factor, key=lambda pair: -np.abs(pair[1]).mean()))


def _covariance(fit: Fit, rows: Floats) -> Floats:
    """The inverse of the information matrix."""
    predictions = fit.fitted()
    if not isinstance(predictions, ClassPredictions):
        inverse = np.linalg.pinv(rows)
        errors = fit.data.target - rows @ (inverse @ fit.data.target)
        return np.asarray(inverse @ inverse.T * (errors @ errors) / (len(rows) - rows.shape[1]))
    by_class = list(enumerate(predictions.probabilities.T))
    if fit.data.schema.target.positive:  # Two classes share one set of coefficients.
        by_class = by_class[:1]
    information = np.block(
        [[(rows.T * p * ((i == j) - q)) @ rows for j, q in by_class] for i, p in by_class]
    )
    return np.linalg.pinv(information, rcond=1e-12, hermitian=True)
