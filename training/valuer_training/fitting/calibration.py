"""Learns which rows are hard, and how large errors run, from rows that a fit did not see."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from valuer.arrays import Floats
from valuer.model.estimator import Estimator, Trace
from valuer.model.features import Features
from valuer.model.intervals import ABSENT, ODDNESS, SIGNS, Gauge, Intervals
from valuer.model.neighbourhood import ADJUSTED, INNER, OUTER, REMOTENESS, SPREAD
from valuer.quantities import ratio_positions, with_ratios
from valuer.schema import UNKNOWN_LEVEL
from valuer_training.dataset import Dataset, deviations
from valuer_training.fitting.parallel import each

PRIOR_ROWS = 30  # Rows' worth of belief that a sign says nothing.
CROSS_FITS = 5
SWING_CELLS, FEWEST_SWING_ROWS = 4_000, 40  # The sample on which swings are measured.


@dataclass(frozen=True)
class Misses:
    """The signs of some unseen rows, and how far off their scores were."""

    signs: Floats
    errors: Floats
    strangers: bool = False  # The rows were denied the comparables in their own district.


def make_gauge(features: Features, matrix: Floats, scores: Floats) -> Gauge:
    columns, start = matrix[:, : features.estimate_position], features.neighbourhood_position
    sources = [features.estimate_position if features.hedonic else ABSENT, *[ABSENT] * 4]
    if features.neighbourhood:
        sources = [start + part for part in (ADJUSTED, REMOTENESS, SPREAD, INNER, OUTER)]
    spread = float(scores.std()) or 1.0
    return Gauge(
        float(scores.mean()), spread, columns.mean(axis=0), deviations(columns), np.array(sources)
    )


def misses(gauge: Gauge, trace: Trace, scores: Floats, *, strangers: bool = False) -> Misses:
    return Misses(gauge.signs(trace), np.abs(scores - trace.scores[:, 0]), strangers)


def measure_swings(estimator: Estimator, data: Dataset) -> Floats:
    """For each field, how far scores move if it is blank where training had no blank, and if it
    is a level that training never saw. The errors of other rows cannot tell."""
    fields, ratios = data.schema.fields, ratio_positions(data.schema)
    rows = max(SWING_CELLS // len(fields), FEWEST_SWING_ROWS)
    values = data.sample(rows, 0).quantities[:, : len(fields)].copy()
    whole = estimator.run(with_ratios(values, ratios)).scores

    def swing(position: int, value: float) -> float:
        changed = values.copy()
        changed[:, position] = value
        moved = estimator.run(with_ratios(changed, ratios)).scores - whole
        return float(np.sqrt(np.mean(moved**2)))

    def swings(position: int) -> tuple[float, float]:
        blank = 0.0 if fields[position].optional else swing(position, np.nan)
        return blank, swing(position, UNKNOWN_LEVEL) if fields[position].levels else 0.0

    return np.array(each(swings, range(len(fields))))


def calibrate(
    gauge: Gauge,
    features: Features,
    random: Sequence[Misses],
    later: Sequence[Misses],
    swings: Floats,
) -> Intervals:
    """Difficulty is learned from the `random` folds, strangers included. The size of errors is
    taken from `later` sales where there are any, since users price the future."""
    signs, errors = _joined(random)
    weights = _difficulty_weights(signs, errors)
    if later:
        later_signs, later_errors = _joined(later)
        scaled = later_errors / np.exp(later_signs @ weights)
    else:
        ordinary = np.concatenate([[not fold.strangers] * len(fold.errors) for fold in random])
        scaled = _cross_scaled(signs, errors, weights)[ordinary.astype(np.bool_)]
    reach = features.atlas.reach if features.atlas else math.inf
    return Intervals(gauge, weights, reach, np.sort(scaled), swings)


def _joined(folds: Sequence[Misses]) -> tuple[Floats, Floats]:
    return np.vstack([f.signs for f in folds]), np.concatenate([f.errors for f in folds])


def _cross_scaled(signs: Floats, errors: Floats, weights: Floats) -> Floats:
    """Each error over its difficulty, by weights that were not fitted to it."""
    scaled, part, usual = errors.copy(), np.arange(len(errors)) % CROSS_FITS, signs.mean(axis=0)
    for held in (part == k for k in np.unique(part)):
        others = _difficulty_weights(signs[~held], errors[~held])
        scaled[held] /= np.exp((signs[held] - usual) @ others + usual @ weights)
    return scaled


def _difficulty_weights(signs: Floats, errors: Floats) -> Floats:
    """The likeliest Laplace errors whose log scale is linear in the signs."""
    if len(errors) < PRIOR_ROWS or not errors.any():
        return np.zeros(SIGNS)
    spreads = np.maximum(signs.std(axis=0), 0.2)
    design = np.column_stack([(signs - signs.mean(axis=0)) / spreads, np.ones(len(signs))])
    errors = np.minimum(errors, 2 * np.quantile(errors, 0.99) or np.inf) / errors.mean()
    prior = np.r_[np.full(SIGNS, PRIOR_ROWS), 0]

    def loss(weights: Floats) -> tuple[float, Floats]:
        exponents = (design @ weights).clip(-30, 30)
        ratios = errors * np.exp(-exponents)
        value = (ratios + exponents).sum() + prior @ weights**2 / 2
        return value / len(errors), (design.T @ (1 - ratios) + prior * weights) / len(errors)

    # Only the level may ease a row: odd, disputed, remote or varied ones are never easier.
    limits = [(0 if position >= ODDNESS else -2, 2) for position in range(SIGNS)]
    found = minimize(loss, np.zeros(len(prior)), jac=True, bounds=[*limits, (-10, 10)])
    weights: Floats = found.x[:-1] / spreads
    return weights
