"""Boosted trees, padded to full depth so that walking them needs no branch."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from valuer.base.arrays import Floats, Indices, Ints
from valuer.base.jit import kernel
from valuer.model.components.tree_shap import shapley_values
from valuer.model.components.tree_splits import Splits, splits_of

MANY_ROWS = 20  # From so many on, testing every split is faster than walking down the trees.
GROUP_TREES = 24


@dataclass(frozen=True)
class TreeEnsemble:
    """With T trees, nodes T to 2T - 1 are the roots, and node n has the children 2n and 2n + 1.

    So each level of all the trees lies together, and the leaves follow the last level of splits.
    A row goes right when its feature exceeds the threshold; padding has an infinite one.
    """

    depth: int
    features: Indices
    thresholds: Floats
    leaves: Floats
    cover: Floats  # The training rows that reached each node, leaves included.

    @property
    def trees(self) -> int:
        """How many trees there are."""
        return len(self.leaves) >> self.depth

    def add_to(self, raw_predictions: Floats, features: Floats) -> None:
        """Add the leaves that each row reaches to its prediction."""
        if len(features) >= MANY_ROWS and self._splits:  # Both ways give the same bits.
            self._splits.add_leaves(raw_predictions, features, self.leaves.reshape(self.trees, -1))
        else:
            nodes = self.depth, self.features, self.thresholds, self.leaves
            _walk(raw_predictions, features, *nodes)

    def scaled(self, weight: float) -> Self:
        """A copy whose output is `weight` times as large."""
        return replace(self, leaves=weight * self.leaves)

    def contributions(self, row: Floats, groups: Ints, output: int) -> tuple[float, Floats]:
        """Exact Shapley values, by TreeSHAP."""
        splits = self.depth, self.features, self.thresholds
        return self.expected_value, shapley_values(row, groups, *splits, self.leaves, self.cover)

    @cached_property
    def _splits(self) -> Splits | None:
        return splits_of(self.depth, self.features, self.thresholds)

    @cached_property
    def expected_value(self) -> float:
        """The mean output over the training rows."""
        reached = self.cover[len(self.leaves) :].reshape(self.trees, -1)
        shares = reached / reached.sum(axis=1, keepdims=True)
        return float(shares.ravel() @ self.leaves)


@kernel
def _walk(
    totals: Floats, rows: Floats, depth: int, features: Indices, thresholds: Floats, leaves: Floats
) -> None:
    # A group of trees steps down together: their loads do not depend on each other, so they
    # overlap. Unsigned indices spare numba its check for negative ones.
    trees, first_leaf, two = len(leaves) >> depth, np.uint64(len(leaves)), np.uint64(2)
    nodes = np.empty(GROUP_TREES, np.uint64)
    for index in range(len(rows)):
        row, total = rows[index], 0.0
        for first in range(0, trees, GROUP_TREES):
            count = min(GROUP_TREES, trees - first)
            for tree in range(count):
                nodes[tree] = trees + first + tree
            for _ in range(depth):
                for tree in range(count):
                    node = nodes[tree]
                    nodes[tree] = two * node + np.uint64(row[features[node]] > thresholds[node])
            for tree in range(count):
                total += leaves[nodes[tree] - first_leaf]
        totals[index, 0] += total
