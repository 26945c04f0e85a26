"""Puts points in the order of a k-d tree, for the two searches."""

from collections.abc import Iterable

import numpy as np

from valuer.base.arrays import Floats, Ints


def tree_order(points: Floats, weights: Floats, first_code: int, levels: Iterable[Ints]) -> Ints:
    """Sort each node along the dimension in which it is widest, from the root down.

    `levels` gives where each node of a level starts. `weights` scale the squared differences, and
    from `first_code` on all differences count alike.
    """
    order, ordered = np.arange(len(points)), points - points.mean(axis=0)
    for starts in levels:
        sizes = np.diff(starts, append=len(points))
        means = np.add.reduceat(ordered, starts) / sizes[:, None]
        variances = np.add.reduceat(ordered**2, starts) / sizes[:, None] - means**2
        variances[:, first_code:] = np.minimum(variances[:, first_code:], 0.25)
        # Rounding must not make a code seem to vary: one of great weight would take every split.
        variances[:, first_code:] *= variances[:, first_code:] > 1e-9
        node = np.repeat(np.arange(len(sizes)), sizes)
        along = ordered[np.arange(len(order)), (variances * weights).argmax(axis=1)[node]]
        step = _sorted_within(along, node, starts[node])
        order, ordered = order[step], ordered.take(step, axis=0)
    return order


def _sorted_within(values: Floats, nodes: Ints, starts: Ints) -> Ints:
    """As `np.lexsort((values, nodes))`, to 32 bits. `starts` has each row's node's first row.

    NumPy sorts integers far faster, so each row's node, value and place are packed into one.
    """
    bits = values.astype(np.float32).view(np.int32).astype(np.int64)
    ranks = np.where(bits < 0, -(bits & 0x7FFFFFFF), bits)  # These sort as the floats do.
    places = np.arange(len(values)) - starts
    width = int(places.max()).bit_length()
    packed = np.sort((((nodes << 32) + ranks) << width) + places)
    return np.asarray(starts + (packed & ((1 << width) - 1)))
