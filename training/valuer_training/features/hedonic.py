"""Fits the hedonic curves of the whole market and of each kind of property, with their trends."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression

from valuer.base.arrays import Bools, Floats, Ints
from valuer.model.blocks.hedonic import NAMES, NO_TREND, Hedonic
from valuer.model.features.encoding import IS_BLANK, LOOKUP, Encoding
from valuer_training.data.dataset import Dataset, median, safe_std, sample_rows
from valuer_training.features.encoding import LEVEL_PRIOR, MAX_LEVELS, MIN_BLANKS
from valuer_training.features.group_trends import fit_group_trends
from valuer_training.features.ridge import ridge
from valuer_training.features.trend import fit_trend
from valuer_training.features.tuning import Tuning

KNOTS = (0, 0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98, 1)  # As quantiles.
TREND_DAYS, TREND_ROWS, TREND_PIECES = 90, 150, 30  # A piece's least span and rows; most pieces.
ROUGH_ROWS = 12_000  # Enough for a fit that only prepares another.
MIN_KIND_ROWS = 20  # A kind of fewer sales takes the whole market's curves.

COLLINEAR_WITH_DATE = 0.9  # The share of the sale date's variance that other fields may explain.


class Whitening(NamedTuple):
    """Makes rows' errors independent: each row less a mix of its neighbours, with a weight for how
    sure that difference is (Vecchia's approximation to generalised least squares)."""

    rows: Ints  # Those to fit. Any row may be a neighbour.
    neighbours: Any  # A sparse matrix, with the kriging weights of each of `rows`.
    precisions: Floats


class HedonicFit(NamedTuple):
    hedonic: Hedonic
    estimates: Floats  # As `Hedonic.estimate` gives them, but each made without its own row.
    yearly_drift: float


def winsorize(y: Floats, estimates: Floats) -> Floats:
    """Clip each residual to twice the 95th percentile of absolute residuals, so that sales
    that are not at market do not distort a fit."""
    limit = 2 * np.quantile(np.abs(y - estimates), 0.95)  # Four deviations of a normal error.
    return np.clip(y, estimates - limit, estimates + limit)


def fit_hedonic(
    data: Dataset,
    encoding: Encoding,
    y: Floats,
    row_weights: Floats,
    unit: float,
    directions: Mapping[int, int],
    whitening: Whitening | None,
    tuning: Tuning,
) -> HedonicFit:
    """One curve per column. `directions` holds 1 or -1 for each field whose curve is monotone, and
    `unit` is the size of a change of one in log price. Curves that are left out stay flat."""
    columns = encoding.columns(data.inputs.raw_features)
    rows = sample_rows(len(y), len(y) if whitening else tuning.max_hedonic_rows, 0)
    is_date = encoding.source == data.schema.date_position
    trend = int(is_date.argmax()) if is_date.any() else NO_TREND
    flat = np.where(is_date, "trend" in tuning.left_out, Hedonic.tag in tuning.left_out)
    flat |= np.isin(encoding.source, list(_collinear_with_date(data)))
    shapes = []
    for c, values in enumerate(columns[rows].T):
        is_category = encoding.operation[c] == LOOKUP
        knots, heights = _trend_basis(values) if c == trend else _spline_basis(values, is_category)
        shapes.append((knots, heights * (not flat[c])))
    schema, kinds = data.schema, data.schema.kinds_of(data.raw_features)
    basis = _Basis(shapes, columns[rows], y[rows], row_weights[rows], whitening)
    by_kind = [kinds[rows] == kind for kind in range(len(schema.kinds))]
    curves, bases, shortfall = _fit_curves(basis, by_kind, trend)
    for c, (knots, heights) in enumerate(curves):
        if (sign := directions.get(int(encoding.source[c]))) and encoding.operation[c] != IS_BLANK:
            nearest = np.searchsorted(knots, columns[rows, c])
            for row, members in zip(heights, [slice(None), *by_kind], strict=True):
                rows_at = np.bincount(nearest[members], minlength=len(knots)) + 1
                row[:] = isotonic_regression(row, weights=rows_at, increasing=sign > 0).x
    hedonic, drift = _export(curves, columns, bases, trend, data), 0.0
    if trend != NO_TREND and not flat[trend]:
        days, (knots, heights) = columns[:, trend], curves[trend]
        estimates, rough_trend = hedonic.estimate(columns, data.inputs).T
        residuals = winsorize(y, estimates + rough_trend) - estimates
        residuals -= level_effects(data, residuals - rough_trend)
        bases += np.interp(days, knots, heights[0]).mean()  # The residuals are net of it.
        knots, levels, drift = fit_trend(days, residuals, encoding.high[trend], unit)
        residuals -= np.interp(days, knots, levels)
        departures, _ = fit_group_trends(days, residuals, kinds, len(by_kind), knots, unit)
        curves[trend] = knots, np.r_[[levels], levels + departures]
        hedonic = _export(curves, columns, bases, trend, data)
    estimates = hedonic.estimate(columns, data.inputs)
    estimates[rows[basis.rows], 0] += shortfall
    return HedonicFit(hedonic, estimates, drift)


class _Basis:
    """The regression's rows: the height of each shape of each column, and the target.

    With a whitening, `matrix`, `y` and `weights` are of its `rows`, and of their differences from
    their neighbours.
    """

    def __init__(
        self,
        shapes: list[tuple[Floats, Floats]],
        columns: Floats,
        y: Floats,
        row_weights: Floats,
        whitening: Whitening | None,
    ) -> None:
        self.shapes, self.row_weights, self.target = shapes, row_weights, y
        self.owners = np.repeat(np.arange(len(shapes)), [len(heights) for _, heights in shapes])
        self.starts = np.searchsorted(self.owners, np.arange(len(shapes) + 1))
        self.plain = np.empty((len(y), len(self.owners)))
        for c, (start, end) in enumerate(pairwise(self.starts)):
            distinct, of_row = np.unique(columns[:, c], return_inverse=True)
            self.plain[:, start:end] = _interpolated(distinct, *shapes[c])[of_row]
        self.rows, self.matrix, self.y, self.weights = np.arange(len(y)), self.plain, y, row_weights
        if whitening:
            self.rows, neighbours, precisions = whitening
            shares = row_weights / row_weights.sum()
            centred, centred_y = self.plain - shares @ self.plain, y - shares @ y
            self.matrix = centred[self.rows]
            self.matrix -= neighbours @ centred.astype(np.float32)  # Twice as fast.
            self.y = centred_y[self.rows] - neighbours @ centred_y
            self.weights = row_weights[self.rows] * precisions / precisions.mean()


def _fit_curves(
    basis: _Basis, by_kind: list[Bools], trend: int
) -> tuple[list[tuple[Floats, Floats]], Floats, Floats]:
    """Each column's knots and heights, the intercepts, and what leaving a row out adds to its fit.

    Heights and intercepts are the whole market's, and then each kind's. A kind's curves are the
    market's plus a ridge regression of its own residuals, so a thin kind stays near the market.
    """
    matrix, owners = basis.matrix, basis.owners
    # A first fit shows which columns matter. The second holds those back less.
    some = sample_rows(len(matrix), ROUGH_ROWS, 0)
    sample, spans = matrix[some], pairwise(basis.starts)
    first = ridge(sample, basis.y[some], basis.weights[some])
    rough = matrix @ first.weights + first.intercept
    rough[some] = first.left_out
    effect_std = np.array([(sample[:, a:b] @ first.weights[a:b]).std() for a, b in spans])
    emphasis = np.sqrt(effect_std / (effect_std.mean() or 1) + 0.1)[owners]
    matrix, y = matrix * emphasis, winsorize(basis.y, rough)
    fit = ridge(matrix, y, basis.weights)
    weights = np.tile(fit.weights * emphasis, (1 + len(by_kind), 1))
    residuals = y - matrix @ fit.weights - fit.intercept
    shortfall, matrix[:, owners == trend] = fit.left_out - (y - residuals), 0
    common = {k: members for k, members in enumerate(by_kind, 1) if members.sum() >= MIN_KIND_ROWS}
    for kind, members in common.items():
        if (among := members[basis.rows]).sum() < MIN_KIND_ROWS:
            continue
        its_rows = matrix[among]
        departure = ridge(its_rows, residuals[among], basis.weights[among])
        weights[kind] += departure.weights * emphasis
        fitted = its_rows @ departure.weights + departure.intercept
        shortfall[among] += departure.left_out - fitted
    rests = basis.target[:, None] - basis.plain @ weights.T
    bases = np.full(len(weights), np.average(rests[:, 0], weights=basis.row_weights))
    for kind, members in common.items():
        bases[kind] = np.average(rests[members, kind], weights=basis.row_weights[members])
    shapes = enumerate(basis.shapes)
    return [(knots, weights[:, owners == c] @ hs) for c, (knots, hs) in shapes], bases, shortfall


def _interpolated(values: Floats, knots: Floats, heights: Floats) -> Floats:
    """Each shape's height at each value."""
    along = np.interp(values, knots, np.arange(len(knots)))
    left = along.astype(np.int64)
    rises = np.diff(heights, append=heights[:, -1:]).T
    at_values: Floats = heights.T[left] + (along - left)[:, None] * rises[left]
    return at_values


def _spline_basis(values: Floats, is_category: bool) -> tuple[Floats, Floats]:
    """A column's knots, and the heights there of each shape that its curve may mix."""
    if is_category and len(levels := np.unique(values)) <= MAX_LEVELS + 1:
        # Zero stands for blanks and rare levels. If those are few, they count as average.
        if len(levels) > 2 and (values == 0).sum() < MIN_BLANKS:
            levels = levels[levels != 0]
        return levels, np.eye(len(levels))
    knots = np.unique(np.quantile(values, KNOTS))
    standard = (knots - values.mean()) / (values.std() or 1)
    # A straight line and a ramp between each two knots. The sizes set their relative penalties.
    sizes = 0.8 * np.minimum(np.sqrt(np.diff(standard)), 1)
    return knots, np.vstack([0.6 * standard, sizes[:, None] * _ramps(len(knots))])


def _trend_basis(days: Floats) -> tuple[Floats, Floats]:
    """A rough trend, which only keeps the market's movement out of the other curves."""
    pieces = int(np.clip(min(np.ptp(days) / TREND_DAYS, len(days) / TREND_ROWS), 1, TREND_PIECES))
    knots = np.unique(np.quantile(days, np.linspace(0, 1, pieces + 1)))
    return knots, np.vstack([3 * (knots - days.mean()) / (days.std() or 1), _ramps(len(knots))])


def _ramps(knots: int) -> Floats:
    return np.triu(np.ones((knots - 1, knots)), 1)


def _collinear_with_date(data: Dataset) -> set[int]:
    """Fields to leave out so that the others no longer give away the sale date.

    Age, year built and sale date are one too many for a trend to be told apart. The year goes.
    """
    unused, fields = set[int](), data.schema.fields
    sample = data.sample(5_000, 0)
    numbers = [p for p, field in enumerate(fields) if field.kind == "number"]
    while sample.dates is not None and np.ptp(sample.dates) and 0 < 5 * len(numbers) < len(sample):
        values = np.column_stack(
            [np.nan_to_num(v, nan=median(v)) for v in sample.raw_features.T[numbers]]
        )
        standard = (values - values.mean(axis=0)) / safe_std(values)
        days = (sample.dates - sample.dates.mean()) / sample.dates.std()
        slopes = np.linalg.lstsq(standard, days, rcond=1e-8)[0]
        if np.var(days - standard @ slopes) > 1 - COLLINEAR_WITH_DATE:
            break
        is_year = np.abs(np.median(values, axis=0) - 1950) < 150
        unused.add(numbers.pop(int((np.abs(slopes) * (1 + 2 * is_year)).argmax())))
    return unused


def level_effects(data: Dataset, residuals: Floats) -> Floats:
    """What categories still explain, so that a change in their mix is not taken for a trend."""
    effects = np.zeros(len(residuals))
    for position, field in enumerate(data.schema.fields):
        if len(field.levels) > MAX_LEVELS:
            codes = np.nan_to_num(data.raw_features[:, position], nan=-1).astype(np.int64) + 1
            totals = np.bincount(codes, residuals - effects)[codes]
            counts = np.bincount(codes)[codes]
            effects += (totals - (residuals - effects)) / (counts - 1 + LEVEL_PRIOR)
    return np.asarray(effects - effects.mean())


def _export(
    curves: list[tuple[Floats, Floats]], columns: Floats, bases: Floats, trend: int, data: Dataset
) -> Hedonic:
    """Centre each of the whole market's curves on the training rows, and move the kinds' alike."""
    means = [np.interp(columns[:, c], xs, ys[0]).mean() for c, (xs, ys) in enumerate(curves)]
    starts = np.cumsum([0, *(len(knots) for knots, _ in curves)])
    knots, heights = (np.concatenate(part, axis=-1) for part in zip(*curves, strict=True))
    heights -= np.repeat(means, np.diff(starts))
    factors, strata = ("", data.schema.date or ""), data.schema.strata_position
    return Hedonic(NAMES, factors, bases + sum(means), starts, knots, heights, trend, strata)
