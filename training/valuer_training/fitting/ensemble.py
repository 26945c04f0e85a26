"""The `auto` regression: chooses the target's scale, fits the learners, and weighs them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, get_args

import numpy as np
from scipy.optimize import nnls

from valuer.base.arrays import Floats
from valuer.errors import InputError
from valuer.model.components.trees import TreeEnsemble
from valuer.model.estimator import Estimator
from valuer.model.transform import TargetTransform, TransformName
from valuer_training.data.dataset import Dataset
from valuer_training.data.spec import Learner, Spec
from valuer_training.features.curves import fit_curves
from valuer_training.features.feature_set import fit_features
from valuer_training.features.hedonic import winsorize
from valuer_training.features.imputation import fit_completion
from valuer_training.features.trend import log_unit
from valuer_training.features.tuning import TUNED, Tuning
from valuer_training.fitting.fit import Fit
from valuer_training.fitting.members import (
    MAX_KERNEL_RIDGE_ROWS,
    boosting_params,
    candidates,
    fit_learners,
)
from valuer_training.learners.parallel import parallel_map

SCALE_ROWS = 2_000  # The sample on which the scale is chosen.

QUICK_ROWS = 15_000
LOG_PREFERENCE = 0.97  # Errors in prices are relative, so another scale must win by this much.
PRIOR_ROWS = 200.0  # Rows' worth of belief in the weights that `candidates` gives.
MIN_WEIGHT = 0.06  # A learner with less is not worth its time in every answer.


@dataclass(frozen=True)
class EnsembleConfig:
    transform: TargetTransform
    learners: Mapping[Learner, float]  # With their weights.
    rows: int  # Of the whole table, which decides the trees' sizes.
    spec: Spec
    tuning: Tuning

    def fit(self, data: Dataset, *, quick: bool) -> Fit:
        """With `quick`, a large table's trees are halved and learn from fewer rows. That is for
        fits that are not stored."""
        transform, seed = self.transform, self.spec.seed
        tuning = replace(self.tuning, max_learned_rows=QUICK_ROWS) if quick else self.tuning
        unit, dated = log_unit(transform, data.target), data.dates is not None
        fitted = fit_features(data, transform, unit, tuning)
        if not self.spec.private:  # A private model keeps no sale's fields.
            features = replace(fitted.features, completion=fit_completion(data))
            fitted = replace(fitted, features=features)
        params = {name: boosting_params(name, self.rows, dated=dated) for name in self.learners}
        if quick and self.rows > MAX_KERNEL_RIDGE_ROWS:
            params = {learner: full.halved() for learner, full in params.items()}
        weights = np.array(list(self.learners.values()))
        return Fit(
            fit_learners(fitted, params, seed), weights / weights.sum(), fitted.data,
            fitted.data_matrix, partial(self.fit, quick=True),
            yearly_drift=fitted.curves.yearly_drift,
        )  # fmt: skip


def configure_ensemble(data: Dataset, spec: Spec, tuning: Tuning = TUNED) -> EnsembleConfig:
    """Choose the scale and the learners on the whole table, for every fit of it."""
    tuning = tuning.for_model(private=spec.private)
    priors = dict.fromkeys(spec.learners, 1.0) or candidates(
        len(data), dated=data.dates is not None
    )
    learners = {name: w for name, w in priors.items() if f"{name} learner" not in tuning.left_out}
    if len(data) > MAX_KERNEL_RIDGE_ROWS and any(name.endswith("surface") for name in learners):
        raise InputError(
            f"A surface is fitted on at most {MAX_KERNEL_RIDGE_ROWS:,} rows. Change `learners`."
        )
    return EnsembleConfig(_choose_transform(data, spec), learners, len(data), spec, tuning)


def blend_weights(errors: Floats, prior: Floats) -> Floats:
    """The members' weights with the least squared error, drawn towards `prior`. They sum to 1.

    `errors` has a row per validated row and a column per member.
    """
    blended = errors @ prior
    errors = errors + (winsorize(blended, np.zeros(len(blended))) - blended)[:, None]
    errors /= np.sqrt(np.mean((errors @ prior) ** 2)) or 1
    heavy, pull = 100 * np.sqrt(len(errors)), np.sqrt(PRIOR_ROWS)
    design = np.vstack([errors, pull * np.eye(len(prior)), np.full(len(prior), heavy)])
    weights: Floats = nnls(design, np.r_[np.zeros(len(errors)), pull * prior, heavy])[0]
    weights[weights < MIN_WEIGHT * weights.sum()] = 0
    weights /= weights.sum()
    return weights


def blend_details(fit: Fit) -> dict[str, Any]:
    """The scale and each learner's share and size, and any stretch, for the manifest."""

    def describe(weight: float, member: Estimator) -> dict[str, float]:
        trees = member.components[-1]
        sizes = (
            {"trees": trees.trees, "depth": trees.depth} if isinstance(trees, TreeEnsemble) else {}
        )
        return {"share": weight, **sizes}

    weighted = zip(fit.weights.tolist(), fit.members.items(), strict=True)
    blend = {name: describe(weight, member) for weight, (name, member) in weighted if weight}
    stretch = {"stretch": 1 + fit.stretch.share} if fit.stretch else {}
    return {"scale": fit.estimator.transform.name, "blend": blend, **stretch}


def _choose_transform(data: Dataset, spec: Spec) -> TargetTransform:
    """The scale on which the hedonic curves have the least leave-one-out error in log terms."""
    least, cap = float(data.target.min()), data.schema.target.cap or np.inf
    if least <= 0 and (spec.scale == "log" or (least < 0 and spec.scale == "sqrt")):
        raise InputError(
            f"The scale {spec.scale} cannot take a target of {least:g}. See [[min_target]]."
        )
    floor = least / 10 if least >= 0 else -np.inf
    if spec.scale or least <= 0:
        return TargetTransform(spec.scale or "plain", floor, cap)
    sample = data.sample(SCALE_ROWS, spec.seed)

    def error(transform: TargetTransform) -> float:
        y, unit = transform.forward(sample.target), log_unit(transform, sample.target)
        logs = np.log(transform.inverse(fit_curves(sample, y, unit, {}).estimates.sum(axis=1)))
        spread = float(np.sqrt(np.mean((winsorize(np.log(sample.target), logs) - logs) ** 2)))
        return spread * LOG_PREFERENCE if transform.name == "log" else spread

    transforms = [TargetTransform(name, floor, cap) for name in get_args(TransformName)]
    return transforms[int(np.argmin(parallel_map(error, transforms)))]
