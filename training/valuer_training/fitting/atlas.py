"""Builds the k-d tree over the training rows' places."""

import math

import numpy as np
from scipy.spatial import KDTree

from valuer.arrays import Floats, Ints
from valuer.model.atlas import Atlas, on_globe
from valuer_training.dataset import Dataset

LEAF_POINTS = 16
LEAST_REACH_KM = 1.0
DISTRICTS_PER_RADIUS = 12  # About 25 km across in California, and 1.5 km in a county.


def build_atlas(data: Dataset) -> Atlas | None:
    if not data.schema.place:
        return None
    places = on_globe(data.quantities, *data.schema.place)
    rows = np.flatnonzero(~np.isnan(places[:, 0]))
    if not len(rows):
        return None
    nodes = [rows]
    for node in range(2 ** max(math.ceil(math.log2(len(rows) / LEAF_POINTS)), 0) - 1):
        members = nodes[node]
        along = places[members, np.ptp(places[members], axis=0).argmax()]
        nodes += np.array_split(members[np.argsort(along, kind="stable")], 2)
    leaves = nodes[len(nodes) // 2 :]
    rows = np.concatenate(leaves)
    boxes = np.array(
        [[*places[members].min(axis=0), *places[members].max(axis=0)] for members in nodes]
    )
    edges = np.cumsum([0, *map(len, leaves)])
    return Atlas(*data.schema.place, places[rows], rows, boxes, edges, _reach(places[rows]))


def districts(atlas: Atlas, data: Dataset) -> Ints:
    """A number for each row's cell, in a grid that is sized to the market."""
    places = np.nan_to_num(on_globe(data.quantities, atlas.latitude, atlas.longitude))
    from_centre = np.linalg.norm(atlas.points - np.median(atlas.points, axis=0), axis=1)
    size = max(float(np.quantile(from_centre, 0.65)) / DISTRICTS_PER_RADIUS, 1e-3)
    return np.unique(np.floor(places / size), axis=0, return_inverse=True)[1].ravel()


def _reach(points: Floats) -> float:
    """Half as far again as all but the loneliest places are from their nearest neighbour."""
    distinct = np.unique(points, axis=0)
    if len(distinct) < 2:
        return LEAST_REACH_KM
    gaps = KDTree(distinct).query(distinct, k=[2])[0]
    return max(1.5 * float(np.quantile(gaps, 0.998, method="lower")), LEAST_REACH_KM)
