"""Fits the bias curves: cautious curves through the errors on the sales since the learners' fit.

Without them, a year of refreshes errs about 2% more than monthly refits do. The settings were
chosen on other years than those of benchmarks/replay.py.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from valuer.base.arrays import Floats, Ints
from valuer.model.blocks.hedonic import NO_TREND
from valuer.model.components.bias_curves import BiasCurves
from valuer.model.estimator import Estimator
from valuer.schemas.fields import Schema
from valuer_training.data.dataset import sample_rows
from valuer_training.features.feature_set import feature_constraints

MIN_ROWS, MAX_ROWS = 30, 20_000
LAG_DAYS = 15  # A sale is valued without those of so many days before it, as between two updates.
MAX_ERRORS = 3.0  # An error is clipped to so many robust standard errors.
KNOTS = (0, 0.1, 0.3, 0.5, 0.7, 0.9, 1)  # As quantiles.
PRIOR_ROWS = 800.0  # Rows' worth of belief that a curve is flat.
# One value of a field, such as this year as the year built, gets a term of its own if so many sales
# have it and their mean error is so many standard errors. At most so many values do.
MIN_VALUE_ROWS, VALUE_ERRORS, MAX_VALUES = 5, 3.5, 10

Term = tuple[int, float, float, float]  # The feature, low, high and weight.


def with_bias_curves(estimator: Estimator, schema: Schema) -> Estimator:
    """The estimator with curves that hold from the day of its last sale. Earlier ones stay."""
    features, market = estimator.features, estimator.features.market
    assert features.hedonic
    assert market.search
    learners = [each for each in estimator.components if not isinstance(each, BiasCurves)]
    date, fitted = features.hedonic.trend_column, len(market.search.order)
    rows = np.flatnonzero(market.sales.usable & (market.days > market.days[:fitted].max()))
    if date == NO_TREND or len(rows) < MIN_ROWS:
        return replace(estimator, components=tuple(learners))
    sales = market.sales.take(rows[sample_rows(len(rows), MAX_ROWS, 0)], with_texts=False)
    inputs = sales.inputs(schema)
    inputs = inputs._replace(cutoffs=inputs.days - LAG_DAYS)
    forward = replace(estimator, components=tuple(learners)).run(inputs)
    errors = estimator.transform.forward(sales.prices) - forward.raw_predictions[:, 0]
    errors -= np.median(errors)  # The level is the trend's to follow.
    limit = MAX_ERRORS * 1.4826 * np.median(np.abs(errors))
    errors = errors.clip(-limit, limit) - errors.clip(-limit, limit).mean()
    # A feature in which the value must be monotone gets no curve.
    directions = {p: field.direction for p, field in enumerate(schema.fields) if field.direction}
    signs, learnable = feature_constraints(features, directions)
    free = learnable[(signs[learnable] == 0) & (learnable != date)]
    terms = _value_terms(forward.features, free[free < len(features.blocks[0].names)], errors)
    base, curves = _curve_terms(forward.features, free, errors)
    earlier = next((each for each in estimator.components if isinstance(each, BiasCurves)), None)
    added = _extended(earlier, date, market.last_day, base, terms + curves)
    return replace(estimator, components=(*learners, added))


def _value_terms(matrix: Floats, columns: Ints, errors: Floats) -> list[Term]:
    """Terms for single values, the clearest first. Each is taken out of `errors`, in place."""
    groups = {
        c: np.unique(matrix[:, c], return_inverse=True, return_counts=True)
        for c in columns.tolist()
    }
    terms, least_variance = list[Term](), errors.var() + 1e-300
    for _ in range(MAX_VALUES if groups else 0):
        clearest = []
        for column, (values, of_row, counts) in groups.items():
            means = np.bincount(of_row, errors) / counts
            variances = np.maximum(
                np.bincount(of_row, errors**2) / counts - means**2, least_variance
            )
            scores = np.abs(means) * np.sqrt(counts / variances) * (counts >= MIN_VALUE_ROWS)
            best = int(scores.argmax())
            clearest.append((scores[best], column, values[best], means[best]))
        score, column, value, mean = max(clearest)
        if score < VALUE_ERRORS:
            break
        weight = mean * (1 - (VALUE_ERRORS / score) ** 2 / 2)
        errors[matrix[:, column] == value] -= weight
        terms.append((column, value, value, weight))
    return terms


def _curve_terms(matrix: Floats, features: Ints, errors: Floats) -> tuple[float, list[Term]]:
    """The base and the terms of a ridge regression, with a curve for each feature."""
    spans = [
        (feature, *ends)
        for feature in features.tolist()
        for ends in pairwise(np.unique(np.quantile(matrix[:, feature], KNOTS)).tolist())
    ]
    if not spans:
        return 0.0, []
    of_span, lows, highs = map(np.array, zip(*spans, strict=True))
    ramps = ((matrix[:, of_span] - lows) / (highs - lows)).clip(0, 1)
    means = ramps.mean(axis=0)
    ramps -= means
    weights = np.linalg.solve(ramps.T @ ramps + PRIOR_ROWS * np.eye(len(spans)), ramps.T @ errors)
    return -float(means @ weights), [(*span, w) for span, w in zip(spans, weights, strict=True)]


def _extended(
    earlier: BiasCurves | None, date: int, day: float, base: float, terms: list[Term]
) -> BiasCurves:
    """The curves of the days before `day`, and then these."""
    days, bases, starts, table = [day], [base], [0], np.array(terms).reshape(-1, 4).T
    if earlier:
        kept = int((earlier.days < day).sum())
        days, bases = [*earlier.days[:kept], day], [*earlier.bases[:kept], base]
        starts = earlier.starts[: kept + 1].tolist()
        old = np.array([earlier.features, earlier.lows, earlier.highs, earlier.weights])
        table = np.c_[old[:, : starts[-1]], table]
    features, lows, highs, weights = np.ascontiguousarray(table)
    by_refresh = np.array(days), np.array(bases), np.array([*starts, len(features)])
    return BiasCurves(date, *by_refresh, features.astype(np.int64), lows, highs, weights)
