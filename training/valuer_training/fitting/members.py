"""The learners that `auto` blends. Each makes a whole estimator over the same features."""

from dataclasses import replace

import numpy as np

from valuer.base.arrays import Floats
from valuer.model.components.linear import Linear
from valuer.model.estimator import Estimator
from valuer.model.features.hedonic import ESTIMATE, TREND
from valuer.model.market.kriging import KRIGED_PREMIUM
from valuer_training.data.spec import Learner
from valuer_training.features.market import FeatureSet
from valuer_training.learners.boosting import BoostingParams, boost
from valuer_training.learners.kernel_ridge import fit_kernel_ridge

# Kernel ridge takes time with the cube of the rows.
MAX_KERNEL_RIDGE_ROWS = 4_000


LARGE_TABLE_TREES: dict[Learner, BoostingParams] = {
    "shallow_trees": BoostingParams(trees=200, rate=0.13, depth=5, leaves=24, leaf_rows=10),
    "deep_trees": BoostingParams(trees=160, rate=0.06, depth=6, leaves=31, leaf_rows=20),
    "residual_trees": BoostingParams(trees=160, rate=0.05, depth=6, leaves=31, leaf_rows=20),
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
    """The learners for a table of so many rows, each with its weight before any validation."""
    if rows > MAX_KERNEL_RIDGE_ROWS:
        return {"kriging": 0.15, "shallow_trees": 0.2, "deep_trees": 0.25, "residual_trees": 0.4}
    return {
        "kriging": 0.15,
        "surface": 0.15,
        "residual_surface": 0.15,
        "shallow_trees": 0.3,
        "deep_trees": 0.1,
        "residual_trees": 0.15,
    }


def fit_learner(
    learner: Learner, found: FeatureSet, params: BoostingParams, seed: int
) -> Estimator:
    """`residual_surface` corrects the hedonic estimate, and `residual_trees` the kriged one. The
    other surface and trees start from the mean."""
    features, blocks = found.features, found.features.blocks
    weights = np.zeros(found.matrix.shape[1])
    if learner in ("hedonic", "residual_surface"):
        weights[blocks["hedonic"][ESTIMATE]] = 1
    elif learner in ("kriging", "residual_trees"):
        weights = found.local_weights
    if learner.endswith("surface") and not features.spatial_index:
        # With no map, a smooth function cannot tell districts apart, but their sales can.
        weights[blocks["kriging"][KRIGED_PREMIUM]] = 1
    start = _linear(found, weights)
    if learner in ("hedonic", "kriging"):
        return Estimator(features, (start,))
    matrix, y, row_weights = found.with_block_holdout
    residuals = y - start.base - (matrix - start.centres) @ weights  # Net of the trend.
    if learner.endswith("surface"):
        # The two diagonals of the map are the last columns.
        on_map = np.array(blocks["columns"][-2:]) if features.spatial_index else None
        effect_std = found.effect_std * (found.directions[blocks["columns"]] == 0)
        terms = fit_kernel_ridge(found.matrix, residuals[: len(found.y)], effect_std, on_map)
        return Estimator(features, (start, *terms))
    used = found.learnable
    if learner == "shallow_trees":  # Seeing no sales, they make other errors than the rest.
        used = used[used <= blocks["hedonic"][ESTIMATE]]
    shift, trees = boost(matrix, used, residuals, params, seed, row_weights, found.directions)
    return Estimator(features, (replace(start, base=start.base + shift), trees))


def _linear(found: FeatureSet, weights: Floats) -> Linear:
    """Weights on the features, about their means, with the trend added back."""
    trend, shares = (
        found.features.blocks["hedonic"][TREND],
        found.row_weights / found.row_weights.sum(),
    )
    weights, centres = weights.copy(), shares @ found.matrix
    weights[trend], centres[trend] = 1.0, 0.0
    terms = np.arange(len(weights))[:, None].copy()
    return Linear(terms, centres, weights[None], np.array([shares @ found.y]))
