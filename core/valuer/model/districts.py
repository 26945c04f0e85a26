"""Compares a row's district, such as its postcode, with those of the sales around its place."""

from valuer.base.arrays import Floats, Ints
from valuer.model.market.market import Market
from valuer.model.market.spatial_index import unshared_levels


def misplaced(districts: Ints, raw_features: Floats, market: Market) -> Ints:
    """Pairs of a row and a field, where no nearby sale has the row's district. `districts` is as
    `Consistency` has it."""
    coordinates, index = market.embedding.coordinates, market.spatial_index
    assert coordinates
    assert index
    places, theirs = coordinates.to_cartesian(raw_features), market.sales.raw_features
    return unshared_levels(raw_features, places, districts, theirs, index.rows, *market.map_tree)


def levels_near(districts: Ints, raw_features: Floats, market: Market) -> dict[int, list[float]]:
    """By field, the districts of the sales that are near one row's place, nearest first."""
    assert market.embedding.coordinates
    place, levels = market.embedding.coordinates.to_cartesian(raw_features), {}
    for position, count in districts.tolist():
        [rows] = market.nearest_on_map(place, count).rows
        codes = market.sales.raw_features[rows[rows >= 0], position]
        levels[position] = list(dict.fromkeys(codes[codes >= 0].tolist()))
    return levels
