"""The assessors' ratio study, as in IAAO's Standard on Ratio Studies. A ratio is an estimate over
a price."""

import math
from statistics import NormalDist

import numpy as np

from valuer.base.arrays import Bools, Floats, Ints
from valuer.schemas.display import MIN_TESTED_ROWS

# Level, uniformity, and then three measures of fairness to cheap and dear properties alike.
MEASURES = ("median_ratio", "cod", "prd", "prb", "mki")
OUTLIER, EXTREME = 1.5, 3.0  # The standard's two limits, in interquartile ranges.
RESAMPLES, MAX_RESAMPLED_ROWS = 200, 2_000
SIGNIFICANCE = 0.05


def ratio_study(estimates: Floats, prices: Floats) -> dict[str, float]:
    """Each of MEASURES by name. One that is not defined is NaN. All need positive prices."""
    if not len(prices) or (prices <= 0).any():
        return dict.fromkeys(MEASURES, math.nan)
    return dict(zip(MEASURES, _measures(estimates[None], prices[None])[0].tolist(), strict=True))


def bootstrap_intervals(estimates: Floats, prices: Floats) -> dict[str, list[float]] | None:
    """The 95% percentile interval of each measure that is defined, or None for too few rows.

    Of many rows, smaller resamples are drawn and their spread is scaled.
    """
    whole, size = ratio_study(estimates, prices), min(len(prices), MAX_RESAMPLED_ROWS)
    if size < MIN_TESTED_ROWS or math.isnan(whole["median_ratio"]):
        return None
    draws = np.random.default_rng(0).integers(len(prices), size=(RESAMPLES, size))
    centre = np.array(list(whole.values()))
    gaps = np.nan_to_num(_measures(estimates[draws], prices[draws]) - centre)
    ends = centre + np.quantile(gaps, [0.025, 0.975], axis=0) * math.sqrt(size / len(prices))
    return {
        name: pair for name, pair in zip(whole, ends.T.tolist(), strict=True) if pair[0] == pair[0]
    }


def outliers(ratios: Floats, ranges: float) -> Bools:
    """Whether each ratio lies over so many interquartile `ranges` beyond the nearer quartile."""
    lower, upper = np.quantile(ratios, [0.25, 0.75])
    reach = ranges * (upper - lower)
    return np.asarray((ratios < lower - reach) | (ratios > upper + reach))


def market_values(estimates: Floats, prices: Floats) -> Floats:
    """The standard's stand-in for each property's value: the mean of its price and of its estimate
    at the market's level. By the price alone, even fair estimates look high for cheap homes."""
    level = np.median(estimates / prices, axis=-1, keepdims=True)
    return np.asarray((estimates / level + prices) / 2)


def rank_tests(values: Floats, groups: list[Ints]) -> Ints:
    """For each group of rows: 1 if its values lie above the other rows' by more than chance, -1 if
    below, and else 0.

    Either of two tests may find so: Mann and Whitney's, which is the keener, or Mood's median test,
    which sees a median that is off in a lopsided group. Bonferroni's allowance is made for both
    tests, and for the number of groups.
    """
    _, slots, ties = np.unique(values, return_inverse=True, return_counts=True)
    ranks = (ties.cumsum() - ties / 2)[slots] - len(values) / 2
    tests = 2 * (len(groups) if len(groups) > 2 else 1)  # Two groups make one comparison.
    limit = NormalDist().inv_cdf(1 - SIGNIFICANCE / 2 / tests)
    scores = np.array([_z_scores(each - each.mean(), groups) for each in (ranks, np.sign(ranks))])
    return np.asarray(np.sign(scores.sum(axis=0)) * (np.abs(scores) > limit).any(axis=0), np.int64)


def _z_scores(centred: Floats, groups: list[Ints]) -> Floats:
    """How many standard errors each group's mean lies above the other rows'.

    Where a side scatters more than all rows do, its own variance is used, so that a wider spread is
    not taken for another level.
    """
    squares, scores = float(centred @ centred), np.zeros(len(groups))
    for slot, rows in enumerate(groups):
        inside, count, others = centred[rows], len(rows), len(centred) - len(rows)
        if squares and min(count, others) >= MIN_TESTED_ROWS:
            usual, other_mean = squares / len(centred), -inside.sum() / others
            of_others = (squares - inside @ inside) / others - other_mean**2
            variance = max(inside.var(), usual) / count + max(of_others, usual) / others
            scores[slot] = (inside.mean() - other_mean) / math.sqrt(variance)
    return scores


def _measures(estimates: Floats, prices: Floats) -> Floats:
    """A row of MEASURES for each sample. The arguments have a row for each sample."""
    with np.errstate(all="ignore"):  # What divides by zero is not defined.
        ratios = estimates / prices
        middle = np.median(ratios, axis=1)
        relative = ratios / middle[:, None] - 1
        totals = estimates.sum(axis=1)
        weighted_mean = np.where(totals > 0, totals, np.nan) / prices.sum(axis=1)
        cod, prd = 100 * np.abs(relative).mean(axis=1), ratios.mean(axis=1) / weighted_mean
        prb = _slope(np.log2(market_values(estimates, prices)), relative)
        measures = np.column_stack([middle, cod, prd, prb, _mki(estimates, prices)])
    return np.where(np.isfinite(measures) & (middle[:, None] > 0), measures, np.nan)


def _slope(x: Floats, y: Floats) -> Floats:
    """Of each sample's least-squares line, over its finite `x`."""
    defined = np.isfinite(x)
    x = np.where(defined, x - x.mean(axis=1, where=defined, keepdims=True), 0.0)
    squares = (x * x).sum(axis=1)
    return np.asarray((x * y).sum(axis=1) / np.where(squares > 1e-20, squares, np.nan))


def _mki(estimates: Floats, prices: Floats) -> Floats:
    """The modified Kakwani index (Quintos, 2020): with the sales in order of price, the Gini
    coefficient of the estimates over that of the prices."""
    order = np.argsort(prices, axis=1, kind="stable")
    places = np.arange(prices.shape[1]) - (prices.shape[1] - 1) / 2
    of_estimates, of_prices = (
        np.take_along_axis(each, order, axis=1) @ places / each.sum(axis=1)
        for each in (estimates, prices)
    )
    return np.asarray(of_estimates / np.where(np.ptp(prices, axis=1) > 0, of_prices, np.nan))
