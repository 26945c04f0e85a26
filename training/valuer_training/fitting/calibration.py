"""Learns which rows are hard, and how large errors run, from rows that a fit did not see."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from valuer.base.arrays import Bools, Floats, Ints
from valuer.model.blanks import BlankErrors
from valuer.model.blocks.columns import Columns
from valuer.model.blocks.hedonic import TREND
from valuer.model.blocks.kriging import KRIGED_ESTIMATE, KRIGING_VARIANCE
from valuer.model.blocks.own_sales import HAS_OWN_SALE
from valuer.model.blocks.quick_resale import QUICK_RESALE
from valuer.model.blocks.rings import DISTANCE, INNER, OUTER, SPREAD
from valuer.model.features.pipeline import ABSENT
from valuer.model.intervals import (
    DIFFICULTY_FEATURES,
    JUST_SOLD,
    OUTLIER_SCORE,
    DifficultyFeatures,
    Intervals,
)
from valuer_training.data.dataset import safe_std
from valuer_training.features.search import MAX_LAG_DAYS
from valuer_training.fitting.fit import Fit

# The features that `DifficultyFeatures.sources` points to.
SOURCES = (
    KRIGED_ESTIMATE, DISTANCE, SPREAD, INNER, OUTER, KRIGING_VARIANCE, HAS_OWN_SALE, TREND,
    QUICK_RESALE,
)  # fmt: skip
PRIOR_ROWS = 30  # Rows' worth of belief that a feature says nothing.
# Validation holds few quick resales, so the error just after a sale is first taken to be this many
# times the usual, with the weight of so many rows. Measured at other origins than the benchmark's.
QUICK_RESALE_ERROR, QUICK_RESALE_ROWS = 1.5, 30
CROSS_FITS = 5
MAX_DIFFICULTY = 1.5  # Times that of all but the hardest fiftieth of the validated rows.
# Two or three windows of validation show little of how a market can turn. Without this margin, the
# intervals held 89.3% of prices over twenty origins before those of the benchmark.
LATER_MARGIN = 1.025
# A kind's intervals are scaled by its scores at these quantiles, against so many rows' worth of
# belief that it is like the others.
TAIL_LEVELS, KIND_PRIOR_ROWS = np.linspace(0.8, 0.95, 7), 60
ESTIMATE_KNOTS = np.array([-0.75, 0.25, 1.5])


@dataclass(frozen=True)
class OutOfFoldErrors:
    """The difficulty features of some unseen rows, and the size of their errors."""

    features: Floats
    errors: Floats
    kinds: Ints  # As `kind_slots` gives them.
    blank_variances: Floats
    block_holdout: bool  # The rows were denied the comparables in their own district.


def difficulty_features(fit: Fit) -> DifficultyFeatures:
    """What the size of this fit's errors is predicted from."""
    features, y = fit.estimator.features, fit.estimator.transform.forward(fit.data.target)
    columns, distance = fit.matrix[:, features.spans[Columns.tag]], features.position(DISTANCE)
    max_distance = math.inf if distance == ABSENT else float(fit.matrix[:, distance].max()) + 0.5
    return DifficultyFeatures(
        float(y.mean()), float(y.std()) or 1.0, columns.mean(axis=0), safe_std(columns),
        np.array([*map(features.position, SOURCES)]), ESTIMATE_KNOTS, max_distance,
    )  # fmt: skip


def calibrate(fit: Fit, folds: Sequence[OutOfFoldErrors], blanks: BlankErrors) -> Intervals:
    """Learn difficulty from all the rows of `folds`, and the size of errors from the ordinary
    ones."""
    features = np.vstack([fold.features for fold in folds])
    errors = np.concatenate([fold.errors for fold in folds])
    ordinary = np.repeat([not f.block_holdout for f in folds], [len(f.errors) for f in folds])
    kinds, schema = np.concatenate([fold.kinds for fold in folds]), fit.data.schema
    # Serving adds the error from a row's blanks, so it is taken out here.
    added = np.concatenate([fold.blank_variances for fold in folds])
    errors = errors / np.sqrt(1 + added / (np.mean(errors[ordinary] ** 2) or 1))
    weights = _difficulty_weights(features, errors)
    scores, kinds = _cross_scaled(features, errors, weights)[ordinary], kinds[ordinary]
    scales = [_kind_scale(scores, kinds == kind) for kind in range(1 + len(schema.kinds))]
    index = fit.estimator.features.market.spatial_index
    return Intervals(
        difficulty_features(fit),
        weights,
        float(index.max_neighbour_km.max()) if index else math.inf,
        np.sort(scores / np.array(scales)[kinds]) * (LATER_MARGIN if schema.date else 1),
        blanks,
        float(fit.data.inputs.days.max()) + MAX_LAG_DAYS,
        fit.yearly_drift,
        schema.strata_position,
        np.array(scales),
        MAX_DIFFICULTY * float(np.exp(np.quantile(features @ weights, 0.98))),
    )


def _kind_scale(scores: Floats, members: Bools) -> float:
    """How far the larger scores of some rows run beyond those of all, drawn toward one."""
    count = int(members.sum())
    if not count or not scores[members].any():
        return 1.0
    theirs, every = (np.quantile(each, TAIL_LEVELS).mean() for each in (scores[members], scores))
    return float((theirs / every) ** (count / (count + KIND_PRIOR_ROWS))) if theirs * every else 1.0


def _cross_scaled(features: Floats, errors: Floats, weights: Floats) -> Floats:
    """Each error over its difficulty, by weights that were not fitted to it."""
    scaled, part, usual = errors.copy(), np.arange(len(errors)) % CROSS_FITS, features.mean(axis=0)
    for held in (part == k for k in np.unique(part)):
        others = _difficulty_weights(features[~held], errors[~held])
        scaled[held] /= np.exp((features[held] - usual) @ others + usual @ weights)
    return scaled


def _difficulty_weights(features: Floats, errors: Floats) -> Floats:
    """The likeliest Laplace errors whose log scale is linear in the features."""
    if len(errors) < PRIOR_ROWS or not errors.any():
        return np.zeros(DIFFICULTY_FEATURES)
    spreads = np.maximum(features.std(axis=0), 0.2)
    design = np.column_stack([(features - features.mean(axis=0)) / spreads, np.ones(len(features))])
    errors = np.minimum(errors, 2 * np.quantile(errors, 0.99) or np.inf) / errors.mean()
    prior, centre = np.r_[np.full(DIFFICULTY_FEATURES, PRIOR_ROWS), 0.0], np.zeros(design.shape[1])
    prior[JUST_SOLD] = QUICK_RESALE_ROWS / spreads[JUST_SOLD] ** 2
    centre[JUST_SOLD] = math.log(QUICK_RESALE_ERROR) * spreads[JUST_SOLD]

    def loss(weights: Floats) -> tuple[float, Floats]:
        exponents = (design @ weights).clip(-30, 30)
        ratios, departures = errors * np.exp(-exponents), weights - centre
        value = (ratios + exponents).sum() + prior @ departures**2 / 2
        return value / len(errors), (design.T @ (1 - ratios) + prior * departures) / len(errors)

    # Only the level may ease a row: odd, disputed, remote or varied ones are never easier.
    limits = [
        (0 if position >= OUTLIER_SCORE else -2, 2) for position in range(DIFFICULTY_FEATURES)
    ]
    best = minimize(loss, centre, jac=True, bounds=[*limits, (-10, 10)])
    weights: Floats = best.x[:-1] / spreads
    return weights
