"""Fits how the comparables that an answer shows are chosen, and indexes the properties."""

import numpy as np

from valuer.base.arrays import Floats
from valuer.inference.parsers import KM_PER_DEGREE
from valuer.model.market.identity import IDENTIFIER, is_row_number
from valuer.model.market.market import Market
from valuer.model.market.properties import PropertyIndex
from valuer.model.market.search import DATE_AXIS, FIRST_COLUMN
from valuer.model.market.selection import Selection
from valuer.schemas.fields import KM_PER_UNIT
from valuer.tables.table import name_key
from valuer_training.data.dataset import Dataset, safe_std
from valuer_training.features.curves import Curves, fit_curves
from valuer_training.features.search import (
    as_known_then,
    similarity_columns,
    spacing_km,
    with_search,
)

# A comparable that is shown is one unit from the subject if it is as far away as the fortieth
# nearest sale of the last half year, or this old, or if its fields differ by this share of the
# hedonic estimate's usual error. Chosen on origins before those of the benchmark.
RECENT_DAYS, RECENT_NEIGHBOURS = 183, 40
SHOWN_DAYS = 150.0
SHOWN_DIFFERENCE = 0.55
WEAK_SHARE = 0.03  # Of recent training rows, so many would have drawn `weak_comparables`.
SAME_PLACE_KM = 0.1

MAX_WEIGHING_ROWS = 8_000


def fit_selection(data: Dataset, market: Market) -> tuple[Selection, Market]:
    """The selection, and the market with a search, if the model's features needed none."""
    fitted = data.sample(MAX_WEIGHING_ROWS, 0) if market.search else data
    y = fitted.target
    if data.schema.target.is_class and not data.schema.target.positive:
        y = (y == np.bincount(data.classes).argmax()) * 1.0
    y, unit = (np.log(y), 1.0) if y.min() > 0 else (y, float(y.std()))
    curves = fit_curves(fitted, y, unit, {})
    if not market.search:
        market = with_search(market, data, curves, similarity_columns(data, curves))
    weights = _shown_weights(market, curves)
    recent = data.take(np.argsort(data.inputs.days, kind="stable")[-2_000:]).sample(300, 0)
    third = market.exact_nearest(as_known_then(recent, 0), weights, 3).distances[:, -1]
    return Selection(weights, float(np.quantile(third, 1 - WEAK_SHARE, method="higher"))), market


def _shown_weights(market: Market, curves: Curves) -> Floats:
    assert market.search
    points, embedding = market.points[market.search.order], market.embedding
    weights, days = np.zeros(points.shape[1]), points[:, DATE_AXIS]
    if embedding.coordinates:
        recent = points[days >= min(days.max() - RECENT_DAYS, np.sort(days)[-200:][0])]
        weights[:DATE_AXIS] = spacing_km(recent, RECENT_NEIGHBOURS) ** -2
    weights[DATE_AXIS] = SHOWN_DAYS**-2
    usual_error = float(np.std(curves.y - curves.estimates[:, 0])) or 1e-9
    for axis in range(FIRST_COLUMN, embedding.first_code):
        same = curves.block.encoding.source == embedding.encoding.source[axis - FIRST_COLUMN]
        slope = curves.effect_std[same].max(initial=0) / float(safe_std(points[:, axis]))
        weights[axis] = (slope / (SHOWN_DIFFERENCE * usual_error)) ** 2
    weights[embedding.first_code :] = 0.5 if embedding.coordinates else 1.5
    return weights


def make_property_index(data: Dataset) -> PropertyIndex | None:
    """An index of the identifiers, if there are any. Those that may be row numbers are checked."""
    schema, sales = data.schema, data.sales
    numbers_rows = is_row_number(sales.ids)
    if not schema.id or not (numbers_rows or sales.keys[:, IDENTIFIER].any()):
        return None
    checked, tolerance = list[int](), 0.0
    if name_key(schema.id) == "id" or numbers_rows:
        undated = [p for p in range(len(schema.fields)) if p != schema.date_position]
        checked = list(schema.coordinates or undated)
        if schema.coordinates:
            tolerance = SAME_PLACE_KM / (KM_PER_UNIT[schema.xy_unit] or KM_PER_DEGREE)
    return PropertyIndex.of(sales, data.inputs.days, np.array(checked, np.int64), tolerance)
