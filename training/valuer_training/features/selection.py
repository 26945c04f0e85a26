"""Fits how the comparables that an answer shows are chosen."""

from collections.abc import Collection

import numpy as np

from valuer.base.arrays import Floats
from valuer.model.market.market import Market
from valuer.model.market.search import DATE_AXIS, FIRST_COLUMN
from valuer.model.market.selection import NO_SIZE, Selection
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

MAX_WEIGHING_ROWS = 8_000


def fit_selection(
    data: Dataset, market: Market, sizes: Collection[str]
) -> tuple[Selection, Market]:
    """The selection, and the market with a search, if the model's features needed none.

    The strongest of the fields in `sizes` stands for floor area.
    """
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
    third = market.exact_nearest(as_known_then(recent), weights, 3).distances[:, -1]
    weak_distance = float(np.quantile(third, 1 - WEAK_SHARE, method="higher"))
    schema = data.schema
    positions = [schema.positions[name] for name in sizes]
    size = max(positions, key=lambda position: schema.fields[position].importance, default=NO_SIZE)
    return Selection(weights, weak_distance, size), market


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
