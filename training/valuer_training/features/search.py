"""Chooses the dimensions in which sales are compared, and makes a market of the sales."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from valuer.base.arrays import Floats, Ints
from valuer.model.features.encoding import IS_BLANK
from valuer.model.inputs import ModelInputs
from valuer.model.market.market import Market
from valuer.model.market.search import DATE_AXIS, FIRST_COLUMN, Embedding, SaleSearch
from valuer.model.market.spatial_index import coordinates_of
from valuer.model.transform import TargetTransform
from valuer_training.data.codes import explained_share
from valuer_training.data.dataset import Dataset, safe_std
from valuer_training.features.curves import Curves
from valuer_training.features.encoding import Column, columns_block
from valuer_training.features.spatial_index import build_spatial_index

MAX_SIMILARITY_COLUMNS = 8
MAX_CODES = 4
SLACK = 4.0  # The search then finds 19 of the 20 nearest in half the time, and errs no more.
SPACING_NEIGHBOURS = 64
# The first guess at the search's weights. Kriging then finds better ones.
START_DAYS, START_CODE_WEIGHT = 730.0, 0.5
MAX_LAG_DAYS = 90  # A valuation is made up to so long after the newest sale that it can see.


def plain_market(data: Dataset) -> Market:
    """A market that knows only each sale's place, for a model whose features draw on no sale."""
    embedding = Embedding(coordinates_of(data.schema), columns_block([]).encoding, FIRST_COLUMN, 0)
    zeros = np.zeros(len(data))
    points = embedding.points(data.raw_features, zeros)
    records, index = np.c_[zeros, zeros], build_spatial_index(points)
    return Market(data.sales, embedding, points, TargetTransform(), records, None, index)


def similarity_columns(data: Dataset, curves: Curves, unused: Collection[int] = ()) -> Ints:
    """The columns that move the price most, but not those of place, codes or `unused` fields."""
    apart = [*unused, *curves.codes, *(data.schema.coordinates or ())]
    ranked = np.argsort(-curves.effect_std, kind="stable")
    usable = (curves.effect_std > 0) & ~np.isin(curves.block.encoding.source, apart)
    return ranked[usable[ranked]][:MAX_SIMILARITY_COLUMNS]


def with_search(market: Market, data: Dataset, curves: Curves, similar: Ints) -> Market:
    """The market with a first search: by place, date, these columns and the strongest codes."""
    coordinates, inputs, effect_std = market.embedding.coordinates, data.inputs, curves.effect_std
    # With no coordinates, codes that are near in number tend to be near in place.
    numbered = () if coordinates else curves.codes
    ordered = [c for c in curves.columns if c.source in numbered and c.operation != IS_BLANK]
    effects = np.r_[effect_std[similar], [effect_std.sum() / 2 or 1.0] * len(ordered)]
    shares = {
        position: explained_share(data.raw_features[:, position], curves.y)
        for position, field in enumerate(data.schema.fields)
        if len(field.levels) > 2 or position in curves.codes
    }
    coded = sorted((p for p in shares if shares[p] > 0.01), key=lambda p: -shares[p])[:MAX_CODES]
    columns = [*(curves.columns[column] for column in similar), *ordered]
    encoding = columns_block([*columns, *(Column("", "", p, fill=-2.0) for p in coded)]).encoding
    first_code, lead_days = FIRST_COLUMN + len(columns), MAX_LAG_DAYS * bool(data.schema.date)
    embedding = Embedding(coordinates, encoding, first_code, lead_days)
    points = embedding.points(inputs.raw_features, inputs.days)
    weights = np.r_[
        np.full(DATE_AXIS, spacing_km(points, SPACING_NEIGHBOURS) ** -2 if coordinates else 0),
        START_DAYS**-2 * (np.ptp(inputs.days) > 0),
        effects / effects.sum() / safe_std(points[:, FIRST_COLUMN:first_code]) ** 2,
        np.full(len(coded), START_CODE_WEIGHT),
    ]
    unordered = SaleSearch(weights, np.arange(len(data)), SLACK)
    market = replace(market, embedding=embedding, points=points, search=unordered)
    return replace(market, search=weighted_search(market, weights))


def weighted_search(market: Market, weights: Floats) -> SaleSearch:
    """The market's search with other weights, and with its points ordered anew for them."""
    assert market.search
    search = replace(market.search, weights=weights)
    order = search.ordered(market.points, market.embedding.first_code, search.order)
    return replace(search, order=order)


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
