"""Finds the training rows nearest to a place, in a k-d tree over points on the globe."""

import math
from dataclasses import dataclass

import numpy as np

from valuer.arrays import Floats, Ints, kernel

EARTH_RADIUS_KM = 6371.0088
DEEPEST = 64

_NO_GROUPS = np.empty(0, np.int64)


@dataclass(frozen=True)
class Barrier:
    """Keeps a row from finding those of its own group: itself, its property, or its district."""

    asking: Ints
    found: Ints  # In the order of the atlas's points.


@dataclass(frozen=True)
class Atlas:
    """Node n has the children 2n + 1 and 2n + 2, and leaf l the points from `edges[l]` on."""

    latitude: int  # Positions among the fields.
    longitude: int
    points: Floats  # Kilometres from the centre of the earth, along three axes.
    rows: Ints  # The training row of each point.
    boxes: Floats  # Per node, its points' least three coordinates, then their greatest three.
    edges: Ints
    reach: float  # A place further than this from every point is far from the data.

    def nearest(
        self, values: Floats, count: int, barrier: Barrier | None = None
    ) -> tuple[Ints, Floats]:
        """Each row's nearest points and their chords, nearest first, padded with -1 and inf."""
        asking, found = (barrier.asking, barrier.found) if barrier else (_NO_GROUPS, _NO_GROUPS)
        places = on_globe(values, self.latitude, self.longitude)
        return _search(places, count, self.points, self.boxes, self.edges, asking, found)


def arc_km(chord: float) -> float:
    """The distance over the ground between points that are `chord` apart in a straight line."""
    return 2 * EARTH_RADIUS_KM * math.asin(min(chord / (2 * EARTH_RADIUS_KM), 1.0))


@kernel
def on_globe(values: Floats, latitude: int, longitude: int) -> Floats:
    places = np.empty((len(values), 3))
    for row in range(len(values)):
        north, east = math.radians(values[row, latitude]), math.radians(values[row, longitude])
        places[row, 0] = EARTH_RADIUS_KM * math.cos(north) * math.cos(east)
        places[row, 1] = EARTH_RADIUS_KM * math.cos(north) * math.sin(east)
        places[row, 2] = EARTH_RADIUS_KM * math.sin(north)
    return places


@kernel
def _squared_gap(boxes: Floats, node: int, x: float, y: float, z: float) -> float:
    dx: float = max(boxes[node, 0] - x, x - boxes[node, 3], 0.0)
    dy: float = max(boxes[node, 1] - y, y - boxes[node, 4], 0.0)
    dz: float = max(boxes[node, 2] - z, z - boxes[node, 5], 0.0)
    return dx * dx + dy * dy + dz * dz


@kernel
def _search(
    places: Floats,
    count: int,
    points: Floats,
    boxes: Floats,
    edges: Ints,
    asking: Ints,
    found: Ints,
) -> tuple[Ints, Floats]:
    nearest = np.empty((len(places), count), np.int64)
    chords = np.empty((len(places), count))
    stack, gaps = np.empty(DEEPEST, np.int64), np.empty(DEEPEST)
    first_leaf, barred = len(edges) - 2, len(asking) > 0
    for row in range(len(places)):
        x, y, z = places[row, 0], places[row, 1], places[row, 2]
        best, squares = nearest[row], chords[row]
        for slot in range(count):
            best[slot], squares[slot] = -1, np.inf
        stack[0], gaps[0], held, worst = 0, 0.0, 0, np.inf
        waiting = 0 if math.isnan(x) else 1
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
                if square >= worst or (barred and found[point] == asking[row]):
                    continue
                slot = min(held, count - 1)
                while slot > 0 and squares[slot - 1] > square:
                    best[slot], squares[slot] = best[slot - 1], squares[slot - 1]
                    slot -= 1
                best[slot], squares[slot] = point, square
                held, worst = held + 1, squares[count - 1]
        for slot in range(count):
            squares[slot] = math.sqrt(squares[slot])
    return nearest, chords
