"""Least squares, plain or penalised, and logistic regression."""

from functools import partial
from typing import Any

import numpy as np
from scipy.linalg import lstsq

from valuer.base.arrays import Floats, Ints
from valuer.model.estimator import Estimator
from valuer_training.data.dataset import Dataset
from valuer_training.data.events import Concern, Note
from valuer_training.data.spec import Spec
from valuer_training.features.design import Design, make_design
from valuer_training.fitting.fit import Fit
from valuer_training.learners.export import check_export, checked_rows
from valuer_training.learners.sgd import fit_svrg

ABSENT_SCORE = -30.0  # Of a class that the fitted rows happen to lack.
SEPARATED_SCORE = 12.0  # A standardised term that moves the log-odds so far has no finite best.

USUAL_YEARLY_DRIFT = 0.05  # A line has no measure of its own of how far a market strays from it.

_UNCONVERGED = (
    "The fit did not converge, so its coefficients are approximate. Use a smaller [[C]], or fewer "
    "terms that say the same."
)
_SEPARATED = (
    "Perfect separation: some terms split the classes exactly, so the fit cannot converge and its "
    "coefficients mean little. Use [[penalty=l2]]."
)
_COLLINEAR = (
    "Some terms are sums of others, so their coefficients are not unique; the smallest set is "
    "given. Predictions are not affected."
)


def fit_linear(data: Dataset, spec: Spec, design: Design | None = None) -> Fit:
    """Fit a linear or a logistic model, on `design` if that is made already."""
    design = design or make_design(data, spec)
    solve = _logistic if data.schema.target.is_class else _least_squares
    weights, base, details, notes = solve(design, data, spec)
    estimator = Estimator(design.features, (design.linear(weights, base),))
    details = _coefficients(estimator, design, data) | details
    refit, worded = partial(fit_linear, spec=spec), tuple(Note(n, Concern.MEDIUM) for n in notes)
    drift = USUAL_YEARLY_DRIFT * abs(float(np.median(data.target))) * bool(data.schema.date)
    return Fit(
        {spec.method: estimator}, np.ones(1), data, design.matrix, refit, details, worded, drift
    )


Solution = tuple[Floats, Floats, dict[str, Any], tuple[str, ...]]


def _least_squares(design: Design, data: Dataset, spec: Spec) -> Solution:
    """The loss is C × half the squared errors, on a standardised target, plus the penalty."""
    if spec.strength and spec.l1_share:
        return _elastic_net(design, data, spec)
    centres, mean = design.standard.mean(axis=0), data.target.mean()
    rows, y = design.standard - centres, data.target - mean
    if spec.strength:  # A ridge is a row for each term, which draws it to zero.
        rows = np.r_[rows, np.sqrt(spec.strength) * np.eye(len(centres))]
        y = np.r_[y, np.zeros(len(centres))]
    weights, _, rank, _ = lstsq(rows, y, cond=1e-11)
    base, checked = np.array([mean - centres @ weights]), checked_rows(design.matrix)
    _check(design, weights[None], base, design.standard[checked] @ weights + base)
    return weights[None], base, {}, (_COLLINEAR,) * bool(rank < len(centres))


def _elastic_net(design: Design, data: Dataset, spec: Spec) -> Solution:
    from sklearn.linear_model import ElasticNet  # Slow to import.

    alpha, spread = spec.strength / len(data), data.target.std() or 1.0
    solver = ElasticNet(alpha, l1_ratio=spec.l1_share, tol=1e-8, max_iter=5_000, precompute=True)
    solver.fit(design.standard, data.target / spread)
    weights, base = spread * solver.coef_[None], np.array([spread * solver.intercept_])
    rows = checked_rows(design.matrix)
    _check(design, weights, base, spread * solver.predict(design.standard[rows]))
    return weights, base, {}, (_UNCONVERGED,) * bool(solver.n_iter_ >= solver.max_iter)


def _logistic(design: Design, data: Dataset, spec: Spec) -> Solution:
    target = data.schema.target
    classes = (data.classes == target.positive_index) * 1 if target.positive else data.classes
    present, codes = np.unique(classes, return_inverse=True)
    details: dict[str, Any] = {}
    if len(present) == 1:
        weights, base, converged = np.zeros((1, len(design.terms))), np.zeros(1), True
    elif spec.solver == "sgd":
        weights, base, details["loss_per_epoch"], converged = fit_svrg(design.standard, codes, spec)
    else:
        weights, base, converged = _newton_or_saga(design, codes, spec)
    separated = (
        not spec.strength and len(present) > 1 and _is_separated(design, weights, base, codes)
    )
    notes = (_SEPARATED,) if separated else () if converged else (_UNCONVERGED,)
    # One row of weights stands for the later of two classes against the earlier.
    every_weight = np.zeros((len(target.labels), len(design.terms)))
    every_base = np.full(len(target.labels), ABSENT_SCORE)
    every_base[present] = 0
    every_weight[present[-len(base) :]], every_base[present[-len(base) :]] = weights, base
    if target.positive:
        return np.diff(every_weight, axis=0), np.diff(every_base), details, notes
    return every_weight, every_base, details, notes


def _newton_or_saga(design: Design, codes: Ints, spec: Spec) -> tuple[Floats, Floats, bool]:
    from sklearn.linear_model import LogisticRegression  # Slow to import.

    sparse = bool(spec.strength and spec.l1_share)
    small = len(design.terms) * (codes.max() + 1) <= 1_000
    solver = LogisticRegression(
        C=1 / spec.strength if spec.strength else np.inf,
        l1_ratio=spec.l1_share if sparse else 0,
        solver="saga" if sparse else "newton-cholesky" if small else "lbfgs",
        tol=1e-5 if sparse else 1e-9 if small else 1e-6,
        max_iter=int(np.clip(2e8 / design.standard.size, 200, 5_000)),
        random_state=spec.seed,
    ).fit(design.standard, codes)
    theirs = solver.decision_function(design.standard[checked_rows(design.matrix)])
    _check(design, solver.coef_, solver.intercept_, theirs)
    return solver.coef_, solver.intercept_, solver.n_iter_.max() < solver.max_iter


def _is_separated(design: Design, weights: Floats, base: Floats, codes: Ints) -> bool:
    scores = design.standard @ weights.T + base
    given = scores[:, 0] > 0 if len(base) == 1 else scores.argmax(axis=1)
    runaway = min(np.abs(weights).max(), np.abs(scores).max()) > SEPARATED_SCORE
    return bool(runaway or (given == codes).all())


def _check(design: Design, weights: Floats, base: Floats, theirs: Floats) -> None:
    sample = np.ascontiguousarray(design.matrix[checked_rows(design.matrix)])
    ours = np.zeros((len(sample), len(base)))
    design.linear(weights, base).add_to(ours, sample)
    parts = np.abs(design.standard[checked_rows(design.matrix)]) @ np.abs(weights).T
    check_export("coefficients", ours.ravel(), theirs.ravel(), parts.max())


def _coefficients(estimator: Estimator, design: Design, data: Dataset) -> dict[str, Any]:
    linear = estimator.linear
    named = (dict(zip(design.names, weights, strict=True)) for weights in linear.weights.tolist())
    pairs = zip(linear.intercepts.tolist(), named, strict=True)
    lines = [{"intercept": intercept, "coefficients": weights} for intercept, weights in pairs]
    if len(lines) == 1:
        return lines[0]
    return {"labels": dict(zip(data.schema.target.labels, lines, strict=True))}
