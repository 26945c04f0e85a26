"""Fits the hedonic curves by ridge regression, with the penalty chosen by leave-one-out error."""

from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import Ridge

from valuer.arrays import Floats
from valuer.model.encoding import LOOKUP
from valuer.model.features import Features
from valuer.model.hedonic import NO_TREND, Hedonic
from valuer_training.fitting.columns import MOST_LEVELS
from valuer_training.fitting.export import check_export

PENALTIES = np.logspace(-1, 3.5, 10)
KNOTS = (0, 0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98, 1)  # As quantiles.
TREND_DAYS, TREND_ROWS, TREND_PIECES = 60, 150, 40  # A piece's least span and rows; most pieces.
RECENT_DAYS = 730  # The stretch whose slope is carried into the future.


@dataclass(frozen=True)
class HedonicFit:
    hedonic: Hedonic
    estimates: Floats  # As Hedonic.estimate gives them, but each made without its own row.


def ridge(basis: Floats, scores: Floats) -> tuple[Ridge, Floats]:
    """The ridge fit with the least leave-one-out error, and its leave-one-out predictions."""
    # RidgeCV gives the same, but takes ten times as long: it solves each penalty afresh.
    centred, target = basis - basis.mean(axis=0), scores - scores.mean()
    values, vectors = np.linalg.eigh(centred.T @ centred)
    turned, inverses = centred @ vectors, 1 / (values[:, None] + PENALTIES)
    residuals = target[:, None] - turned @ ((target @ turned)[:, None] * inverses)
    residuals /= 1 - 1 / len(scores) - np.square(turned, out=turned) @ inverses
    best = (residuals**2).sum(axis=0).argmin()
    return Ridge(PENALTIES[best]).fit(basis, scores), scores - residuals[:, best]


def tamed(scores: Floats, estimates: Floats) -> Floats:
    """The scores with wild ones drawn in, so that a transfer for 1 does not bend the fit."""
    limit = 3 * np.quantile(np.abs(scores - estimates), 0.95)  # Six deviations of a normal error.
    return np.clip(scores, estimates - limit, estimates + limit)


def fit_hedonic(features: Features, columns: Floats, scores: Floats, trend: int) -> HedonicFit:
    """`trend` is the column of the sale date, or NO_TREND."""
    levelled = features.encoding.operation == LOOKUP
    shapes = [
        _trend_shapes(values) if c == trend else _shapes(values, levelled[c])
        for c, values in enumerate(columns.T)
    ]
    owners = np.repeat(np.arange(len(shapes)), [len(heights) for _, heights in shapes])
    basis = np.empty((len(scores), len(owners)), order="F")
    for c, (knots, heights) in enumerate(shapes):
        for slot, shape in zip(np.flatnonzero(owners == c), heights, strict=True):
            basis[:, slot] = np.interp(columns[:, c], knots, shape)
    # A first fit shows which columns matter. The second holds those back less.
    first, left_out = ridge(basis, scores)
    strengths = np.array(
        [(basis[:, owners == c] @ first.coef_[owners == c]).std() for c in range(len(shapes))]
    )
    emphasis = np.sqrt(strengths / (strengths.mean() or 1) + 0.1)[owners]
    basis *= emphasis
    fit, left_out = ridge(basis, tamed(scores, left_out))
    weights = fit.coef_ * emphasis
    curves = [(knots, weights[owners == c] @ heights) for c, (knots, heights) in enumerate(shapes)]
    hedonic = _export(curves, columns, fit.intercept_, trend, features.encoding.high)
    estimates = hedonic.estimate(columns)
    check_export("hedonic curves", estimates.sum(axis=1), fit.predict(basis))
    estimates[:, 0] = left_out - estimates[:, 1]
    return HedonicFit(hedonic, estimates)


def _shapes(values: Floats, levelled: bool) -> tuple[Floats, Floats]:
    """A column's knots, and the heights there of each shape that its curve may mix."""
    if levelled and len(levels := np.unique(values)) <= MOST_LEVELS + 1:
        return levels, np.eye(len(levels))
    knots = np.unique(np.quantile(values, KNOTS))
    standard = (knots - values.mean()) / (values.std() or 1)
    # A straight line and a ramp between each two knots. The sizes set their relative penalties.
    sizes = 0.8 * np.minimum(np.sqrt(np.diff(standard)), 1)
    return knots, np.vstack([0.6 * standard, sizes[:, None] * _ramps(len(knots))])


def _trend_shapes(days: Floats) -> tuple[Floats, Floats]:
    pieces = int(np.clip(min(np.ptp(days) / TREND_DAYS, len(days) / TREND_ROWS), 1, TREND_PIECES))
    knots = np.unique(np.quantile(days, np.linspace(0, 1, pieces + 1)))
    return knots, np.vstack([(knots - days.mean()) / (days.std() or 1), _ramps(len(knots))])


def _ramps(knots: int) -> Floats:
    return np.triu(np.ones((knots - 1, knots)), 1)


def _export(
    curves: list[tuple[Floats, Floats]], columns: Floats, base: float, trend: int, ends: Floats
) -> Hedonic:
    """Centre each curve on the training rows, and carry the trend on to its column's end."""
    for c, (knots, heights) in enumerate(curves):
        mean = np.interp(columns[:, c], knots, heights).mean()
        base, curves[c] = base + mean, (knots, heights - mean)
    if trend != NO_TREND and len(curves[trend][0]) > 1:
        knots, heights = curves[trend]
        recent = np.linspace(max(knots[0], knots[-1] - RECENT_DAYS), knots[-1]) - knots[-1]
        slope = np.polyfit(recent, np.interp(recent + knots[-1], knots, heights), 1)[0]
        further = heights[-1] + slope * (ends[trend] - knots[-1])
        curves[trend] = np.r_[knots, ends[trend]], np.r_[heights, further]
    starts = np.cumsum([0, *(len(knots) for knots, _ in curves)])
    knots, heights = (np.concatenate(part) for part in zip(*curves, strict=True))
    return Hedonic(float(base), starts, knots, heights, trend)
