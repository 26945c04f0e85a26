"""Builds the k-d tree over the training rows' places."""

import numpy as np
from scipy.spatial import KDTree

from valuer.base.arrays import Floats, Ints
from valuer.model.market.identity import combine
from valuer.model.market.market import Market
from valuer.model.market.search import DATE_AXIS
from valuer.model.market.spatial_index import SpatialIndex

MIN_FAR_KM = 1.0
SPACING_NEIGHBOURS, FAR_SPACINGS = 8, 3.0
BLOCKS_PER_RADIUS = 9  # About 35 km across in California, and 2 km in a county.


def build_spatial_index(points: Floats) -> SpatialIndex | None:
    """An index of those of a market's points that have a place, if any has."""
    places = points[:, :DATE_AXIS]
    rows = np.flatnonzero(places.any(axis=1))
    return SpatialIndex.of(places, rows, _far_km(places[rows])) if len(rows) else None


def map_cells(market: Market, points: Floats) -> Ints:
    """A number for each point's cell, in a grid that is sized to the market."""
    assert market.spatial_index
    places, points = points[:, :DATE_AXIS], market.points[market.spatial_index.rows, :DATE_AXIS]
    from_centre = np.linalg.norm(points - np.median(points, axis=0), axis=1)
    size = max(float(np.quantile(from_centre, 0.65)) / BLOCKS_PER_RADIUS, 1e-3)
    return np.floor(places / size).astype(np.int64) % (1 << 20) @ (1 << np.array([0, 20, 40]))  # type: ignore[no-any-return]


def _far_km(points: Floats) -> Floats:
    """Three times the spacing around each point; but no more than half as far again as all but the
    loneliest places are from their nearest neighbour."""
    _, first, of_point = np.unique(combine(*points.T), return_index=True, return_inverse=True)
    if len(distinct := points[first]) < 2:
        return np.full(len(points), MIN_FAR_KM)
    tree = KDTree(distinct, balanced_tree=False)
    nearest, spacing = tree.query(distinct, k=[2, SPACING_NEIGHBOURS + 1])[0].T
    most = 1.5 * float(np.quantile(nearest, 0.998, method="lower"))
    return np.asarray(np.maximum(np.minimum(FAR_SPACINGS * spacing, most), MIN_FAR_KM)[of_point])
