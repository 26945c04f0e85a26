"""The learners that `auto` blends. Each makes a whole estimator over the market's features."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from valuer.arrays import Floats
from valuer.model.estimator import Estimator
from valuer.model.linear import Linear
from valuer_training.dataset import deviations
from valuer_training.fitting.boosting import Growth, boost
from valuer_training.fitting.hedonic import ridge
from valuer_training.fitting.market import Market
from valuer_training.fitting.smoothing import smooth
from valuer_training.spec import Learner

# Surfaces take time with the cube of the rows, and deep trees need many rows to beat shallow ones.
MOST_SURFACE_ROWS = 4_000
FEWEST_DEEP_ROWS = 1_000
FEWEST_STACKED_ROWS = 1_000  # Below this, weighing all the comparables' features overfits.


def candidates(rows: int) -> tuple[Learner, ...]:
    if rows > MOST_SURFACE_ROWS:
        return "hedonic", "deep_trees", "residual_trees"
    deep: tuple[Learner, ...] = ("deep_trees",) if rows >= FEWEST_DEEP_ROWS else ()
    return "hedonic", "surface", "residual_surface", "shallow_trees", "residual_trees", *deep


def growth_of(learner: Learner, rows: int) -> Growth:
    """How a learner's trees are grown on a table of so many rows. Blending then picks how many."""
    if rows > MOST_SURFACE_ROWS:
        depth = 4 if learner == "shallow_trees" else 6
        return Growth(trees=300, rate=0.05, depth=depth, leaves=40, leaf_rows=20)
    depth = 6 if learner == "deep_trees" else 4
    trees = 240 if rows >= FEWEST_DEEP_ROWS else 120
    return Growth(trees, rate=10 / trees, depth=depth, leaves=3 * depth + 2, leaf_rows=5)


def learn(learner: Learner, market: Market, growth: Growth, seed: int) -> Estimator:
    """A `residual_` learner corrects the hedonic estimate. The others start from the mean."""
    stackable = market.features.neighbourhood and len(market.scores) >= FEWEST_STACKED_ROWS
    if learner == "residual_trees" and stackable:
        start = _stacked(market)
    else:
        weights = np.zeros(market.matrix.shape[1])
        weights[market.features.estimate_position] = learner.startswith(("hedonic", "residual"))
        start = _linear(market, weights)
    if learner == "hedonic":
        return Estimator(market.features, start)
    matrix, scores = _with_strangers(market)
    residuals = scores + matrix[:, market.features.trend_position] - start.scores(matrix)[:, 0]
    if learner.endswith("surface"):
        return Estimator(
            market.features, start, surfaces=smooth(market, residuals[: len(market.scores)])
        )
    shift, forest = boost(matrix, market.learnable, residuals, growth, seed)
    return Estimator(market.features, replace(start, base=start.base + shift), (forest,))


def blend(parts: Sequence[tuple[float, Estimator]]) -> Estimator:
    """One estimator that is the weighted sum of several over the same features."""
    first = parts[0][1]
    linear = replace(
        first.linear,
        weights=np.sum([share * part.linear.weights for share, part in parts], axis=0),
        base=np.sum([share * part.linear.base for share, part in parts], axis=0),
    )
    forests = [replace(f, leaves=share * f.leaves) for share, part in parts for f in part.forests]
    surfaces = [
        replace(s, weights=share * s.weights) for share, part in parts for s in part.surfaces
    ]
    return Estimator(first.features, linear, tuple(forests), tuple(surfaces))


def _with_strangers(market: Market) -> tuple[Floats, Floats]:
    """Comparables fail where there are none, so trees also learn from rows denied theirs."""
    scores = np.r_[market.scores, market.scores[market.strangers]]
    return np.vstack([market.matrix, market.stranger_matrix]), scores


def _linear(market: Market, weights: Floats) -> Linear:
    """Weights on the features, about the mean score, with the trend added back."""
    weights[market.features.trend_position] = 1.0
    terms = np.arange(len(weights))[:, None].copy()
    return Linear(
        terms, market.matrix.mean(axis=0), weights[None], market.scores.mean(keepdims=True)
    )


def _stacked(market: Market) -> Linear:
    """A ridge regression on all the features, the comparables' among them."""
    used = market.learnable
    spreads = deviations(market.matrix[:, used])
    weights = np.zeros(market.matrix.shape[1])
    weights[used] = ridge(market.matrix[:, used] / spreads, market.scores)[0].coef_ / spreads
    return _linear(market, weights)
