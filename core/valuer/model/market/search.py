"""Finds the earlier sales that are nearest to a property in place, time and kind.

A sale is a point: three axes of place, its date, the columns that matter most to the price, and
the codes of some categories. The squared distance is a weighted sum over those dimensions, in
which two codes count 1 if they differ.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from valuer.base.arrays import Floats, Ints
from valuer.base.jit import kernel
from valuer.model.features.encoding import Encoding
from valuer.model.inputs import ModelInputs
from valuer.model.market.spatial_index import MAX_TREE_DEPTH, Coordinates

DATE_AXIS = 3  # The axes before it are of place.
FIRST_COLUMN = 4


class Neighbours(NamedTuple):
    """Each row's nearest sales, nearest first. Missing ones are point -1, at distance inf."""

    queries: Floats
    points: Ints
    distances: Floats


@dataclass(frozen=True)
class SaleSearch:
    """A k-d tree, laid out as `SpatialIndex` is."""

    coordinates: Coordinates | None
    encoding: Encoding  # Gives the dimensions from FIRST_COLUMN on.
    first_code: int
    last_query_day: float  # A later valuation looks for neighbours as if it were of this day.
    weights: Floats
    points: Floats  # A row per dimension, and a column per sale.
    rows: Ints  # The training row of each point.
    properties: Ints  # The property number of each point.
    boxes: Floats  # Per node, its points' least values and their greatest.
    edges: Ints

    def nearest(self, inputs: ModelInputs, count: int, weights: Floats | None = None) -> Neighbours:
        """The sales up to each row's cutoff, of other properties than those it excludes."""
        days = np.minimum(inputs.days, self.last_query_day)
        queries = embed(inputs.raw_features, days, self.coordinates, self.encoding)
        tree = self.points, self.properties, self.boxes, self.edges
        metric = self.weights if weights is None else weights, self.first_code
        found = _search(queries, inputs.cutoffs, inputs.excluded, count, *metric, *tree)
        return Neighbours(queries, *found)


def embed(
    raw_features: Floats, days: Floats, coordinates: Coordinates | None, encoding: Encoding
) -> Floats:
    """Rows as points. Those without a place lie together, far from all others."""
    points = np.zeros((len(days), FIRST_COLUMN + len(encoding.source)))
    if coordinates:
        places = coordinates.to_cartesian(raw_features)
        np.copyto(points[:, :DATE_AXIS], places, where=places == places)
    points[:, DATE_AXIS] = days
    points[:, FIRST_COLUMN:] = encoding.columns(raw_features)
    return points


@kernel
def _squared_gap(
    boxes: Floats, node: int, query: Floats, weights: Floats, first_code: int, cutoff: float
) -> float:
    """The least squared distance from a query to any point in a node."""
    if boxes[node, 0, DATE_AXIS] > cutoff:
        return np.inf
    total = 0.0
    for axis in range(len(query)):
        gap = max(boxes[node, 0, axis] - query[axis], query[axis] - boxes[node, 1, axis], 0.0)
        total += weights[axis] * (gap * gap if axis < first_code else min(gap, 1.0))
    return total


@kernel
def _search(
    queries: Floats,
    cutoffs: Floats,
    excluded: Ints,
    count: int,
    weights: Floats,
    first_code: int,
    points: Floats,
    properties: Ints,
    boxes: Floats,
    edges: Ints,
) -> tuple[Ints, Floats]:
    nearest = np.empty((len(queries), count), np.int64)
    distances = np.empty((len(queries), count))
    stack, gaps = np.empty(MAX_TREE_DEPTH, np.int64), np.empty(MAX_TREE_DEPTH)
    first_leaf = len(edges) - 2
    in_leaf = np.empty(edges[1] + 1)  # Leaves differ in size by one at most.
    for row in range(len(queries)):
        query, cutoff, best, squares = queries[row], cutoffs[row], nearest[row], distances[row]
        for slot in range(count):
            best[slot], squares[slot] = -1, np.inf
        stack[0], gaps[0], waiting, held, worst = 0, 0.0, 1, 0, np.inf
        while waiting:
            waiting -= 1
            node = stack[waiting]
            if gaps[waiting] >= worst:
                continue
            if node < first_leaf:
                left = _squared_gap(boxes, 2 * node + 1, query, weights, first_code, cutoff)
                right = _squared_gap(boxes, 2 * node + 2, query, weights, first_code, cutoff)
                stack[waiting], gaps[waiting] = 2 * node + 1 + (left <= right), max(left, right)
                stack[waiting + 1] = 2 * node + 2 - (left <= right)
                gaps[waiting + 1] = min(left, right)
                waiting += 2
                continue
            # Unsigned indices spare numba its check for negative ones, so these loops vectorise.
            start = np.uint64(edges[node - first_leaf])
            size = np.uint64(edges[node - first_leaf + 1]) - start
            for member in range(size):
                in_leaf[member] = 0.0
            for axis in range(len(query)):
                own, weight = query[axis], weights[axis]
                most = np.inf if axis < first_code else 1.0
                for member in range(size if weight else np.uint64(0)):
                    gap = points[axis, start + member] - own
                    in_leaf[member] += weight * min(gap * gap, most)
            for member in range(size):
                square, point = in_leaf[member], start + member
                if square >= worst or points[DATE_AXIS, point] > cutoff:
                    continue
                if properties[point] == excluded[row, 0] or properties[point] == excluded[row, 1]:
                    continue
                slot = min(held, count - 1)
                while slot > 0 and squares[slot - 1] > square:
                    best[slot], squares[slot] = best[slot - 1], squares[slot - 1]
                    slot -= 1
                best[slot], squares[slot] = point, square
                held, worst = held + 1, squares[count - 1]
        for slot in range(count):
            squares[slot] = math.sqrt(squares[slot])
    return nearest, distances
