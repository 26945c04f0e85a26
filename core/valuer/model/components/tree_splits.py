"""Evaluates trees for many rows at once: each split is tested on 64 rows in a few instructions.

A row's features become bins, which are bytes. In a tree, each row starts at the leftmost leaf. The
splits then come from the root down. One that finds a row at its own leftmost leaf, and with a bin
above its own, moves the row to the leftmost leaf of its right side.
"""

from typing import NamedTuple

import numpy as np

from valuer.base.arrays import Floats, Indices, Ints
from valuer.base.jit import kernel
from valuer.base.vectors import count_true, load, repeated, store, taken, where

ROWS = 64
COMPARED, SUMMED = 32, 8  # Thresholds that are compared at once, and rows that are summed.
MAX_DEPTH, MAX_THRESHOLDS = 8, 255  # A leaf's number and a bin must each fit in a byte.


class Splits(NamedTuple):
    """All the trees' splits, without their padding."""

    features: Ints  # Those that are split on.
    thresholds: Floats  # By feature: its distinct ones in order, padded with inf.
    # By split: its tree, its feature's place in `features`, its bin, its leftmost leaf, and that
    # of its right side.
    tests: Indices

    def add_leaves(self, totals: Floats, rows: Floats, leaves: Floats) -> None:
        """Add to the first column of `totals` the leaves that each row reaches. `leaves` has a row
        for each tree."""
        _add_leaves(totals, rows, leaves, *self)


def splits_of(depth: int, features: Indices, thresholds: Floats) -> Splits | None:
    """The splits of a `TreeEnsemble`, unless they are too many for bytes or there is none."""
    trees = len(thresholds) >> depth
    nodes = trees + np.flatnonzero(thresholds[trees:] < np.inf)
    used, slots = np.unique(features[nodes], return_inverse=True)
    edges = [np.unique(thresholds[nodes[slots == slot]]) for slot in range(len(used))]
    if not 0 < (most := max(map(len, edges), default=0)) <= MAX_THRESHOLDS or depth > MAX_DEPTH:
        return None
    padded = np.full((len(used), most + -most % COMPARED), np.inf)
    bins = np.empty(len(nodes), np.int64)
    for slot, its_edges in enumerate(edges):
        padded[slot, : len(its_edges)] = its_edges
        bins[slots == slot] = its_edges.searchsorted(thresholds[nodes[slots == slot]])
    below = depth - np.log2(nodes // trees).astype(np.int64)  # The levels down to the leaves.
    tree, left = np.divmod((nodes << below) - (trees << depth), 1 << depth)
    tests = np.c_[tree, slots, bins, left, left + (1 << below - 1)].astype(np.uint32)
    # Neighbouring splits are of different trees, so that none waits for the one before.
    return Splits(used.astype(np.int64), padded, tests[np.lexsort((tree, left, -below))])


@kernel
def _add_leaves(
    totals: Floats, rows: Floats, leaves: Floats, features: Ints, thresholds: Floats, tests: Indices
) -> None:
    bins = np.zeros((len(features), ROWS), np.uint8)
    reached = np.empty((len(leaves), ROWS), np.uint8)
    sums = np.empty(ROWS)
    for start in range(0, len(rows), ROWS):
        count = min(ROWS, len(rows) - start)
        for slot, feature in enumerate(features):
            for row in range(count):
                value, below = rows[start + row, feature], 0
                for first in range(0, thresholds.shape[1], COMPARED):
                    below += count_true(load(thresholds, (slot, first), COMPARED) < value)
                bins[slot, row] = below
        for tree in range(len(leaves)):
            store(reached, (tree, 0), repeated(np.uint8(0), ROWS))
        for split in range(len(tests)):
            tree, slot = tests[split, 0], tests[split, 1]
            at = load(reached, (tree, 0), ROWS)
            moves = (at == tests[split, 3]) & (load(bins, (slot, 0), ROWS) > tests[split, 2])
            store(reached, (tree, 0), where(moves, tests[split, 4], at))
        for row in range(0, count, SUMMED):
            total = repeated(0.0, SUMMED)
            for tree in range(len(leaves)):
                total = total + taken(leaves, (tree, 0), load(reached, (tree, row), SUMMED))
            store(sums, (row,), total)
        for row in range(count):
            totals[start + row, 0] += sums[row]
