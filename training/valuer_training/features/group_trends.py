"""How far each group of sales, such as a kind of property or a district, moves from the market.

A group's departure is a Gaussian process: a random walk plus a steady drift, about a level of its
own. A group of few sales is thereby drawn toward the whole market.
"""

from typing import NamedTuple

import numpy as np

from valuer.base.arrays import Floats, Ints
from valuer_training.features.trend import MONTH, YEAR

MAX_STEPS = 48  # Over more than four years, steps are longer than a month.
# The standard deviations of a year's walk, in logs, of which the likeliest is taken for all groups.
YEARLY_SIZES = np.array([0.003, 0.008, 0.016, 0.03, 0.06, 0.12])
DRIFT_SHARE = 0.5  # The standard deviation of a year's drift, as a share of that.


class GroupTrends(NamedTuple):
    departures: Floats  # A row for each group, with a mean of zero over its sales.
    evidence: float  # Twice the log likelihood ratio against groups that hardly differ.


def fit_group_trends(
    days: Floats, residuals: Floats, groups: Ints, count: int, knots: Floats, unit: float
) -> GroupTrends:
    """The departures of `count` groups on each day of `knots`, which may lie past the last sale.

    `groups` is -1 for a sale in none. `unit` is the size of a change of one in log price.
    """
    departures, first, last = np.zeros((count, len(knots))), days.min(), days.max()
    days, values, groups = days[groups >= 0], residuals[groups >= 0] / unit, groups[groups >= 0]
    if not len(days) or first == last:
        return GroupTrends(departures, 0.0)
    present, groups = np.unique(groups, return_inverse=True)
    step = max(MONTH, (last - first) / MAX_STEPS)
    _, period = np.unique((last - days + step / 8) // step, return_inverse=True)
    times = (np.bincount(period, days) / np.bincount(period) - first) / YEAR
    values = values - (np.bincount(groups, values) / np.bincount(groups))[groups]
    cells, shape = groups * len(times) + period, (len(present), len(times))
    counts = np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)
    means = np.bincount(cells, values, counts.size).reshape(shape) / np.maximum(counts, 1)
    # Each group's noise is its own, drawn toward that of all by ten sales' worth.
    noise = (np.bincount(groups, values**2) + 10 * values.var() + 1e-10) / (counts.sum(axis=1) + 10)
    diagonal = np.eye(len(times)) * (noise[:, None] / np.maximum(counts, 1e-6))[:, None]

    def fitted(size: float) -> tuple[float, float, Floats]:
        matrix = 1 + size**2 * _covariance(times, times) + diagonal
        solved = np.linalg.solve(matrix, means[..., None])[..., 0]
        return float((means * solved).sum() + np.linalg.slogdet(matrix)[1].sum()), size, solved

    fits = [fitted(size) for size in YEARLY_SIZES]
    deviance, size, solved = min(fits, key=lambda fit: fit[0])
    at_knots, at_sales = (
        size**2 * solved @ _covariance(times, at)
        for at in ((knots.clip(first) - first) / YEAR, times)
    )
    usual = (at_sales * counts).sum(axis=1) / counts.sum(axis=1)
    departures[present] = unit * (at_knots - usual[:, None])
    return GroupTrends(departures, fits[0][0] - deviance)


def _covariance(one: Floats, other: Floats) -> Floats:
    covariance: Floats = np.minimum(one[:, None], other) + DRIFT_SHARE**2 * one[:, None] * other
    return covariance
