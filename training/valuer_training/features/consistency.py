"""Finds what always holds between fields: a part within its whole, a postcode within its area."""

from itertools import permutations

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from valuer.base.arrays import Floats, Ints
from valuer.model.consistency import Consistency
from valuer.model.market.spatial_index import coordinates_of
from valuer_training.data.dataset import Dataset
from valuer_training.features.spatial_index import MIN_FAR_KM

MIN_CONSISTENCY_ROWS = 100
MAX_ORDERED_FIELDS = 40
MAX_BROKEN_SHARE = 0.001  # Of training rows, for an ordering still to count as always holding.
MIN_CHANCE_SHARE = 0.02  # It must fail this often between different rows, or it says nothing.
MIN_AREA_ROWS = 20
AREA_MARGIN = 2.0  # Times the distance from a level's centre that holds nearly all of its rows.
NEAR_SALES = np.array([10, 20, 40, 80])  # The least that warns seldom enough is taken.
MAX_WARNED_SHARE = 0.005  # Of training rows, each set against the other properties' sales.
CHECKED_ROWS = 5_000


def fit_consistency(data: Dataset, *, private: bool) -> Consistency | None:
    """What always holds in these rows, or None if they are few or nothing does."""
    if len(data) < MIN_CONSISTENCY_ROWS:
        return None
    schema, orderings = data.schema, _orderings(data.sample(10_000, 0))
    districts, fields, areas = [], [], [np.zeros((0, 4))]
    if coordinates := coordinates_of(schema):
        places = coordinates.to_cartesian(data.raw_features)
        for position, field in enumerate(schema.fields):
            if field.factor != schema.location_factor:
                continue
            codes = data.raw_features[:, position]
            if not private and (count := _near_sales(codes, places, data.sales.properties)):
                districts.append((position, count))
            elif field.levels:
                fields.append(position)
                areas.append(_areas(codes, places, len(field.levels)))
    if not (districts or fields or len(orderings)):
        return None
    starts = np.cumsum([len(part) for part in areas])[:-1]
    pairs = np.array(districts, np.int64).reshape(-1, 2)
    return Consistency(orderings, pairs, np.array(fields, np.int64), starts, np.vstack(areas))


def _orderings(data: Dataset) -> Ints:
    """Pairs of related number fields, of which the first is all but never the greater."""
    apart = data.schema.coordinates or ()
    numbers = [p for p, f in enumerate(data.schema.fields) if f.kind == "number" and p not in apart]
    values = data.raw_features[:, numbers[:MAX_ORDERED_FIELDS]]
    others, pairs = np.random.default_rng(0).permutation(values), []
    for part, whole in permutations(range(values.shape[1]), 2):
        known = np.isfinite(values[:, part] + values[:, whole]).sum()
        broken = (values[:, part] > values[:, whole]).sum()
        by_chance = (values[:, part] > others[:, whole]).sum()
        if broken <= MAX_BROKEN_SHARE * known and by_chance >= max(MIN_CHANCE_SHARE * known, 10):
            pairs.append((numbers[part], numbers[whole]))
    return np.array(pairs, np.int64).reshape(-1, 2)


def _near_sales(codes: Floats, places: Floats, properties: Ints) -> int:
    """Among how many nearest sales a row all but always finds its own level, or else 0."""
    located = np.isfinite(places).all(axis=1)
    codes, places, properties = codes[located], places[located], properties[located]
    rows = np.flatnonzero(codes >= 0)
    if len(rows) < MIN_CONSISTENCY_ROWS:
        return 0
    rows = rows[:: -(-len(rows) // CHECKED_ROWS)]
    near = KDTree(places).query(places[rows], k=NEAR_SALES[-1])[1]
    shares = (codes[near] == codes[rows, None]) & (properties[near] != properties[rows, None])
    warned = 1 - np.maximum.accumulate(shares, axis=1)[:, NEAR_SALES - 1].mean(axis=0)
    return int(next(iter(NEAR_SALES[warned <= MAX_WARNED_SHARE]), 0))


def _areas(codes: Floats, places: Floats, levels: int) -> Floats:
    """Each level's centre and radius. A level of few rows may lie anywhere."""
    located = pd.DataFrame(places).assign(level=codes).dropna()
    centres = located.groupby("level").transform("median")
    distances = ((located[[0, 1, 2]] - centres) ** 2).sum(axis=1).pow(0.5).groupby(located["level"])
    radii = (AREA_MARGIN * distances.quantile(0.98) + MIN_FAR_KM).where(
        distances.size() >= MIN_AREA_ROWS
    )
    areas = located.groupby("level").median().assign(radius=radii).reindex(np.arange(levels) * 1.0)
    return np.ascontiguousarray(areas.fillna({"radius": np.inf}).fillna(0.0), np.float64)
