"""Keeps the training rows to show as comparables, and indexes their properties."""

import numpy as np

from valuer.base.arrays import Floats
from valuer.inference.parsers import KM_PER_DEGREE
from valuer.model.features.hedonic import ESTIMATE
from valuer.model.features.pipeline import FeaturePipeline
from valuer.model.market.properties import PropertyIndex, identifier_hash
from valuer.model.market.sales import Sales, Selection
from valuer.model.market.search import DATE_AXIS, FIRST_COLUMN, SaleSearch
from valuer.schemas.fields import KM_PER_UNIT
from valuer.tables.cells import is_blank
from valuer.tables.table import name_key
from valuer_training.data.dataset import Dataset, safe_std
from valuer_training.features.market import Curves, fit_curves, fit_search
from valuer_training.features.search import as_known_then, spacing_km
from valuer_training.intake.kinds import is_row_number

# A comparable that is shown is one unit from the subject if it is as far away as the fortieth
# nearest sale of the last half year, or this old, or if its fields differ by this share of the
# hedonic estimate's usual error. Chosen on origins before those of the benchmark.
RECENT_DAYS, RECENT_NEIGHBOURS = 183, 40
SHOWN_DAYS = 150.0
SHOWN_DIFFERENCE = 0.55
WEAK_SHARE = 0.03  # Of recent training rows, so many would have drawn `weak_comparables`.
SAME_PLACE_KM = 0.1

MAX_WEIGHING_ROWS = 8_000


def make_sales(data: Dataset, features: FeaturePipeline) -> Sales:
    fitted = data.sample(MAX_WEIGHING_ROWS, 0) if features.search else data
    y = fitted.target
    if len(data.schema.target.labels) > 2:
        y = (y == np.bincount(data.classes).argmax()) * 1.0
    curves = fit_curves(
        fitted, np.log(y) if y.min() > 0 else y, 1.0 if y.min() > 0 else y.std(), {}
    )
    search = features.search or fit_search(data, curves)[0]
    weights = _shown_weights(search, curves)
    recent = data.take(np.argsort(data.inputs.days, kind="stable")[-2_000:]).sample(300, 0)
    third = search.nearest(as_known_then(recent, 0), 3, weights).distances[:, -1]
    weak = float(np.quantile(third, 1 - WEAK_SHARE, method="higher"))
    selection = Selection(None if features.search else search, weights, weak, data.properties)
    return Sales(data.raw_features, data.target, data.ids, data.shown, selection, None)


def _shown_weights(search: SaleSearch, curves: Curves) -> Floats:
    points, encoding = search.points, curves.features.encoding
    weights, days = np.zeros(len(search.weights)), points[:, DATE_AXIS]
    if search.coordinates:
        recent = points[days >= min(days.max() - RECENT_DAYS, np.sort(days)[-200:][0])]
        weights[:DATE_AXIS] = spacing_km(recent, RECENT_NEIGHBOURS) ** -2
    weights[DATE_AXIS] = SHOWN_DAYS**-2
    usual_error = float(np.std(curves.y - curves.fit.estimates[:, ESTIMATE])) or 1e-9
    for axis in range(FIRST_COLUMN, search.first_code):
        same = encoding.source == search.encoding.source[axis - FIRST_COLUMN]
        slope = curves.effect_std[same].max(initial=0) / float(safe_std(points[:, axis]))
        weights[axis] = (slope / (SHOWN_DIFFERENCE * usual_error)) ** 2
    weights[search.first_code :] = 0.5 if search.coordinates else 1.5
    return weights


def make_property_index(data: Dataset) -> PropertyIndex | None:
    schema, days = data.schema, data.inputs.days
    named = np.flatnonzero([not is_blank(text) for text in data.ids])
    if not schema.id or not len(named):
        return None
    named = named[
        np.argsort(-days[named], kind="stable")
    ]  # A property's latest sale is its record.
    hashes, first = np.unique([identifier_hash(data.ids[row]) for row in named], return_index=True)
    checked, tolerance = list[int](), 0.0
    if name_key(schema.id) == "id" or is_row_number(data.ids):
        undated = [p for p in range(len(schema.fields)) if p != schema.date_position]
        checked = list(schema.coordinates or undated)
        if schema.coordinates:
            tolerance = SAME_PLACE_KM / (KM_PER_UNIT[schema.xy_unit] or KM_PER_DEGREE)
    rows, positions = named[first], np.array(checked, np.int64)
    expected = data.raw_features[rows][:, positions]
    return PropertyIndex(hashes, data.properties[rows], positions, expected, tolerance)
