"""Builds the k-d tree over the training rows' places."""

import math

import numpy as np
from scipy.spatial import KDTree

from valuer.base.arrays import Floats, Ints
from valuer.model.market.spatial_index import Coordinates, SpatialIndex
from valuer.schemas.fields import KM_PER_UNIT, Schema
from valuer_training.data.dataset import Dataset
from valuer_training.features.kd_tree import tree_order

LEAF_POINTS = 16
MIN_FAR_KM = 1.0
SPACING_NEIGHBOURS, FAR_SPACINGS = 8, 3.0
BLOCKS_PER_RADIUS = 9  # About 35 km across in California, and 2 km in a county.


def coordinates_of(schema: Schema) -> Coordinates | None:
    return (
        Coordinates(*schema.coordinates, KM_PER_UNIT[schema.xy_unit])
        if schema.coordinates
        else None
    )


def build_spatial_index(data: Dataset) -> SpatialIndex | None:
    if not (coordinates := coordinates_of(data.schema)):
        return None
    places = coordinates.to_cartesian(data.raw_features)
    if not len(rows := np.flatnonzero(~np.isnan(places[:, 0]))):
        return None
    depth = max(math.ceil(math.log2(len(rows) / LEAF_POINTS)), 0)
    levels = [(np.arange(1 << level) * len(rows)) >> level for level in range(depth + 1)]
    rows = rows[tree_order(places[rows], np.ones(3), 3, levels[:-1])]
    points = places[rows]
    boxes = [np.c_[np.minimum.reduceat(points, s), np.maximum.reduceat(points, s)] for s in levels]
    edges = np.r_[levels[-1], len(rows)]
    return SpatialIndex(coordinates, points, rows, np.vstack(boxes), edges, _far_km(points))


def spatial_blocks(spatial_index: SpatialIndex, raw_features: Floats) -> Ints:
    """A number for each row's cell, in a grid that is sized to the market."""
    places = np.nan_to_num(spatial_index.coordinates.to_cartesian(raw_features))
    points = spatial_index.points
    from_centre = np.linalg.norm(points - np.median(points, axis=0), axis=1)
    size = max(float(np.quantile(from_centre, 0.65)) / BLOCKS_PER_RADIUS, 1e-3)
    return np.floor(places / size).astype(np.int64) % (1 << 20) @ (1 << np.array([0, 20, 40]))  # type: ignore[no-any-return]


def _far_km(points: Floats) -> Floats:
    """Three times the spacing around each point; but no more than half as far again as all but the
    loneliest places are from their nearest neighbour."""
    distinct, of_point = np.unique(points, axis=0, return_inverse=True)
    if len(distinct) < 2:
        return np.full(len(points), MIN_FAR_KM)
    nearest, spacing = KDTree(distinct).query(distinct, k=[2, SPACING_NEIGHBOURS + 1])[0].T
    most = 1.5 * float(np.quantile(nearest, 0.998, method="lower"))
    return np.asarray(
        np.maximum(np.minimum(FAR_SPACINGS * spacing, most), MIN_FAR_KM)[of_point.ravel()]
    )
