"""Conformal intervals: a quantile of out-of-fold errors, times how hard the row is."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from valuer.arrays import Floats, Ints, kernel
from valuer.model.estimator import Trace
from valuer.schema import UNKNOWN_LEVEL

# The signs of a hard row. The first four bend a line through the level of the estimate.
SIGNS = 9
ODDNESS, DISSENT, FAR, SPREAD, ISOLATION = range(4, SIGNS)
BENDS = (-0.75, 0.25, 1.5)  # In standard deviations of the target.
ABSENT = -1

_NORMAL = NormalDist()


@dataclass(frozen=True)
class Gauge:
    """Reads the SIGNS off a trace."""

    target_mean: float
    target_deviation: float
    column_means: Floats
    column_deviations: Floats
    # The features with a second opinion, and with the comparables' remoteness, spread, nearest
    # ring and farthest ring. ABSENT where a model has none.
    sources: Ints

    def signs(self, trace: Trace) -> Floats:
        return _read_signs(
            trace.features,
            trace.scores,
            self.target_mean,
            self.target_deviation,
            self.column_means,
            self.column_deviations,
            self.sources,
        )


@dataclass(frozen=True)
class Intervals:
    """A row's difficulty is `exp(weights · signs)`, and grows further past `reach`."""

    gauge: Gauge
    weights: Floats
    reach: float
    errors: Floats  # Sorted out-of-fold errors, each over its row's difficulty.
    swings: Floats  # Per field, how far off a score is when it is blank, and when it is unknown.

    def quantile(self, level: float) -> float | None:
        """None if there are too few errors to promise this level."""
        rank = math.ceil((len(self.errors) + 1) * level - 1e-9)
        return float(self.errors[rank - 1]) if rank <= len(self.errors) else None

    def bounds(self, trace: Trace, level: float) -> Floats | None:
        """Per row the score, its lower bound and its upper bound."""
        if (quantile := self.quantile(level)) is None:
            return None
        signs = self.gauge.signs(trace)
        halves = _half_widths(trace.chords, signs, self.weights, self.reach, quantile)
        deviations = _NORMAL.inv_cdf((1 + level) / 2)
        return _bound(trace.scores, halves, trace.quantities, self.swings, deviations)


@kernel
def _read_signs(
    features: Floats,
    scores: Floats,
    mean: float,
    deviation: float,
    column_means: Floats,
    column_deviations: Floats,
    sources: Ints,
) -> Floats:
    signs = np.zeros((len(features), SIGNS))
    opinion, remoteness, spread, inner, outer = sources
    for row in range(len(features)):
        level = min(max((scores[row, 0] - mean) / deviation, -3.0), 4.0)
        signs[row, 0] = level
        for bend in range(len(BENDS)):
            signs[row, 1 + bend] = max(level - BENDS[bend], 0.0)
        oddness = 0.0
        for column in range(len(column_means)):
            distance = (features[row, column] - column_means[column]) / column_deviations[column]
            oddness += min(distance * distance, 1e6)
        signs[row, ODDNESS] = math.log(1 + oddness / len(column_means))
        if opinion != ABSENT:
            with_trend = features[row, opinion] + features[row, len(column_means) + 1]
            signs[row, DISSENT] = math.log(0.1 + abs(scores[row, 0] - with_trend) / deviation)
        if remoteness != ABSENT:
            signs[row, FAR] = features[row, remoteness]
            signs[row, SPREAD] = features[row, spread] - math.log(deviation)
            # Where the nearest are hardly nearer than the rest, the row lies in a gap in the data.
            signs[row, ISOLATION] = math.exp(features[row, inner] - features[row, outer])
    return signs


@kernel
def _half_widths(
    chords: Floats, signs: Floats, weights: Floats, reach: float, quantile: float
) -> Floats:
    halves = np.empty(len(signs))
    for row in range(len(signs)):
        exponent = 0.0
        for sign in range(len(weights)):
            exponent += weights[sign] * signs[row, sign]
        halves[row] = quantile * math.exp(exponent)
        if reach < chords[row, 0] < np.inf:
            # No error was measured this far out, so the width grows by rule.
            halves[row] *= 1 + math.log(chords[row, 0] / reach)
    return halves


@kernel
def _bound(
    scores: Floats, halves: Floats, quantities: Floats, swings: Floats, deviations: float
) -> Floats:
    # What a filled-in field hides counts as a further error, independent and normal.
    bounds = np.empty((len(scores), 3))
    for row in range(len(scores)):
        hidden = 0.0
        for field in range(len(swings)):
            if math.isnan(quantities[row, field]):
                hidden += swings[field, 0] * swings[field, 0]
            elif quantities[row, field] == UNKNOWN_LEVEL:
                hidden += swings[field, 1] * swings[field, 1]
        score, half = scores[row, 0], math.hypot(halves[row], deviations * math.sqrt(hidden))
        bounds[row, 0], bounds[row, 1], bounds[row, 2] = score, score - half, score + half
    return bounds
