"""Builds a balanced k-d tree, in the layout that the searches of `valuer.model.market` walk."""

import math
from typing import NamedTuple

import numpy as np

from valuer.base.arrays import Floats, Ints


class Tree(NamedTuple):
    order: Ints  # The points, leaf by leaf.
    boxes: Floats  # Per node, its points' least values and their greatest.
    edges: Ints  # Where each leaf starts in `order`.


def build_tree(points: Floats, weights: Floats, first_code: int, leaf_points: int) -> Tree:
    """Halve each node along the dimension in which it is widest.

    `weights` scale the squared differences. From `first_code` on, all differences count alike.
    """
    order, edges = np.arange(len(points)), np.array([0, len(points)])
    depth = max(math.ceil(math.log2(len(points) / leaf_points)), 0)
    centred = points - points.mean(axis=0)
    for _ in range(depth):
        sizes, ordered = np.diff(edges), centred[order]
        means = np.add.reduceat(ordered, edges[:-1]) / sizes[:, None]
        variances = np.add.reduceat(ordered**2, edges[:-1]) / sizes[:, None] - means**2
        variances[:, first_code:] = np.minimum(variances[:, first_code:], 0.25)
        node = np.repeat(np.arange(len(sizes)), sizes)
        along = ordered[np.arange(len(order)), (variances * weights).argmax(axis=1)[node]]
        order = order[np.lexsort((along, node))]
        edges = np.sort(np.r_[edges, edges[:-1] + (sizes + 1) // 2])
    ends = [extreme.reduceat(points[order], edges[:-1]) for extreme in (np.minimum, np.maximum)]
    levels = [np.stack(ends, axis=1)]
    for _ in range(depth):
        pairs = levels[-1].reshape(-1, 2, 2, points.shape[1])
        levels.append(np.stack([pairs[:, :, 0].min(axis=1), pairs[:, :, 1].max(axis=1)], axis=1))
    return Tree(order, np.concatenate(levels[::-1]), edges)
