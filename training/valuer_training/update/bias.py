"""Fits the bias curves: cautious curves through the errors on the sales since the learners' fit.

Without them, a year of refreshes errs about 1% more. The settings were
chosen on other years than those of benchmarks/replay.py.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from valuer.base.arrays import Floats, Ints
from valuer.evaluation.spread import robust_std
from valuer.model.blocks.hedonic import NO_TREND
from valuer.model.components.bias_curves import BiasCurves
from valuer.model.components.stretch import Stretch
from valuer.model.estimator import Estimator
from valuer.schemas.fields import Schema
from valuer_training.data.dataset import sample_rows
from valuer_training.features.feature_set import feature_constraints

MIN_ROWS, MAX_ROWS = 30, 20_000
LAG_DAYS = 15  # A sale is valued without those of so many days before it, as between two updates.
MAX_ERRORS = 3.0  # An error is clipped to so many robust standard errors.
KNOTS = (0, 0.1, 0.3, 0.5, 0.7, 0.9, 1)  # As quantiles.
PRIOR_ROWS = 800.0  # Rows' worth of belief that a curve is flat.

Term = tuple[int, float, float, float]  # The feature, low, high and weight.


def with_bias_curves(estimator: Estimator, schema: Schema) -> Estimator:
    """The estimator with curves that hold from the day of its last sale. Earlier ones stay."""
    features, market = estimator.features, estimator.features.market
    assert features.hedonic
    assert market.search
    # A stretch comes last, and the errors are measured without it: else the curves would undo it.
    stretch = [each for each in estimator.components if isinstance(each, Stretch)]
    learners = [c for c in estimator.components if not isinstance(c, BiasCurves | Stretch)]
    date, fitted = features.hedonic.trend_column, len(market.search.order)
    rows = np.flatnonzero(market.sales.usable & (market.days > market.days[:fitted].max()))
    if date == NO_TREND or len(rows) < MIN_ROWS:
        return replace(estimator, components=(*learners, *stretch))
    sales = market.sales.take(rows[sample_rows(len(rows), MAX_ROWS, 0)], with_texts=False)
    inputs = sales.inputs(schema)
    inputs = inputs._replace(cutoffs=inputs.days - LAG_DAYS)
    forward = replace(estimator, components=tuple(learners)).run(inputs)
    errors = estimator.transform.forward(sales.prices) - forward.raw_predictions[:, 0]
    errors -= np.median(errors)  # The level is the trend's to follow.
    limit = MAX_ERRORS * robust_std(errors)
    errors = errors.clip(-limit, limit) - errors.clip(-limit, limit).mean()
    # A feature in which the value must be monotone gets no curve.
    directions = {p: field.direction for p, field in enumerate(schema.fields) if field.direction}
    signs, learnable = feature_constraints(features, directions)
    free = learnable[(signs[learnable] == 0) & (learnable != date)]
    base, terms = _curve_terms(forward.features, free, errors)
    earlier = next((each for each in estimator.components if isinstance(each, BiasCurves)), None)
    added = _extended(earlier, date, market.last_day, base, terms)
    return replace(estimator, components=(*learners, added, *stretch))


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
