"""Finds the earlier sales that are nearest to a property in place, time and kind.

A sale is a point: three axes of place, its date, the columns that matter most to the price, and
the codes of some categories. The squared distance is a weighted sum over those dimensions, in
which two codes count 1 if they differ. A sale of another kind of property is never found.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from valuer.base.arrays import Bools, Floats, Indices, Ints, Singles
from valuer.base.jit import kernel
from valuer.base.records import FLOAT, FLOATS, INT, INTS, Record
from valuer.base.vectors import (
    Vector,
    bits,
    load,
    lowest_bit,
    repeated,
    shifted,
    store,
    where,
    widened,
)
from valuer.model.features.encoding import Encoding
from valuer.model.inputs import ModelInputs, months_of
from valuer.model.market.kd_tree import tree_order
from valuer.model.market.spatial_index import Coordinates
from valuer.model.market.streets import STREET_CODES

DATE_AXIS = 3  # The axes before it are of place.
FIRST_COLUMN = 4
NO_AXIS = -1
LEAF_POINTS, BRANCHES = 32, 16  # A leaf's points, or a node's children, are one vector.
_SORTED = 32  # Up to so many of the nearest are kept in order in a vector, with no branch.
MAX_WAITING_NODES = 8 * BRANCHES
_FAR = 1e30  # The squared distance to a sale of another kind.
_ONE = np.uint64(1)  # An unsigned index spares numba its check for a negative one.


class Neighbours(NamedTuple):
    """Each row's nearest sales, nearest first. Missing ones are row -1, at distance inf."""

    rows: Ints
    distances: Floats


@dataclass(frozen=True)
class Embedding:
    """Makes points of rows."""

    coordinates: Coordinates | None
    encoding: Encoding  # Gives the dimensions from FIRST_COLUMN on.
    first_code: int
    lead_days: float  # A valuation looks for neighbours as of at most so long after the last sale.
    reads_streets: bool = False  # The encoding reads the street's codes after the raw features.

    def points(self, inputs: ModelInputs, days: Floats) -> Floats:
        """A point for each row. Those without a place lie together at zero, far from all others."""
        raw_features = inputs.raw_features
        points = np.zeros((len(days), FIRST_COLUMN + len(self.encoding.source)))
        if self.coordinates:
            places = self.coordinates.to_cartesian(raw_features)
            np.copyto(points[:, :DATE_AXIS], places, where=places == places)
        points[:, DATE_AXIS] = days
        if self.reads_streets:
            unknown = np.full((len(days), len(STREET_CODES)), np.nan)
            streets = unknown if inputs.streets is None else inputs.streets
            raw_features = np.concatenate([raw_features, streets], axis=1)
        if len(self.encoding.source):
            points[:, FIRST_COLUMN:] = self.encoding.columns(raw_features)
        return points


class Tree(NamedTuple):
    """A k-d tree of points, less `centre` and over `scale`, in 32 bits. Each LEAF_POINTS of them
    are a leaf, and each BRANCHES leaves or nodes are a node. The nodes come first, from the root
    down, and then the leaves."""

    rows: Ints  # Each point's row in the table of sales.
    properties: Ints  # Each point's property number.
    first_code: int
    centre: Floats
    scale: Floats
    leaves: Singles  # By leaf, dimension and point.
    boxes: Singles  # By node and dimension: each child's least value, and each one's greatest.
    first_children: Ints


@dataclass(frozen=True, eq=False)
class SaleSearch:
    weights: Floats
    order: Ints  # The table's first rows, in the order of the tree. Appended sales follow them.
    # A node is passed over unless its squared distance is this many times less than that of the
    # farthest neighbour so far. At 1 the search is exact.
    slack: float
    kind_axis: int = NO_AXIS  # The code of the kind of property. A row with none may find any sale.

    def nearest(self, tree: Tree, queries: Floats, inputs: ModelInputs, count: int) -> Neighbours:
        """The sales up to each row's cutoff, of other properties than those it excludes."""
        cutoffs, excluded, weights = inputs.cutoffs, inputs.excluded, self.weights
        return Neighbours(
            *_search(queries, cutoffs, excluded, count, weights, self.slack, self.kind_axis, *tree)
        )

    def ordered(self, points: Floats, first_code: int, rows: Ints) -> Ints:
        """Some rows of `points` in the order of a k-d tree for this search's weights."""
        depth = (max(len(rows) - 1, 0) // LEAF_POINTS).bit_length()
        levels = (np.arange(0, len(rows), LEAF_POINTS << level) for level in range(depth, 0, -1))
        weights = np.where(np.arange(len(self.weights)) == self.kind_axis, _FAR, self.weights)
        return rows[tree_order(points[rows], weights, first_code, levels)] if depth else rows

    def tree(self, points: Floats, first_code: int, usable: Bools, properties: Ints) -> Tree:
        """The tree of the `usable` sales. `points` and `properties` have a row for each sale."""
        rows = self.order
        # Each month's appended sales start a new node. The search is approximate, so mixing later
        # sales in with earlier ones would change the neighbours that it finds for a past date.
        appended = len(rows) + np.flatnonzero(usable[len(rows) :])
        months = months_of(points[appended, DATE_AXIS])
        for month in np.unique(months):
            gap = np.full(-len(rows) % (LEAF_POINTS * BRANCHES), -1)
            rows = np.r_[rows, gap, self.ordered(points, first_code, appended[months == month])]
        by_axis = points[self.order].T.copy()
        scale, centre = np.ptp(by_axis, axis=1), np.median(by_axis, axis=1, overwrite_input=True)
        exact = [DATE_AXIS, *range(first_code, len(scale))]  # These are whole numbers.
        centre[exact], scale[exact], scale[scale == 0] = centre[exact].round(), 1.0, 1.0
        # A sale that is no longer usable leaves a gap, so that every other stays in its leaf.
        points = np.where(((rows >= 0) & usable[rows])[:, None], points[rows], np.nan)
        leaves = _grouped(((points - centre) / scale).astype(np.float32), LEAF_POINTS)
        lows = highs = leaves
        levels: list[Singles] = []
        while not levels or len(levels[0]) > 1:
            lows = _grouped(np.fmin.reduce(lows, axis=2), BRANCHES)
            highs = _grouped(np.fmax.reduce(highs, axis=2), BRANCHES)
            levels.insert(0, np.stack([lows, highs], axis=2))
        ends = np.cumsum([len(level) for level in levels])
        firsts = [end + BRANCHES * np.arange(len(n)) for end, n in zip(ends, levels, strict=True)]
        nodes = np.concatenate(levels), np.concatenate(firsts)
        return Tree(rows, properties[rows], first_code, centre, scale, leaves, *nodes)


SEARCH = Record(SaleSearch, weights=FLOATS, order=INTS, slack=FLOAT, kind_axis=INT)


def _grouped(rows: Singles, size: int) -> Singles:
    """Rows in groups of `size`, by group, column and row. The last group is padded with NaN."""
    padded = np.pad(rows, ((0, -len(rows) % size), (0, 0)), constant_values=np.nan)
    return np.ascontiguousarray(padded.reshape(-1, size, rows.shape[1]).swapaxes(1, 2))


@kernel
def _search(
    queries: Floats,
    cutoffs: Floats,
    excluded: Ints,
    count: int,
    weights: Floats,
    slack: float,
    kind_axis: int,
    rows: Ints,
    properties: Ints,
    first_code: int,
    centre: Floats,
    scale: Floats,
    leaves: Singles,
    boxes: Singles,
    first_children: Ints,
) -> tuple[Ints, Floats]:
    nearest = np.empty((len(queries), count), np.int64)
    distances = np.empty((len(queries), count))
    stack, stack_gaps = np.empty(MAX_WAITING_NODES, np.int64), np.empty(MAX_WAITING_NODES)
    query, squares = np.empty(len(centre), np.float32), np.empty(LEAF_POINTS, np.float32)
    scaled, caps = np.empty(len(centre), np.float32), np.empty(len(centre), np.float32)
    # The nearest points so far, in order, and their squared distances.
    room = max(count + 1, _SORTED)
    best, best_squares = np.empty(room, np.int32), np.empty(room, np.float32)
    axes, used = np.empty(len(centre), np.uint32), 0
    for axis in range(len(centre)):
        scaled[axis] = weights[axis] * scale[axis] * scale[axis]
        caps[axis] = np.inf if axis < first_code else 1.0
        axes[used] = axis
        used += scaled[axis] > 0 or axis == kind_axis
    axes = axes[:used]
    for row in range(len(queries)):
        for axis in range(len(centre)):
            query[axis] = (queries[row, axis] - centre[axis]) / scale[axis]
        for slot in range(room):
            best[slot], best_squares[slot] = -1, np.inf
        held, points = repeated(np.float32(np.inf), _SORTED), repeated(np.int32(-1), _SORTED)
        cutoff, worst = np.float32(cutoffs[row] - centre[DATE_AXIS]), np.float32(np.inf)
        if kind_axis != NO_AXIS:
            scaled[kind_axis], worst = _FAR * (queries[row, kind_axis] >= 0), np.float32(_FAR / 2)
        stack[0], stack_gaps[0], waiting = 0, 0.0, _ONE
        while waiting:
            waiting -= _ONE
            node = stack[waiting]
            if stack_gaps[waiting] >= worst:
                continue
            if node < len(boxes):  # Stack the children that may be near enough, the nearest on top.
                sums = _squares_to_boxes(boxes, node, query, axes, scaled, caps)
                store(squares, (0,), sums)
                in_time = load(boxes, (node, DATE_AXIS, 0, 0), BRANCHES) <= cutoff
                open_slots, bottom = bits(in_time & (widened(sums) * slack < worst)), waiting
                while open_slots:
                    slot, open_slots = lowest_bit(open_slots), open_slots & (open_slots - 1)
                    least, place = slack * squares[slot], waiting
                    while place > bottom and stack_gaps[place - _ONE] < least:
                        stack[place] = stack[place - _ONE]
                        stack_gaps[place] = stack_gaps[place - _ONE]
                        place -= _ONE
                    stack[place], stack_gaps[place] = first_children[node] + slot, least
                    waiting += _ONE
                continue
            leaf = node - len(boxes)
            totals = _squares_to_points(leaves, leaf, query, axes, scaled, caps)
            store(squares, (0,), totals)
            earlier = load(leaves, (leaf, DATE_AXIS, 0), LEAF_POINTS) <= cutoff
            open_slots = bits(earlier & (totals < worst))
            while open_slots:
                slot, open_slots = lowest_bit(open_slots), open_slots & (open_slots - 1)
                square, point = squares[slot], leaf * LEAF_POINTS + slot
                if properties[point] == excluded[row, 0] or properties[point] == excluded[row, 1]:
                    continue
                if count <= _SORTED:
                    stays, before = held <= square, shifted(-np.inf, held)
                    is_next = before <= square
                    points = where(stays, points, where(is_next, point, shifted(0, points)))
                    held = where(stays, held, where(is_next, square, before))
                    continue
                place = np.uint64(count)
                while place and best_squares[place - _ONE] > square:
                    best[place], best_squares[place] = (
                        best[place - _ONE],
                        best_squares[place - _ONE],
                    )
                    place -= _ONE
                best[place], best_squares[place] = point, square
            if count <= _SORTED:
                store(best, (0,), points)
                store(best_squares, (0,), held)
            worst = min(worst, best_squares[count - 1])
        for slot in range(count):
            point = best[slot]
            nearest[row, slot] = rows[point] if point >= 0 else -1
            distances[row, slot] = math.sqrt(np.float64(best_squares[slot]))
    return nearest, distances


@kernel
def _squares_to_boxes(
    boxes: Singles, node: int, query: Singles, axes: Indices, weights: Singles, caps: Singles
) -> Vector:
    """The squared distance from the query to each of a node's children."""
    sums = zeros = repeated(np.float32(0), BRANCHES)
    for axis in axes:
        below = load(boxes, (node, axis, 0, 0), BRANCHES) - query[axis]
        above = repeated(query[axis], BRANCHES) - load(boxes, (node, axis, 1, 0), BRANCHES)
        gaps = where(below > above, below, above)
        gaps = where(gaps > zeros, gaps * gaps, zeros)
        sums = sums + where(gaps > caps[axis], caps[axis], gaps) * weights[axis]
    return sums


@kernel
def _squares_to_points(
    leaves: Singles, leaf: int, query: Singles, axes: Indices, weights: Singles, caps: Singles
) -> Vector:
    """The squared distance from the query to each of a leaf's points."""
    sums = repeated(np.float32(0), LEAF_POINTS)
    for axis in axes:
        gaps = load(leaves, (leaf, axis, 0), LEAF_POINTS) - query[axis]
        gaps = gaps * gaps
        sums = sums + where(gaps > caps[axis], caps[axis], gaps) * weights[axis]
    return sums
