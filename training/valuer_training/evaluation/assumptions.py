"""The five assumptions of linear regression. One fails only on evidence and an effect that matters.

On thousands of rows every test is significant, so significance alone would fail every table.
statsmodels has these tests, but takes longer to import than a small table takes to fit.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree
from scipy.special import chdtrc, fdtrc, ndtr

from valuer.base.arrays import Floats
from valuer.model.features.encoding import PLAIN
from valuer.model.market.spatial_index import coordinates_of
from valuer_training.data.dataset import Dataset, safe_std
from valuer_training.features.design import Design

SIGNIFICANCE = 0.01
CURVED_SHARE = 0.02  # Of the errors' variance, explained by squares and cubes.
CORRELATION = 0.1  # Between neighbouring errors, in time or on the map.
SPREAD_RATIO = 1.5  # Between the errors of the noisiest fifth of rows and of the calmest.
SKEW, KURTOSIS = 0.5, 1.0
INFLATION = 10.0
NEIGHBOURS = 8
MIN_SPARE_ROWS = 15  # Beyond one for each term.
MAX_NUMBERS = 60  # Each number field costs a regression of its own.


@dataclass(frozen=True)
class CheckResult:
    """`holds` is None where the rows cannot tell."""

    holds: bool | None
    evidence: str


@dataclass(frozen=True)
class Residuals:
    """A least-squares fit's errors on its own rows. An error is the estimate less the truth."""

    data: Dataset
    design: Design

    @cached_property
    def terms(self) -> Floats:
        """An intercept, and independent columns that span the design's."""
        vectors, values, _ = np.linalg.svd(self.design.standard, full_matrices=False)
        spanning = vectors[:, values > 1e-10 * values[0]] * math.sqrt(len(self.data))
        return np.column_stack([np.ones(len(self.data)), spanning])

    @cached_property
    def fitted(self) -> Floats:
        """Each row's least-squares estimate."""
        return self.terms @ (self.terms.T @ self.data.target) / len(self.data)

    @cached_property
    def errors(self) -> Floats:
        """Each estimate less its target."""
        return self.fitted - self.data.target

    @cached_property
    def numbers(self) -> dict[str, Floats]:
        """The number fields that vary, standardised."""
        features, matrix = self.design.features, self.design.matrix
        plain = np.flatnonzero(features.encoding.operation == PLAIN)
        varied = [column for column in plain if np.ptp(matrix[:, column])][:MAX_NUMBERS]
        return {features.names[column]: _standard(matrix[:, column]) for column in varied}

    @cached_property
    def bends(self) -> Floats:
        """Powers of the estimate and of the number fields, which a line lacks."""
        level = _standard(self.fitted)
        return np.column_stack([level**2, level**3, *(x**2 for x in self.numbers.values())])

    @property
    def skip_reason(self) -> str | None:
        """Why the errors can tell nothing, if so."""
        if len(self.data) - self.terms.shape[1] < MIN_SPARE_ROWS:
            return f"It takes {MIN_SPARE_ROWS} more rows than the fit has terms."
        exact = self.errors.std() <= 1e-10 * self.data.target.std()
        return "The fit is exact, so there are no errors to examine." if exact else None


def linearity(residuals: Residuals) -> CheckResult:
    """Whether curved terms would explain much of the errors."""
    room = (len(residuals.data) - residuals.terms.shape[1]) // 3
    errors = _standard(residuals.errors)
    straight = _least_squares(errors, residuals.terms)
    bent = _least_squares(errors, np.c_[residuals.terms, residuals.bends[:, :room]])
    if (added := straight.spare_rows - bent.spare_rows) <= 0:
        return CheckResult(
            True, "The fields take too few values for a curve to differ from a line."
        )
    statistic = (straight.squares - bent.squares) / added / (bent.squares / bent.spare_rows)
    p = fdtrc(added, bent.spare_rows, statistic)
    share = max(1 - bent.squares / bent.spare_rows / (straight.squares / straight.spare_rows), 0)
    evidence = f"RESET F = {statistic:,.2f}, {_p(p)}. Curves explain {share:.1%} of the errors."
    return CheckResult(not (p < SIGNIFICANCE and share >= CURVED_SHARE), evidence)


def independence(residuals: Residuals) -> CheckResult:
    """Whether errors are unrelated to those that are near in time or in place."""
    checks = []
    if (series := in_time(residuals)) is not None:
        statistic = float(np.square(np.diff(series)).sum() / (series @ series))
        checks.append((f"Durbin–Watson = {statistic:.2f}", 1 - statistic / 2, len(series)))
    if (pairs := on_map(residuals)) is not None:
        moran = float(pairs[0] @ pairs[1] / (pairs[0] @ pairs[0] or 1))
        checks.append((f"Moran's I = {moran:.2f}", moran, len(pairs[0]) * NEIGHBOURS // 2))
    if not checks:
        return CheckResult(None, "The table has neither sale dates nor coordinates.")
    # Independent errors give either correlation a variance near one over the number of pairs.
    tests = [(name, abs(r), 2 * ndtr(-abs(r) * math.sqrt(count))) for name, r, count in checks]
    holds = not any(p < SIGNIFICANCE and size >= CORRELATION for _, size, p in tests)
    return CheckResult(holds, " ".join(f"{name}, {_p(p)}." for name, _, p in tests))


def constant_variance(residuals: Residuals) -> CheckResult:
    """Whether errors are about as large for all rows."""
    errors, sentences, holds = _standard(residuals.errors), [], True
    squares = np.column_stack([residuals.terms[:, 0], _standard(residuals.fitted), residuals.bends])
    for name, terms in (("Breusch–Pagan LM", residuals.terms), ("On squared terms, LM", squares)):
        if 1 < terms.shape[1] < len(errors) / 2:
            unexplained = _least_squares(_standard(errors**2), terms).squares
            statistic = len(errors) * float(np.var(_standard(errors**2))) - unexplained
            p = chdtrc(terms.shape[1] - 1, max(statistic, 0))
            expected = _least_squares(np.abs(errors), terms).fitted
            calmest, *_, noisiest = np.array_split(errors[np.argsort(expected)], 5)
            ratio = math.sqrt(np.mean(noisiest**2) / (np.mean(calmest**2) + 1e-12))
            sentences.append(f"{name} = {statistic:,.2f}, {_p(p)}, spread ratio {ratio:.1f}.")
            holds &= not (p < SIGNIFICANCE and ratio >= SPREAD_RATIO)
    if not sentences:
        return CheckResult(None, "It takes twice as many rows as terms.")
    return CheckResult(holds, " ".join(sentences))


def normality(residuals: Residuals) -> CheckResult:
    """Whether errors are about normal, by Jarque and Bera's test."""
    errors = _standard(residuals.errors)
    skew, kurtosis = np.mean(errors**3), np.mean(errors**4) - 3
    statistic = len(errors) / 6 * (skew**2 + kurtosis**2 / 4)
    p, matters = chdtrc(2, statistic), abs(skew) >= SKEW or abs(kurtosis) >= KURTOSIS
    evidence = f"Jarque–Bera = {statistic:,.2f}, {_p(p)}. "
    evidence += f"Skewness {skew:.2f}, excess kurtosis {kurtosis:.2f}."
    return CheckResult(not (p < SIGNIFICANCE and matters), evidence)


def inflation_factors(residuals: Residuals) -> dict[str, float]:
    """Each number field's VIF against the others, largest first."""
    if len(residuals.numbers) < 2:
        return dict.fromkeys(residuals.numbers, 1.0)
    # These few rows have the same correlations as all of them, so each regression is quick.
    root = np.linalg.qr(np.column_stack(list(residuals.numbers.values()))).R
    factors = {}
    for column, name in enumerate(residuals.numbers):
        unexplained = _least_squares(root[:, column], np.delete(root, column, axis=1)).squares
        factors[name] = float(len(residuals.data) / unexplained) if unexplained else math.inf
    return dict(sorted(factors.items(), key=lambda pair: -pair[1]))


def no_collinearity(factors: dict[str, float]) -> CheckResult:
    """Whether no field repeats the others, by these variance inflation factors."""
    if len(factors) < 2:
        return CheckResult(True, "There are no two number fields to repeat each other.")
    each = (f"{name} {f'{vif:,.2f}' if vif < 1e9 else 'infinite'}" for name, vif in factors.items())
    return CheckResult(max(factors.values()) < INFLATION, f"VIF: {'; '.join(list(each)[:12])}.")


def in_time(residuals: Residuals) -> Floats | None:
    """The errors by date. Those of one day are shuffled, since a file's order means nothing."""
    dates = residuals.data.dates
    if dates is None or not np.ptp(dates):
        return None
    return residuals.errors[np.lexsort((np.random.default_rng(0).random(len(dates)), dates))]


def on_map(residuals: Residuals) -> tuple[Floats, Floats] | None:
    """Each located row's error, and the mean error of its nearest neighbours."""
    if not (coordinates := coordinates_of(residuals.data.schema)):
        return None
    points = coordinates.to_cartesian(residuals.data.raw_features)
    located = ~np.isnan(points[:, 0])
    if located.sum() <= 2 * NEIGHBOURS:
        return None
    errors = residuals.errors[located] - residuals.errors[located].mean()
    nearest = KDTree(points[located]).query(points[located], k=NEIGHBOURS + 1)[1]
    others = nearest != np.arange(len(errors))[:, None]
    return errors, (errors[nearest] * others).sum(axis=1) / others.sum(axis=1)


class _Regression(NamedTuple):
    fitted: Floats
    squares: float  # The sum of the squared residuals.
    spare_rows: int  # The residuals' degrees of freedom.


def _least_squares(y: Floats, terms: Floats) -> _Regression:
    weights, _, rank, _ = np.linalg.lstsq(terms, y)
    fitted = terms @ weights
    return _Regression(fitted, np.square(y - fitted).sum(), len(y) - int(rank))


def _standard(values: Floats) -> Floats:
    standard: Floats = (values - values.mean()) / safe_std(values)
    return standard


def _p(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
