"""Exact Shapley values of boosted trees (TreeSHAP), for groups of features.

A feature outside the coalition sends the row down both branches, in the shares that training rows
took (Lundberg and others, "From local explanations to global understanding", 2020).
"""

from functools import cache

import numpy as np

from valuer.base.arrays import Floats, Indices, Ints
from valuer.base.jit import kernel


def shapley_values(
    row: Floats,
    groups: Ints,
    depth: int,
    features: Indices,
    thresholds: Floats,
    leaves: Floats,
    cover: Floats,
) -> Floats:
    """Each feature group's Shapley value for one row. The other arguments are a TreeEnsemble's."""
    values = np.zeros(groups.max() + 1)
    _share(values, row, groups, depth, features, thresholds, leaves, cover, *_quadrature(depth))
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
    groups: Ints,
    depth: int,
    features: Indices,
    thresholds: Floats,
    leaves: Floats,
    cover: Floats,
    points: Floats,
    weights: Floats,
) -> None:
    # A leaf's worth to a coalition is a product over the groups on its path: `known` for each
    # one inside, `unknown` for each one outside. A group's Shapley value is then the integral,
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
                slot, group = 0, groups[features[parent]]
                while slot < count and on_path[slot] != group:
                    slot += 1
                if slot == count:
                    on_path[slot], known[slot], unknown[slot] = group, 1.0, 1.0
                    count += 1
                known[slot] *= (row[features[parent]] > thresholds[parent]) == node % 2
                unknown[slot] *= cover[node] / cover[parent]
            node = parent
        for step in range(len(points)):
            t, worth = points[step], weights[step] * leaves[leaf]
            for slot in range(count):
                worth *= t * known[slot] + (1 - t) * unknown[slot]
            for slot in range(count):
                term = t * known[slot] + (1 - t) * unknown[slot]
                values[on_path[slot]] += worth / term * (known[slot] - unknown[slot])
