"""Training against validation error, as a model is given more rows or more freedom."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from valuer.base.arrays import Floats
from valuer.evaluation.metrics import row_losses
from valuer.inference.predictions import ClassPredictions, Predictions
from valuer.model.components.trees import TreeEnsemble
from valuer.model.estimator import Estimator
from valuer.model.features.encoding import PLAIN
from valuer_training.data.dataset import Dataset
from valuer_training.data.spec import Penalty, Spec
from valuer_training.data.splits import random_folds
from valuer_training.features.design import make_design
from valuer_training.features.feature_set import fit_features
from valuer_training.features.trend import log_unit
from valuer_training.fitting.fit import Fit
from valuer_training.fitting.linear import fit_linear
from valuer_training.fitting.members import fit_learners
from valuer_training.learners.boosting import BoostingParams, first_trees
from valuer_training.learners.parallel import parallel_map

MAX_CURVE_ROWS = 2_000
MIN_CURVE_ROWS = 16
FOLDS, ONE_FOLD_ROWS = 4, 200  # From so many rows on, one fold validates well enough.
ROW_SHARES = (0.125, 0.25, 0.5, 1.0)
TREES = (5, 10, 20, 40, 80, 160, 320)
DEGREES = (1, 2, 3, 4, 5)
MAX_CURVE_TERMS = 600
PENALTY_CS = (1e-4, 1e-3, 1e-2, 0.1, 1.0, 10.0, 100.0)

Family = Callable[[Dataset], Sequence[Fit]]  # Fits one model for each step of a curve.


@dataclass(frozen=True)
class Curve:
    """The error is the RMSE, or a classifier's log loss. The simplest step comes first."""

    axis: str
    steps: Sequence[float]
    training: Floats
    validation: Floats
    standard_errors: Floats

    @property
    def simplest_good_step(self) -> int:
        """The first that is within one standard error of the best."""
        best = self.validation.argmin()
        return int(np.argmax(self.validation <= self.validation[best] + self.standard_errors[best]))


def learning_curve(fit: Fit, sample: Dataset, seed: int) -> Curve:
    """The errors of the same model, refitted on growing shares of a sample."""
    sizes = sorted({max(round(len(sample) * (1 - 1 / FOLDS) * share), 8) for share in ROW_SHARES})

    def family(data: Dataset) -> list[Fit]:
        return parallel_map(lambda size: fit.refit(data.sample(size, seed)), sizes)

    return _curve("training rows", sizes, family, sample, seed)


def capacity_curve(fit: Fit, sample: Dataset, spec: Spec) -> Curve:
    """Over the number of trees; else the degree, if there are numbers; else the penalty."""
    if not fit.is_linear:
        return _curve(
            "trees", TREES, lambda data: _tree_stages(fit, data, spec.seed), sample, spec.seed
        )
    numbers = int((fit.estimator.features.encoding.operation == PLAIN).sum())
    terms, most = len(fit.estimator.linear.terms), min(MAX_CURVE_TERMS, len(sample) // 2)
    degrees = [d for d in DEGREES if terms + numbers * (d - spec.degree) <= most]
    if numbers and len(degrees) > 1 and not spec.comparables:
        specs = [spec.changed(degree=degree, solver="auto") for degree in degrees]
        by_degree = partial(_linear_fits, specs)
        return _curve("polynomial degree", degrees, by_degree, sample, spec.seed)
    by_penalty = partial(penalised_fits, spec)
    return _curve("C (a weaker penalty)", PENALTY_CS, by_penalty, sample, spec.seed)


def penalty_of(spec: Spec) -> Penalty:
    """The spec's own kind of penalty, or else L2."""
    return "l2" if spec.penalty is None or spec.penalty == "none" else spec.penalty


def penalised_fits(spec: Spec, data: Dataset) -> list[Fit]:
    """A fit at each of PENALTY_CS."""
    specs = [spec.changed(penalty=penalty_of(spec), C=c, solver="auto") for c in PENALTY_CS]
    design = make_design(data, spec)
    return parallel_map(lambda each_spec: fit_linear(data, each_spec, design), specs)


def _linear_fits(specs: list[Spec], data: Dataset) -> list[Fit]:
    return parallel_map(lambda spec: fit_linear(data, spec), specs)


def _tree_stages(fit: Fit, data: Dataset, seed: int) -> list[Fit]:
    transform = fit.estimator.transform
    fitted = fit_features(data, transform, log_unit(transform, data.target))
    params = BoostingParams(TREES[-1], 0.1, 5, 16, 5)
    (whole,) = fit_learners(fitted, {"deep_trees": params}, seed).values()
    linear, trees = whole.components
    assert isinstance(trees, TreeEnsemble)
    stages = (Estimator(whole.features, (linear, first_trees(trees, n)), transform) for n in TREES)
    return [
        Fit({"trees": stage}, np.ones(1), data, fitted.data_matrix, fit.refit) for stage in stages
    ]


def _curve(axis: str, steps: Sequence[float], family: Family, data: Dataset, seed: int) -> Curve:
    seen, unseen = [], []
    for split in random_folds(data, FOLDS, seed)[: 1 if len(data) >= ONE_FOLD_ROWS else FOLDS]:
        fits, tested = family(data.take(split.train)), data.take(split.test)
        seen.append([_losses(fit.data, fit.fitted()).mean() for fit in fits])
        unseen.append([_losses(tested, fit.predict(tested)) for fit in fits])
    losses = np.hstack(unseen)
    training, validation = np.mean(seen, axis=0), losses.mean(axis=1)
    errors = losses.std(axis=1) / np.sqrt(losses.shape[1])
    if data.schema.target.is_class:
        return Curve(axis, steps, training, validation, errors)
    roots = np.sqrt(validation)
    return Curve(axis, steps, np.sqrt(training), roots, errors / np.maximum(2 * roots, 1e-300))


def _losses(data: Dataset, predictions: Predictions) -> Floats:
    if isinstance(predictions, ClassPredictions):
        return row_losses(data.y_true, predictions)
    return np.asarray((predictions.estimate - data.target).clip(-1e60, 1e60) ** 2)
