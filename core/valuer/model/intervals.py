"""Conformal intervals and confidence: the spread of out-of-fold errors, scaled to each row."""

import math
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

import numpy as np

from valuer.base.arrays import Floats, Ints
from valuer.base.jit import kernel
from valuer.model.blanks import BlankErrors
from valuer.model.estimator import ForwardPass
from valuer.model.features.pipeline import ABSENT
from valuer.model.inputs import kind_slots
from valuer.model.transform import TargetTransform

# The features of a row's difficulty. The first four bend a line through the size of its estimate.
OUTLIER_SCORE, DISAGREEMENT, NEIGHBOUR_DISTANCE, NEIGHBOUR_SPREAD, DISTANCE_RATIO = range(4, 9)
KRIGING_ERROR, NO_OWN_SALE, JUST_SOLD = range(9, 12)
DIFFICULTY_FEATURES = 12

FSD_LEVEL = 0.6827  # One standard deviation of a normal error holds this share.
CONFIDENCE_BAND = 0.1
PERCENTILES = 200

_NORMAL = NormalDist()


@dataclass(frozen=True)
class DifficultyFeatures:
    """Computes the features that predict the size of a row's error, such as how unusual its fields
    are and how far away its comparables lie."""

    target_mean: float
    target_std: float
    column_means: Floats
    column_stds: Floats
    # The positions of: a second estimate; the neighbours' distance, spread, nearest and farthest
    # distance; the kriging variance; whether there is an own sale; the trend; and how lately
    # it sold. Or ABSENT.
    sources: Ints
    estimate_knots: Floats  # Three, in standard deviations of the target.
    max_distance: float  # The greatest log distance to neighbours that training saw.

    def of(self, forward: ForwardPass) -> Floats:
        """DIFFICULTY_FEATURES columns for each row of a batch."""
        return _difficulty_features(
            forward.features, forward.raw_predictions, self.target_mean, self.target_std,
            self.column_means, self.column_stds, self.sources, self.estimate_knots,
            self.max_distance,
        )  # fmt: skip


@dataclass(frozen=True)
class Intervals:
    """A row's difficulty is `exp(weights · features)`. It grows further past `max_neighbour_km`."""

    difficulty: DifficultyFeatures
    weights: Floats
    max_neighbour_km: float
    conformity_scores: Floats  # Sorted out-of-fold errors, each over its row's difficulty.
    blanks: BlankErrors
    calibrated_until: float  # The last valuation day that the conformity scores speak for.
    yearly_drift: float  # The standard error that each year past that day adds.
    strata_position: int
    kind_scales: Floats  # Multiplies the difficulty: one for each of `kind_slots`.
    max_difficulty: float  # Or a row that is odd in many ways would get an interval without end.

    def quantile(self, level: float) -> float | None:
        """None if there are too few errors to promise this level."""
        rank = math.ceil((len(self.conformity_scores) + 1) * level - 1e-9)
        if rank > len(self.conformity_scores):
            return None
        return float(self.conformity_scores[rank - 1])

    def as_shares(self, errors: Floats, transform: TargetTransform) -> Floats:
        """Errors on the fitted scale, as shares of a usual estimate."""
        usual = transform.power * abs(self.difficulty.target_mean) if transform.power else 1.0
        return errors / max(usual, 1e-100)

    @cached_property
    def _percentiles(self) -> Floats:
        percentiles: Floats = np.quantile(
            self.conformity_scores, np.linspace(0, 1, PERCENTILES + 1)
        )
        return percentiles

    def predict(
        self, forward: ForwardPass, transform: TargetTransform, level: float
    ) -> Floats | None:
        """Five rows, with a column per row of the batch: estimate, low, high, confidence score and
        forecast standard deviation. None if the level cannot be promised."""
        if (quantile := self.quantile(level)) is None:
            return None
        slots = kind_slots(forward.inputs.raw_features, self.strata_position)
        scales = _error_scales(
            self.difficulty.of(forward), self.weights, forward.nearest_km, self.max_neighbour_km,
            self.blanks.variances(forward, slots), forward.inputs.days,
            self.calibrated_until, self.yearly_drift, self.kind_scales[slots],
            self.max_difficulty,
        )  # fmt: skip
        normal = _NORMAL.inv_cdf((1 + level) / 2)
        bounds = _bounds(forward.raw_predictions, scales, quantile, normal, self._percentiles)
        restored = transform.inverse(bounds.ravel()).reshape(bounds.shape)
        _add_confidence(restored, scales, self._percentiles, transform.power)
        return restored


@kernel
def _difficulty_features(
    features: Floats,
    raw_predictions: Floats,
    mean: float,
    std: float,
    column_means: Floats,
    column_stds: Floats,
    sources: Ints,
    knots: Floats,
    max_distance: float,
) -> Floats:
    terms = np.zeros((len(features), DIFFICULTY_FEATURES))
    opinion, distance, spread, inner, outer, variance, own_sale, trend, just_sold = sources
    for row in range(len(features)):
        level = min(max((raw_predictions[row, 0] - mean) / std, -3.0), 4.0)
        terms[row, 0] = level
        for knot in range(3):
            terms[row, 1 + knot] = max(level - knots[knot], 0.0)
        squares = 0.0
        for column in range(len(column_means)):
            standard = (features[row, column] - column_means[column]) / column_stds[column]
            squares += min(standard * standard, 1e6)
        terms[row, OUTLIER_SCORE] = math.log(1 + squares / len(column_means))
        if opinion != ABSENT:
            with_trend = features[row, opinion] + features[row, trend]
            gap = abs(raw_predictions[row, 0] - with_trend)
            terms[row, DISAGREEMENT] = math.log(0.1 + gap / std)
        if distance != ABSENT:
            terms[row, NEIGHBOUR_DISTANCE] = min(features[row, distance], max_distance)
            terms[row, NEIGHBOUR_SPREAD] = features[row, spread] - math.log(std)
            # Where the nearest are hardly nearer than the rest, the row lies in a gap in the data.
            terms[row, DISTANCE_RATIO] = math.exp(features[row, inner] - features[row, outer])
        if variance != ABSENT:
            terms[row, KRIGING_ERROR] = features[row, variance]
        if own_sale != ABSENT:
            terms[row, NO_OWN_SALE] = 1 - features[row, own_sale]
        if just_sold != ABSENT:
            terms[row, JUST_SOLD] = features[row, just_sold]
    return terms


@kernel
def _error_scales(
    difficulty_features: Floats,
    weights: Floats,
    nearest_km: Floats,
    max_neighbour_km: float,
    blank_variances: Floats,
    days: Floats,
    calibrated_until: float,
    yearly_drift: float,
    kind_scales: Floats,
    max_difficulty: float,
) -> Floats:
    """Per row its difficulty, and the standard deviation of further errors that are independent
    and normal: those from filled-in fields, and from the market's drift since training."""
    scales = np.empty((len(days), 2))
    for row in range(len(days)):
        exponent = 0.0
        for feature in range(len(weights)):
            exponent += weights[feature] * difficulty_features[row, feature]
        scales[row, 0] = min(math.exp(exponent), max_difficulty) * kind_scales[row]
        if max_neighbour_km < nearest_km[0, row] < np.inf:
            # No error was measured this far out, so the width grows by rule.
            scales[row, 0] *= 1 + math.log(nearest_km[0, row] / max_neighbour_km)
        drift = yearly_drift * min(max(days[row] - calibrated_until, 0.0) / 365, 10.0)
        scales[row, 1] = math.sqrt(drift * drift + blank_variances[row])
    return scales


@kernel
def _bounds(
    raw_predictions: Floats, scales: Floats, quantile: float, normal: float, percentiles: Floats
) -> Floats:
    """On the fitted scale: the estimate, the interval's ends, and the ends at FSD_LEVEL."""
    bounds = np.empty((5, len(scales)))
    usual = percentiles[int(FSD_LEVEL * PERCENTILES + 0.5)]
    for row in range(len(scales)):
        centre = raw_predictions[row, 0]
        half = math.hypot(quantile * scales[row, 0], normal * scales[row, 1])
        one_std = math.hypot(usual * scales[row, 0], scales[row, 1])
        bounds[0, row], bounds[1, row], bounds[2, row] = centre, centre - half, centre + half
        bounds[3, row], bounds[4, row] = centre - one_std, centre + one_std
    return bounds


@kernel
def _add_confidence(restored: Floats, scales: Floats, percentiles: Floats, power: float) -> None:
    """Replace the last two rows with the confidence score and the forecast standard deviation."""
    usual = max(percentiles[int(FSD_LEVEL * PERCENTILES + 0.5)], 1e-300)
    for row in range(len(scales)):
        estimate = restored[0, row]
        if estimate <= 0:
            restored[3, row], restored[4, row] = 0.0, 1.0
            continue
        restored[4, row] = (restored[4, row] - restored[3, row]) / (2 * estimate)
        difficulty, share = math.hypot(scales[row, 0], scales[row, 1] / usual), 0.0
        for ratio in (1 - CONFIDENCE_BAND, 1 + CONFIDENCE_BAND):
            # How far a price at this end of the band lies from the estimate, on the fitted scale.
            reach = abs(estimate**power * (ratio**power - 1) if power else math.log(ratio))
            score, low, high = reach / difficulty, 0, PERCENTILES
            while high - low > 1:
                middle = (low + high) >> 1
                low, high = (middle, high) if percentiles[middle] <= score else (low, middle)
            step = max(percentiles[high] - percentiles[low], 1e-300)
            share += (low + min(max((score - percentiles[low]) / step, 0.0), 0.9)) / PERCENTILES
        restored[3, row] = share / 2
