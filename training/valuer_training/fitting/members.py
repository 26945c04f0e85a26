"""The learners that `auto` blends. Each makes a whole estimator over the same features."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, partial

import numpy as np
from scipy.optimize import nnls

from valuer.base.arrays import Floats
from valuer.evaluation.spread import robust_std
from valuer.model.blocks.columns import Columns
from valuer.model.blocks.hedonic import ESTIMATE, TREND
from valuer.model.blocks.kriging import KRIGED_ESTIMATE, KRIGED_PREMIUM
from valuer.model.blocks.own_sales import OwnSales
from valuer.model.blocks.rings import INNER
from valuer.model.components.linear import Linear
from valuer.model.estimator import Estimator
from valuer.model.features.pipeline import ABSENT
from valuer_training.data.dataset import safe_std
from valuer_training.data.spec import Learner
from valuer_training.features.feature_set import FeatureSet
from valuer_training.features.ridge import ridge
from valuer_training.learners.boosting import BoostingParams, boost
from valuer_training.learners.kernel_ridge import fit_kernel_ridge

# Kernel ridge takes time with the cube of the rows.
MAX_KERNEL_RIDGE_ROWS = 4_000
MIN_STACKED_ROWS = 1_000  # Below this, a regression on all the features overfits.
STACK_SCALE = 3.0
# Trees start from this share of an estimate. They may only add to what a monotone field is worth,
# so the rest leaves them room to give it less than the estimate does.
KRIGED_SHARE, HEDONIC_SHARE = 0.75, 0.5
GAP_COPIES = 6  # They lowered the validation error in unseen districts by 0.7%.
HUBER_ERRORS = 3.0  # In robust standard errors of the kriged estimate.

LARGE_TABLE_TREES: dict[Learner, BoostingParams] = {
    "shallow_trees": BoostingParams(trees=200, rate=0.13, depth=5, leaves=24, leaf_rows=10),
    "deep_trees": BoostingParams(trees=130, rate=0.08, depth=6, leaves=31, leaf_rows=20),
    "residual_trees": BoostingParams(trees=110, rate=0.06, depth=6, leaves=31, leaf_rows=20),
}

# With no later sales to value, finer detail is worth learning.
UNDATED_TREES: dict[Learner, BoostingParams] = {
    "deep_trees": BoostingParams(trees=260, rate=0.05, depth=6, leaves=40, leaf_rows=10),
    "residual_trees": BoostingParams(trees=260, rate=0.04, depth=6, leaves=40, leaf_rows=10),
}
SMALL_TABLE_TREES: dict[Learner, BoostingParams] = {
    "shallow_trees": BoostingParams(trees=400, rate=0.05, depth=4, leaves=12, leaf_rows=4),
    "deep_trees": BoostingParams(200, 0.08, 5, 17, 8, random_splits=True),
    "residual_trees": BoostingParams(220, 0.04, 5, 20, 8, random_splits=True),
}


def boosting_params(learner: Learner, rows: int, *, dated: bool) -> BoostingParams:
    """A learner that grows no trees gets parameters too, and passes them over."""
    large = LARGE_TABLE_TREES if dated else LARGE_TABLE_TREES | UNDATED_TREES
    trees = large if rows > MAX_KERNEL_RIDGE_ROWS else SMALL_TABLE_TREES
    return trees.get(learner, trees["deep_trees"])


def candidates(rows: int, *, dated: bool) -> dict[Learner, float]:
    """The learners for a table of so many rows, with their relative weights before validation."""
    if rows > MAX_KERNEL_RIDGE_ROWS and dated:  # Deep trees earn nothing on later sales.
        return {"shallow_trees": 0.3, "residual_trees": 0.7}
    if rows > MAX_KERNEL_RIDGE_ROWS:
        return {"shallow_trees": 0.2, "deep_trees": 0.25, "residual_trees": 0.55}
    return {"surface": 0.2, "shallow_trees": 0.4, "residual_trees": 0.3}


def fit_learners(
    fitted: FeatureSet, learners: Mapping[Learner, BoostingParams], seed: int
) -> dict[str, Estimator]:
    """An estimator for each learner. One that grows no trees passes over its parameters."""
    stacked = cache(partial(_stacked_weights, fitted))
    return {name: _fit(name, fitted, stacked, params, seed) for name, params in learners.items()}


def _fit(
    learner: Learner,
    fitted: FeatureSet,
    stacked: Callable[[], Floats],
    params: BoostingParams,
    seed: int,
) -> Estimator:
    """A linear start, which a surface or trees correct."""
    features, matrix = fitted.features, fitted.matrix
    columns, has_map = features.spans[Columns.tag], bool(features.market.spatial_index)
    weights = _start_weights(learner, fitted, stacked)
    start, transform = _linear(fitted, weights), features.market.transform
    if learner in ("hedonic", "kriging"):
        return Estimator(features, (start,), transform)
    residuals = fitted.y - start.base - (matrix - start.centres) @ weights  # Net of the trend.
    if learner.endswith("surface"):
        on_map = np.array(columns[-2:]) if has_map else None  # The two diagonals of the map.
        effect_std = fitted.curves.effect_std * (fitted.directions[columns] == 0)
        rows = fitted.data_matrix, residuals[: len(fitted.data)]
        return Estimator(features, (start, *fit_kernel_ridge(*rows, effect_std, on_map)), transform)
    used = fitted.learnable
    if learner == "shallow_trees":  # Seeing no sales, they make other errors than the rest.
        used = np.intersect1d(used, [*columns, features.position(ESTIMATE)])
    elif len(matrix) > len(fitted.data) and features.position(INNER) != ABSENT:
        # Each tree sees a random share of the features, and needs this one to tell a gap.
        used = np.r_[used, [features.position(INNER)] * GAP_COPIES].astype(np.int64)
    # Prices in logs have long tails of odd sales. On another scale the tails are the dear homes.
    usual_error = robust_std(fitted.y - matrix[:, _best_estimate(fitted)])
    limit = HUBER_ERRORS * usual_error * (transform.name == "log")
    shift, trees = boost(
        matrix, used, residuals, params, seed, fitted.row_weights, fitted.directions, limit
    )
    return Estimator(features, (replace(start, base=start.base + shift), trees), transform)


def _start_weights(learner: Learner, fitted: FeatureSet, stacked: Callable[[], Floats]) -> Floats:
    """The features' weights in the estimate that a learner corrects. `deep_trees` have none."""
    features, weights = fitted.features, np.zeros(len(fitted.directions))
    if learner in ("kriging", "residual_trees"):
        weights += stacked()
        weights[_best_estimate(fitted)] -= (1 - KRIGED_SHARE) * (learner == "residual_trees")
    elif learner in ("hedonic", "residual_surface", "shallow_trees"):
        weights[features.position(ESTIMATE)] = HEDONIC_SHARE if learner == "shallow_trees" else 1
    elif learner == "surface":
        weights += _monotone_slopes(fitted)
    premium = features.position(KRIGED_PREMIUM)
    if learner.endswith("surface") and premium != ABSENT and not features.market.spatial_index:
        weights[premium] = 1  # With no map, a surface cannot tell districts apart, but sales can.
    return weights


def _best_estimate(fitted: FeatureSet) -> int:
    """The position of the kriged estimate, or else of the hedonic one."""
    return max(map(fitted.features.position, (ESTIMATE, KRIGED_ESTIMATE)))


def _monotone_slopes(fitted: FeatureSet) -> Floats:
    """A surface cannot be held monotone, so it takes a straight line in each monotone column: the
    hedonic estimate's slope, other columns being equal."""
    features, slopes = fitted.features, np.zeros(len(fitted.directions))
    columns = np.array(features.spans[Columns.tag])
    signs = fitted.directions[columns]
    if len(held := columns[signs != 0]):
        centred = fitted.data_matrix - fitted.data_matrix.mean(axis=0)
        scales = np.where(fitted.directions < 0, -1, 1) / safe_std(centred)
        others = (centred * scales)[:, columns[signs == 0]]
        rest = np.c_[(centred * scales)[:, held], centred[:, features.position(ESTIMATE)]]
        rest -= others @ np.linalg.solve(
            others.T @ others + np.eye(others.shape[1]), others.T @ rest
        )
        slopes[held] = nnls(rest[:, :-1], rest[:, -1])[0] * scales[held]
    return slopes


def _stacked_weights(fitted: FeatureSet) -> Floats:
    """Weights on the features that give the kriged estimate, corrected by a ridge regression."""
    features, matrix, weights = fitted.features, fitted.matrix, np.zeros(len(fitted.directions))
    weights[_best_estimate(fitted)] = 1
    # A line in the date would be carried on for ever.
    used = np.setdiff1d(fitted.learnable, [fitted.curves.hedonic.trend_column])
    used = used[fitted.directions[used] == 0]
    if len(fitted.data) < MIN_STACKED_ROWS:
        used = used[np.isin(used, features.spans.get(OwnSales.tag, ()))]
    if len(used):
        residuals, spreads = fitted.y - matrix @ weights, STACK_SCALE * safe_std(matrix)[used]
        correction = ridge(matrix[:, used] / spreads, residuals, fitted.row_weights)
        weights[used] += correction.weights / spreads
    return weights


def _linear(fitted: FeatureSet, weights: Floats) -> Linear:
    """Weights on the features, about their means, with the trend added back."""
    trend, count = fitted.features.position(TREND), len(fitted.data)
    shares = fitted.row_weights[:count] / fitted.row_weights[:count].sum()
    weights, centres = weights.copy(), shares @ fitted.data_matrix
    weights[trend], centres[trend] = 1.0, 0.0
    terms = np.arange(len(weights))[:, None].copy()
    return Linear(terms, centres, weights[None], np.array([shares @ fitted.y[:count]]))
