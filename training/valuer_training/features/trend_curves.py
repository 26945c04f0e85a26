"""Fits the trend of the whole market and of each kind of property, for a fit or a refresh."""

import numpy as np

from valuer.base.arrays import Floats
from valuer.model.transform import TargetTransform
from valuer_training.data.dataset import Dataset
from valuer_training.features.encoding import LEVEL_PRIOR, MAX_LEVELS
from valuer_training.features.group_trends import fit_group_trends
from valuer_training.features.trend import Trend, fit_trend


def fit_trend_curves(
    data: Dataset, days: Floats, residuals: Floats, rough_trend: Floats, end: float, unit: float
) -> Trend:
    """The trend up to the day `end`, whose levels have a row for the market and one for each kind.

    `residuals` are the targets less their hedonic estimates, and `unit` is as `log_unit` gives it.
    """
    schema = data.schema
    residuals = residuals - _level_effects(data, residuals - rough_trend)
    knots, levels, drift = fit_trend(days, residuals, end, unit)
    residuals -= np.interp(days, knots, levels)
    kinds = schema.kinds_of(data.raw_features)
    departures, _ = fit_group_trends(days, residuals, kinds, len(schema.kinds), knots, unit)
    return Trend(knots, np.r_[[levels], levels + departures], drift)


def log_unit(transform: TargetTransform, target: Floats) -> float:
    """What a change of one in log price comes to on the fitted scale, for a usual row."""
    if not transform.power:
        return 1.0
    usual = float(np.median(target)) if target.min() > 0 else 2 * float(target.std())
    return float(transform.power * usual**transform.power) or 1.0


def _level_effects(data: Dataset, residuals: Floats) -> Floats:
    """What categories still explain, so that a change in their mix is not taken for a trend."""
    effects = np.zeros(len(residuals))
    for position, field in enumerate(data.schema.fields):
        if len(field.levels) > MAX_LEVELS:
            codes = np.nan_to_num(data.raw_features[:, position], nan=-1).astype(np.int64) + 1
            totals = np.bincount(codes, residuals - effects)[codes]
            counts = np.bincount(codes)[codes]
            effects += (totals - (residuals - effects)) / (counts - 1 + LEVEL_PRIOR)
    return np.asarray(effects - effects.mean())
