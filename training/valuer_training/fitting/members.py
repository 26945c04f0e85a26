"""The learners that `auto` blends. Each makes a whole estimator over the same features."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, partial

import numpy as np

from valuer.base.arrays import Floats
from valuer.model.blocks.columns import Columns
from valuer.model.blocks.hedonic import ESTIMATE, TREND
from valuer.model.blocks.kriging import KRIGED_ESTIMATE, KRIGED_PREMIUM
from valuer.model.blocks.own_sales import OwnSales
from valuer.model.components.linear import Linear
from valuer.model.estimator import Estimator
from valuer.model.features.pipeline import ABSENT
from valuer_training.data.dataset import safe_std
from valuer_training.data.spec import Learner
from valuer_training.features.feature_set import FeatureSet
from valuer_training.features.hedonic import ridge
from valuer_training.learners.boosting import BoostingParams, boost
from valuer_training.learners.kernel_ridge import fit_kernel_ridge

# Kernel ridge takes time with the cube of the rows.
MAX_KERNEL_RIDGE_ROWS = 4_000
MIN_STACKED_ROWS = 1_000  # Below this, a regression on all the features overfits.
STACK_SCALE = 3.0

LARGE_TABLE_TREES: dict[Learner, BoostingParams] = {
    "shallow_trees": BoostingParams(trees=200, rate=0.13, depth=5, leaves=24, leaf_rows=10),
    "deep_trees": BoostingParams(trees=160, rate=0.06, depth=6, leaves=31, leaf_rows=20),
    # More of these learn the newest sales' own prices, and do no better on later sales.
    "residual_trees": BoostingParams(trees=60, rate=0.05, depth=6, leaves=31, leaf_rows=20),
}

# With no later sales to value, finer detail is worth learning.
UNDATED_TREES: dict[Learner, BoostingParams] = {
    "deep_trees": BoostingParams(trees=260, rate=0.05, depth=6, leaves=40, leaf_rows=10),
    "residual_trees": BoostingParams(trees=260, rate=0.04, depth=6, leaves=40, leaf_rows=10),
}
SMALL_TABLE_TREES: dict[Learner, BoostingParams] = {
    "shallow_trees": BoostingParams(trees=300, rate=0.05, depth=4, leaves=12, leaf_rows=4),
    "deep_trees": BoostingParams(trees=120, rate=0.06, depth=5, leaves=17, leaf_rows=8),
    "residual_trees": BoostingParams(trees=100, rate=0.03, depth=4, leaves=14, leaf_rows=8),
}


def boosting_params(learner: Learner, rows: int, *, dated: bool) -> BoostingParams:
    """A learner that grows no trees gets parameters too, and passes them over."""
    large = LARGE_TABLE_TREES if dated else LARGE_TABLE_TREES | UNDATED_TREES
    trees = large if rows > MAX_KERNEL_RIDGE_ROWS else SMALL_TABLE_TREES
    return trees.get(learner, trees["deep_trees"])


def candidates(rows: int) -> dict[Learner, float]:
    """The learners for a table of so many rows, with their relative weights before validation."""
    if rows > MAX_KERNEL_RIDGE_ROWS:
        return {"shallow_trees": 0.2, "deep_trees": 0.25, "residual_trees": 0.55}
    return {"surface": 0.15, "shallow_trees": 0.3, "deep_trees": 0.1, "residual_trees": 0.15}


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
    """`residual_surface` corrects the hedonic estimate, and `residual_trees` the kriged one. The
    other surface and trees start from the mean."""
    features, matrix = fitted.features, fitted.matrix
    columns, has_map = features.spans[Columns.tag], bool(features.market.spatial_index)
    weights = stacked() if learner in ("kriging", "residual_trees") else np.zeros(matrix.shape[1])
    if learner in ("hedonic", "residual_surface"):
        weights[features.position(ESTIMATE)] = 1
    if learner.endswith("surface") and not has_map and features.position(KRIGED_PREMIUM) != ABSENT:
        # With no map, a smooth function cannot tell districts apart, but their sales can.
        weights[features.position(KRIGED_PREMIUM)] = 1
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
    shift, trees = boost(
        matrix, used, residuals, params, seed, fitted.row_weights, fitted.directions
    )
    return Estimator(features, (replace(start, base=start.base + shift), trees), transform)


def _stacked_weights(fitted: FeatureSet) -> Floats:
    """Weights on the features that give the kriged estimate, corrected by a ridge regression."""
    features, matrix, weights = fitted.features, fitted.matrix, np.zeros(len(fitted.directions))
    weights[max(map(features.position, (ESTIMATE, KRIGED_ESTIMATE)))] = 1  # The later, if any.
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
