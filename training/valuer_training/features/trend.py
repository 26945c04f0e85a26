"""The market's level over time: a Gaussian process through the monthly means of residuals.

The level is a random walk, plus a slope that itself drifts and dies away, plus a season. The size
of each part is estimated from the data, so the latest months count for as much as they deserve.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import minimize

from valuer.base.arrays import Floats
from valuer.model.transform import TargetTransform

YEAR, MONTH = 365.25, 365.25 / 12
MAX_STEPS = 240  # Over more than twenty years, steps are longer than a month.
SLOPE_MEMORY_YEARS = 1.5
# The usual standard deviations, in logs, of: the walk over a year, the slope a year, the season,
# and one month alone. Chosen on origins before those of the benchmark.
USUAL_SIZES = np.array([0.02, 0.05, 0.012, 0.003])
LOG_SIZE_STD = 0.6


class Trend(NamedTuple):
    days: Floats  # Knots, which go on past the last sale.
    levels: Floats
    yearly_drift: float  # The standard error of a forecast one year ahead.


def fit_trend(days: Floats, residuals: Floats, end: float, unit: float) -> Trend:
    """The trend up to the day `end`. `unit` is the size of a change of one in log price."""
    first, last = days.min(), days.max()
    step = max(MONTH, (last - first) / MAX_STEPS)
    # Steps are counted back from the last sale. The margin keeps sales that are dated by their
    # month alone from falling on a step's edge.
    steps_back = (last - days + step / 8) // step
    _, period, counts = np.unique(steps_back, return_inverse=True, return_counts=True)
    times = (np.bincount(period, days) / counts - first) / YEAR
    values = (residuals - residuals.mean()) / unit
    means = np.bincount(period, values) / counts
    within = ((values - means[period]) ** 2).sum() + values.var() + 1e-10
    noise = within / (len(values) - len(counts) + 1) / counts
    parts = _covariances(times, times)

    def factorised(log_sizes: Floats) -> tuple[Floats, bool]:
        variances = np.exp(2 * log_sizes)
        matrix = 1 + np.tensordot(variances[:3], parts, 1) + np.diag(noise + variances[3])
        return cho_factor(matrix)  # type: ignore[no-any-return]

    def loss(log_sizes: Floats) -> float:
        factor, gaps = factorised(log_sizes), (log_sizes - np.log(USUAL_SIZES)) / LOG_SIZE_STD
        return float(means @ cho_solve(factor, means) + gaps @ gaps) / 2 + float(
            np.log(factor[0].diagonal()).sum()
        )

    best = minimize(loss, np.log(USUAL_SIZES), bounds=[(-9, 2)] * 4, options={"maxiter": 20}).x
    knots = np.unique(
        np.r_[np.arange(last, first, -step / 2), first, np.arange(last, end, step), end]
    )
    across = 1 + np.tensordot(np.exp(2 * best[:3]), _covariances((knots - first) / YEAR, times), 1)
    levels = across @ cho_solve(factorised(best), means)
    walk, slope = np.exp(best[:2])
    return Trend(knots, unit * levels + residuals.mean(), unit * math.hypot(walk, 0.8 * slope))


def log_unit(transform: TargetTransform, target: Floats) -> float:
    """What a change of one in log price comes to on the fitted scale, for a usual row."""
    if not transform.power:
        return 1.0
    usual = float(np.median(target)) if target.min() > 0 else 2 * float(target.std())
    return float(transform.power * usual**transform.power) or 1.0


def _covariances(one: Floats, other: Floats) -> Floats:
    """Of the walk, the integrated Ornstein-Uhlenbeck slope and the season, each of size one."""
    s, t, memory = one[:, None] / SLOPE_MEMORY_YEARS, other / SLOPE_MEMORY_YEARS, SLOPE_MEMORY_YEARS
    slope = 2 * np.minimum(s, t) + np.exp(-s) + np.exp(-t) - np.exp(-np.abs(s - t)) - 1
    season = np.exp(-2 * np.sin(np.pi * (one[:, None] - other)) ** 2)
    return np.stack([memory * np.minimum(s, t), memory**2 * slope, season])
