"""Finds mistyped years and coordinates, and placeholders such as 1900-01-01 or 0.

One would set the default valuation date, or the extent of the map.
"""

import numpy as np

from valuer.base.arrays import Bools, Floats, Ints
from valuer.inference.parsers import KM_PER_DEGREE
from valuer.schemas.fields import KM_PER_UNIT
from valuer_training.data.dataset import non_missing
from valuer_training.data.events import Role
from valuer_training.data.spec import Spec
from valuer_training.intake.coordinates import MAX_DEGREES

DATE_OUTLIER_DAYS = 5 * 365  # So long beyond the other sales, and twice their span, is an error.
PLACE_OUTLIER_KM = 500.0  # Likewise for a coordinate, beyond twenty times the span of the rest.
RARE_SHARE = 0.02
PLACEHOLDER_DAYS = 50 * 365
TOWN_KM, MIN_TOWN_PLACES = 50.0, 3  # So many places so near each other are another town.
MAX_TOWN_KM = 2_500.0  # Further off, they more likely share a fault, such as swapped columns.


def stray_rows(values: Floats, role: Role, spec: Spec) -> list[int]:
    """The rows of a sale date or a coordinate that lie far from the others, however many."""
    distinct, counts = np.unique(non_missing(values), return_counts=True)
    if role == Role.SALE_DATE:
        is_stray = _stray_dates(distinct, counts)
    elif role in (*MAX_DEGREES, Role.X, Role.Y):
        km = KM_PER_DEGREE if role in MAX_DEGREES else KM_PER_UNIT[spec.xy_unit or "m"]
        is_stray = _stray_places(distinct * km)
    else:
        return []
    return np.flatnonzero(np.isin(values, distinct[is_stray])).tolist()


def _stray_dates(days: Floats, counts: Ints) -> Bools:
    first, last = np.quantile(days, [0.05, 0.95], method="nearest")
    is_far = _beyond(days, first, last) > max(2 * (last - first), DATE_OUTLIER_DAYS)
    # Among few distinct dates a stray is itself a quantile, so the rows' quartiles judge too.
    first, last = np.quantile(days, [0.25, 0.75], weights=counts, method="inverted_cdf")
    is_usual = _beyond(days, first, last) <= max(4 * (last - first), DATE_OUTLIER_DAYS)
    first, last = days[is_usual][[0, -1]]
    are_rare = counts[~is_usual].sum() <= max(RARE_SHARE * counts.sum(), 1)
    reach = max(2 * (last - first), DATE_OUTLIER_DAYS if are_rare else PLACEHOLDER_DAYS)
    return np.asarray(is_far | (_beyond(days, first, last) > reach))


def _stray_places(km: Floats) -> Bools:
    first, last = np.quantile(km, [0.05, 0.95], method="nearest")
    beyond = _beyond(km, first, last)
    neighbours = np.searchsorted(km, km + TOWN_KM) - np.searchsorted(km, km - TOWN_KM)
    lost_its_sign = _beyond(-km, first, last) < TOWN_KM
    is_town = (neighbours >= MIN_TOWN_PLACES) & (beyond < MAX_TOWN_KM) & ~lost_its_sign
    return np.asarray((beyond > max(20 * (last - first), PLACE_OUTLIER_KM)) & ~is_town)


def _beyond(values: Floats, first: float, last: float) -> Floats:
    return np.maximum(first - values, values - last)
