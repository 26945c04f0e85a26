"""Boosts trees and exports them. The only module that reads scikit-learn's private attributes."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor

from valuer.arrays import Floats, Ints
from valuer.model.forest import Forest
from valuer_training.fitting.export import check_export, checked_rows


@dataclass(frozen=True)
class Growth:
    trees: int
    rate: float
    depth: int
    leaves: int
    leaf_rows: int

    def hastened(self) -> "Growth":
        return replace(self, trees=self.trees // 2, rate=2 * self.rate)


def boost(
    matrix: Floats, used: Ints, scores: Floats, growth: Growth, seed: int
) -> tuple[float, Forest]:
    """The starting value and the trees, which split on the `used` features only."""
    # scikit-learn keeps gradients in 32 bits and has absolute tolerances, so it gets unit scores.
    centre, spread = scores.mean(), scores.std() or 1.0
    booster = HistGradientBoostingRegressor(
        max_iter=growth.trees,
        learning_rate=growth.rate,
        max_depth=growth.depth,
        max_leaf_nodes=growth.leaves,
        min_samples_leaf=growth.leaf_rows,
        max_features=max(0.25, min(2 / len(used), 1.0)),
        max_bins=255 if len(scores) > 5_000 else 63,
        l2_regularization=3.0,
        early_stopping=False,
        random_state=seed,
    ).fit(matrix[:, used], (scores - centre) / spread)
    start, forest = float(booster._baseline_prediction[0, 0]), _export(booster, used, growth.depth)
    sample = np.ascontiguousarray(matrix[checked_rows(matrix)])
    ours = np.full((len(sample), 1), start)
    forest.add_to(ours, sample)
    check_export("trees", ours[:, 0], booster.predict(sample[:, used]))
    return centre + spread * start, replace(forest, leaves=spread * forest.leaves)


def first_trees(forest: Forest, count: int) -> Forest:
    """The forest as it was when it had so many trees."""
    levels = [
        (forest.trees << depth) + np.arange(count << depth) for depth in range(forest.depth + 1)
    ]
    nodes = np.concatenate([np.arange(count), *levels])
    splits = nodes[: count << forest.depth]
    leaves = forest.leaves[: count << forest.depth]
    return Forest(
        forest.depth,
        forest.features[splits],
        forest.thresholds[splits],
        leaves,
        forest.cover[nodes],
    )


def _export(booster: Any, used: Ints, depth: int) -> Forest:
    trees = [predictor.nodes for (predictor,) in booster._predictors]
    nodes, sizes = np.concatenate(trees), [len(tree) for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])
    # A leaf stands in for its own two children, all the way down, and sends every row left.
    is_leaf = nodes["is_leaf"].astype(np.bool_)
    children = np.column_stack([nodes["left"], nodes["right"]]) + np.repeat(roots, sizes)[:, None]
    children[is_leaf] = np.flatnonzero(is_leaf)[:, None]
    layout, reached = [roots, roots], [np.zeros(len(roots)), np.ones(len(roots))]
    for _ in range(depth):
        reached.append(np.column_stack([reached[-1], reached[-1] * ~is_leaf[layout[-1]]]).ravel())
        layout.append(children[layout[-1]].ravel())
    splits = np.concatenate(layout[:-1])
    return Forest(
        depth=depth,
        features=used[nodes["feature_idx"][splits]].astype(np.uint32),
        thresholds=np.where(is_leaf[splits], np.inf, nodes["num_threshold"][splits]),
        leaves=nodes["value"][layout[-1]],
        cover=nodes["count"][np.concatenate(layout)] * np.concatenate(reached),
    )
