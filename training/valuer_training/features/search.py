"""Chooses the dimensions in which sales are compared, and builds the search over them."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from valuer.base.arrays import Floats, Ints
from valuer.model.features.encoding import Encoding
from valuer.model.inputs import ModelInputs
from valuer.model.market.search import DATE_AXIS, FIRST_COLUMN, LEAF_POINTS, SaleSearch, embed
from valuer.schemas.fields import Schema
from valuer_training.data.codes import explained_share
from valuer_training.data.dataset import Dataset, safe_std
from valuer_training.features.encoding import Column, features_of
from valuer_training.features.kd_tree import tree_order
from valuer_training.features.spatial_index import coordinates_of

MAX_SIMILARITY_COLUMNS = 8
MAX_CODES = 4
SLACK = 4.0  # The search then finds 19 of the 20 nearest in half the time, and errs no more.
SPACING_NEIGHBOURS = 64
# The first guess at the search's weights. Kriging then finds better ones.
START_DAYS, START_CODE_WEIGHT = 730.0, 0.5
MAX_LAG_DAYS = 90  # A valuation is made up to so long after the newest sale that it can see.


def similarity_columns(
    schema: Schema, encoding: Encoding, effect_std: Floats, unused: Collection[int]
) -> Ints:
    """The columns that move the price most, other than those of place and of `unused` fields."""
    ranked = np.argsort(-effect_std, kind="stable")
    usable = (effect_std > 0) & ~np.isin(encoding.source, [*unused, *(schema.coordinates or ())])
    return ranked[usable[ranked]][:MAX_SIMILARITY_COLUMNS]


def start_search(
    data: Dataset, columns: Sequence[Column], effect_std: Floats, y: Floats, codes: Collection[int]
) -> SaleSearch:
    """A search over place, date, these columns and the categories that explain most of `y`."""
    shares = {
        position: explained_share(data.raw_features[:, position], y)
        for position, field in enumerate(data.schema.fields)
        if len(field.levels) > 2 or position in codes
    }
    coded = sorted((p for p in shares if shares[p] > 0.01), key=lambda p: -shares[p])[:MAX_CODES]
    encoding = features_of([*columns, *(Column("", "", p, fill=-2.0) for p in coded)]).encoding
    coordinates, inputs = coordinates_of(data.schema), data.inputs
    points = embed(inputs.raw_features, inputs.days, coordinates, encoding)
    first_code = FIRST_COLUMN + len(columns)
    weights = np.r_[
        np.full(DATE_AXIS, spacing_km(points, SPACING_NEIGHBOURS) ** -2 if coordinates else 0),
        START_DAYS**-2 * (np.ptp(inputs.days) > 0),
        effect_std / effect_std.sum() / safe_std(points[:, FIRST_COLUMN:first_code]) ** 2,
        np.full(len(coded), START_CODE_WEIGHT),
    ]
    last_day = float(inputs.days.max()) + MAX_LAG_DAYS * bool(data.schema.date)
    unsorted = SaleSearch(
        coordinates, encoding, first_code, last_day, weights, points, np.arange(len(data)),
        data.properties, SLACK,
    )  # fmt: skip
    return with_weights(unsorted, weights)


def with_weights(search: SaleSearch, weights: Floats) -> SaleSearch:
    """The search with its points ordered anew for these weights."""
    count = len(search.points)
    depth = ((count - 1) // LEAF_POINTS).bit_length()
    levels = (np.arange(0, count, LEAF_POINTS << level) for level in range(depth, 0, -1))
    order = tree_order(search.points, weights, search.first_code, levels)
    return replace(
        search, weights=weights, points=search.points[order], rows=search.rows[order],
        properties=search.properties[order],
    )  # fmt: skip


def spacing_km(points: Floats, neighbours: int) -> float:
    """How far a usual sale is from so many others, or from a quarter of all if that is fewer."""
    places, count = points[:, :DATE_AXIS], max(min(neighbours, len(points) // 4), 1)
    distances = KDTree(places).query(places[:: len(places) // 500 + 1], k=[count + 1])[0]
    apart = distances[(distances > 0) & np.isfinite(distances)]
    return float(np.median(apart)) if len(apart) else 0.1


def as_known_then(data: Dataset, seed: int) -> ModelInputs:
    """The training rows, each seeing only sales from some weeks before it, as a new row does."""
    inputs = data.inputs
    if data.dates is None:
        return inputs
    lags = np.random.default_rng(seed).integers(1, MAX_LAG_DAYS + 1, len(data))
    return inputs._replace(cutoffs=inputs.days - np.minimum(lags, np.ptp(inputs.days) // 4 + 1))
