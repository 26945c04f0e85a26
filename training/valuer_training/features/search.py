"""Chooses the dimensions in which sales are compared, and makes a market of the sales."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from valuer.base.arrays import Floats, Ints
from valuer.model.features.encoding import IS_BLANK
from valuer.model.inputs import ModelInputs
from valuer.model.market.market import Market
from valuer.model.market.search import DATE_AXIS, FIRST_COLUMN, NO_AXIS, Embedding, SaleSearch
from valuer.model.market.spatial_index import coordinates_of
from valuer.model.market.streets import STREET_CODES
from valuer.model.transform import TargetTransform
from valuer.schemas.fields import NO_STRATA
from valuer_training.data.codes import explained_share
from valuer_training.data.dataset import Dataset, safe_std
from valuer_training.features.curves import Curves
from valuer_training.features.encoding import Column, columns_block
from valuer_training.features.spatial_index import build_spatial_index

MAX_SIMILARITY_COLUMNS = 6
MAX_MONOTONE_COLUMNS = 3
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
    points = embedding.points(data.inputs, zeros)
    records, index = np.c_[zeros, zeros], build_spatial_index(points)
    return Market(data.sales, embedding, points, TargetTransform(), records, None, index)


def similarity_columns(data: Dataset, curves: Curves, monotone: Collection[int] = ()) -> Ints:
    """The columns that move the price most, but not those of place. Those of `monotone` fields
    come besides, since they cannot judge likeness."""
    schema, sources = data.schema, curves.block.encoding.source
    of_place = [p for p in curves.codes if schema.fields[p].factor == schema.location_factor]
    apart = [*(schema.coordinates or curves.codes), *of_place]
    ranked = np.argsort(-curves.effect_std, kind="stable")
    ranked = ranked[((curves.effect_std > 0) & ~np.isin(sources, apart))[ranked]]
    is_size = np.isin(sources[ranked], list(monotone))
    return np.append(
        ranked[~is_size][:MAX_SIMILARITY_COLUMNS], ranked[is_size][:MAX_MONOTONE_COLUMNS]
    )


def likeness_effects(curves: Curves, similar: Ints, monotone: Collection[int] = ()) -> Floats:
    """How far each of the `similar` columns moves the price, or zero for a `monotone` field's.

    If more floor area brought other neighbours, their prices could lower the value.
    """
    is_free = ~np.isin(curves.block.encoding.source[similar], list(monotone))
    return np.asarray(curves.effect_std[similar] * is_free)


def with_search(
    market: Market, data: Dataset, curves: Curves, similar: Ints, monotone: Collection[int] = ()
) -> Market:
    """The market with a first search: by place, date, these columns, the strongest codes and the
    street, among sales of the same kind."""
    coordinates, inputs, effect_std = market.embedding.coordinates, data.inputs, curves.effect_std
    strata, by_street = data.schema.strata_position, data.schema.located_by_street
    # With no coordinates, codes that are near in number tend to be near in place.
    numbered = () if coordinates else curves.codes
    ordered = [c for c in curves.columns if c.source in numbered and c.operation != IS_BLANK]
    of_ordered = [effect_std.sum() / 2 or 1.0] * len(ordered)
    effects = np.r_[likeness_effects(curves, similar, monotone), of_ordered]
    shares = {
        position: explained_share(data.raw_features[:, position], curves.y)
        for position, field in enumerate(data.schema.fields)
        if (len(field.levels) > 2 or position in curves.codes) and position != strata
    }
    coded = sorted((p for p in shares if shares[p] > 0.01), key=lambda p: -shares[p])[:MAX_CODES]
    coded += [data.raw_features.shape[1] + code for code in range(len(STREET_CODES) * by_street)]
    code_weights = [START_CODE_WEIGHT] * len(coded)
    if strata != NO_STRATA:
        coded, code_weights = [*coded, strata], [*code_weights, 0.0]
    columns = [*(curves.columns[c] for c in similar), *ordered]
    encoding = columns_block([*columns, *(Column("", "", p, fill=-2.0) for p in coded)]).encoding
    first_code, lead_days = FIRST_COLUMN + len(columns), MAX_LAG_DAYS * bool(data.schema.date)
    embedding = Embedding(coordinates, encoding, first_code, lead_days, by_street)
    points = embedding.points(inputs, inputs.days)
    weights = np.r_[
        np.full(DATE_AXIS, spacing_km(points, SPACING_NEIGHBOURS) ** -2 if coordinates else 0),
        START_DAYS**-2 * (np.ptp(inputs.days) > 0),
        effects / (effects.sum() or 1) / safe_std(points[:, FIRST_COLUMN:first_code]) ** 2,
        code_weights,
    ]
    kind_axis = NO_AXIS if strata == NO_STRATA else len(weights) - 1
    unordered = SaleSearch(weights, np.arange(len(data)), SLACK, kind_axis)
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
    distances = KDTree(places, balanced_tree=False).query(
        places[:: len(places) // 500 + 1], k=[count + 1]
    )[0]
    apart = distances[(distances > 0) & np.isfinite(distances)]
    return float(np.median(apart)) if len(apart) else 0.1


def as_known_then(data: Dataset) -> ModelInputs:
    """The training rows, each seeing only sales from some weeks before it, as a new row does."""
    inputs = data.inputs
    if data.dates is None:
        return inputs
    lags = 1 + data.draws("lag") * MAX_LAG_DAYS // 1
    return inputs._replace(cutoffs=inputs.days - np.minimum(lags, np.ptp(inputs.days) // 4 + 1))
