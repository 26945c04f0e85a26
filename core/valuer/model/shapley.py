"""Exact Shapley values of a forest, for players that are groups of features.

A feature outside the coalition sends the row down both branches, in the shares that training rows
took (Lundberg and others, "From local explanations to global understanding", 2020).
"""

from functools import cache

import numpy as np

from valuer.arrays import Floats, Indices, Ints, kernel
from valuer.model.forest import Forest


def expected_value(forest: Forest) -> float:
    """The forest's output when no feature is known."""
    reached = forest.cover[len(forest.leaves) :].reshape(forest.trees, -1)
    shares = reached / reached.sum(axis=1, keepdims=True)
    return float(shares.ravel() @ forest.leaves)


def shapley_values(forest: Forest, row: Floats, players: Ints) -> Floats:
    """Each player's share in the forest's output for a row. `players` has one entry a feature."""
    values = np.zeros(players.max() + 1)
    points, weights = _quadrature(forest.depth)
    splits = forest.features, forest.thresholds
    _share(
        values, row, players, forest.depth, *splits, forest.leaves, forest.cover, points, weights
    )
    return values


@cache
def _quadrature(depth: int) -> tuple[Floats, Floats]:
    """A Gauss-Legendre rule on [0, 1] that is exact for the polynomials of a path this deep."""
    points, weights = np.polynomial.legendre.leggauss((depth + 1) // 2)
    return (points + 1) / 2, weights / 2


@kernel
def _share(
    values: Floats,
    row: Floats,
    players: Ints,
    depth: int,
    features: Indices,
    thresholds: Floats,
    leaves: Floats,
    cover: Floats,
    points: Floats,
    weights: Floats,
) -> None:
    # A leaf's worth to a coalition is a product over the players on its path: `known` for each
    # one inside, `unknown` for each one outside. A player's Shapley value is then the integral,
    # over the chance t that another is inside, of the difference that it makes.
    on_path = np.empty(depth, np.int64)
    known, unknown = np.empty(depth), np.empty(depth)
    for leaf in range(len(leaves)):
        node, count = leaf + len(leaves), 0
        if cover[node] == 0:
            continue
        for _ in range(depth):
            parent = node // 2
            if cover[node] < cover[parent]:
                slot, player = 0, players[features[parent]]
                while slot < count and on_path[slot] != player:
                    slot += 1
                if slot == count:
                    on_path[slot], known[slot], unknown[slot] = player, 1.0, 1.0
                    count += 1
                known[slot] *= (row[features[parent]] > thresholds[parent]) == node % 2
                unknown[slot] *= cover[node] / cover[parent]
            node = parent
        for step in range(len(points)):
            t, worth = points[step], weights[step] * leaves[leaf]
            for slot in range(count):
                worth *= t * known[slot] + (1 - t) * unknown[slot]
            for slot in range(count):
                own = t * known[slot] + (1 - t) * unknown[slot]
                values[on_path[slot]] += worth / own * (known[slot] - unknown[slot])
