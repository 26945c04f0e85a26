"""Finds the sales nearest to a place, in a k-d tree over points on the globe."""

import math
from dataclasses import dataclass

import numpy as np

from valuer.base.arrays import Floats, Ints
from valuer.base.jit import kernel
from valuer.model.market.kd_tree import tree_order
from valuer.schemas.fields import KM_PER_UNIT, Schema

EARTH_RADIUS_KM = 6371.0088
MAX_TREE_DEPTH, LEAF_POINTS = 64, 16


@dataclass(frozen=True)
class Coordinates:
    """The positions of the two coordinate fields. `km_per_unit` is zero for degrees."""

    north: int
    east: int
    km_per_unit: float

    def to_cartesian(self, raw_features: Floats) -> Floats:
        """Each row's place in kilometres along three axes, or NaN."""
        return _to_cartesian(raw_features, self.north, self.east, self.km_per_unit)


def coordinates_of(schema: Schema) -> Coordinates | None:
    """How the schema's fields give a place, if they do."""
    return schema.coordinates and Coordinates(*schema.coordinates, KM_PER_UNIT[schema.xy_unit])


@dataclass(frozen=True, eq=False)
class SpatialIndex:
    """Node n has the children 2n + 1 and 2n + 2, and leaf l the points from `edges[l]` on."""

    rows: Ints  # Each point's row in the table of sales.
    edges: Ints
    # Per point, how far from it a place may lie before it is far from the data. It is less where
    # the points are dense.
    max_neighbour_km: Floats

    @classmethod
    def of(cls, places: Floats, rows: Ints, max_neighbour_km: Floats) -> "SpatialIndex":
        """An index of some rows of `places`, each with its limit."""
        depth = max(math.ceil(math.log2(len(rows) / LEAF_POINTS)), 0)
        levels = [(np.arange(1 << level) * len(rows)) >> level for level in range(depth + 1)]
        order = tree_order(places[rows], np.ones(3), 3, levels[:-1])
        return cls(rows[order], np.r_[levels[-1], len(rows)], max_neighbour_km[order])

    def tree(self, places: Floats) -> tuple[Floats, Floats, Ints]:
        """What `nearest_places` searches: the points, each node's least three coordinates and
        greatest three, and the edges. `places` has a row for each sale."""
        points, leaves = places[self.rows], len(self.edges) - 1
        levels = (self.edges[: -1 : leaves >> level] for level in range(leaves.bit_length()))
        boxes = [np.c_[np.fmin.reduceat(points, s), np.fmax.reduceat(points, s)] for s in levels]
        return points, np.vstack(boxes), self.edges


def arc_km(chord: float) -> float:
    """The distance over the ground between points that are `chord` apart in a straight line."""
    return 2 * EARTH_RADIUS_KM * math.asin(min(chord / (2 * EARTH_RADIUS_KM), 1.0))


@kernel
def _to_cartesian(values: Floats, latitude: int, longitude: int, km_per_unit: float) -> Floats:
    places = np.empty((len(values), 3))
    for row in range(len(values)):
        north, east = values[row, latitude], values[row, longitude]
        if km_per_unit:
            x, y = east * km_per_unit, north * km_per_unit
            z = EARTH_RADIUS_KM
        else:
            north, east = math.radians(north), math.radians(east)
            x = EARTH_RADIUS_KM * math.cos(north) * math.cos(east)
            y = EARTH_RADIUS_KM * math.cos(north) * math.sin(east)
            z = EARTH_RADIUS_KM * math.sin(north)
        if math.isnan(north + east):
            x = y = z = np.nan
        places[row, 0], places[row, 1], places[row, 2] = x, y, z
    return places


@kernel
def _squared_gap(boxes: Floats, node: int, x: float, y: float, z: float) -> float:
    dx: float = max(boxes[node, 0] - x, x - boxes[node, 3], 0.0)
    dy: float = max(boxes[node, 1] - y, y - boxes[node, 4], 0.0)
    dz: float = max(boxes[node, 2] - z, z - boxes[node, 5], 0.0)
    return dx * dx + dy * dy + dz * dz


@kernel
def nearest_places(
    places: Floats, count: int, points: Floats, boxes: Floats, edges: Ints
) -> tuple[Ints, Floats]:
    """The nearest points of a tree and their straight-line distances, padded with -1 and inf.

    Each row of `places` starts with its three coordinates, which are all zero if it has no place.
    """
    nearest = np.empty((len(places), count), np.int64)
    chord_km = np.empty((len(places), count))
    stack, gaps = np.empty(MAX_TREE_DEPTH, np.int64), np.empty(MAX_TREE_DEPTH)
    first_leaf = len(edges) - 2
    for row in range(len(places)):
        x, y, z = places[row, 0], places[row, 1], places[row, 2]
        best, squares = nearest[row], chord_km[row]
        for slot in range(count):
            best[slot], squares[slot] = -1, np.inf
        stack[0], gaps[0], held, worst = 0, 0.0, 0, np.inf
        waiting = 1 if x or y or z else 0
        while waiting:
            waiting -= 1
            node = stack[waiting]
            if gaps[waiting] >= worst:
                continue
            if node < first_leaf:
                left = _squared_gap(boxes, 2 * node + 1, x, y, z)
                right = _squared_gap(boxes, 2 * node + 2, x, y, z)
                stack[waiting], gaps[waiting] = 2 * node + 1 + (left <= right), max(left, right)
                stack[waiting + 1] = 2 * node + 2 - (left <= right)
                gaps[waiting + 1] = min(left, right)
                waiting += 2
                continue
            for point in range(edges[node - first_leaf], edges[node - first_leaf + 1]):
                dx, dy, dz = points[point, 0] - x, points[point, 1] - y, points[point, 2] - z
                square = dx * dx + dy * dy + dz * dz
                if square >= worst:
                    continue
                slot = min(held, count - 1)
                while slot > 0 and squares[slot - 1] > square:
                    best[slot], squares[slot] = best[slot - 1], squares[slot - 1]
                    slot -= 1
                best[slot], squares[slot] = point, square
                held, worst = held + 1, squares[count - 1]
        for slot in range(count):
            squares[slot] = math.sqrt(squares[slot])
    return nearest, chord_km


@kernel
def unshared_levels(
    raw_features: Floats,
    places: Floats,
    districts: Ints,
    theirs: Floats,
    rows: Ints,
    points: Floats,
    boxes: Floats,
    edges: Ints,
) -> Ints:
    """Pairs of a row and a field, where none of the row's nearest points has its level.

    `districts` pairs each field with a number of points. A point's fields are `theirs[rows]`.
    """
    pairs, count = np.empty((len(raw_features) * len(districts), 2), np.int64), 0
    nearest = nearest_places(places, 1, points, boxes, edges)[0]
    for row in range(len(raw_features)):
        for slot in range(len(districts) * (nearest[row, 0] >= 0)):
            field = districts[slot, 0]
            level = raw_features[row, field]
            if not level >= 0 or theirs[rows[nearest[row, 0]], field] == level:
                continue  # So nearly every row is spared the wider search.
            near = nearest_places(places[row : row + 1], districts[slot, 1], points, boxes, edges)
            is_shared = False
            for point in near[0][0]:
                is_shared |= point >= 0 and theirs[rows[point], field] == level
            if not is_shared:
                pairs[count, 0], pairs[count, 1] = row, field
                count += 1
    return pairs[:count]
