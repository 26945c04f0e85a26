import numpy as np
import pytest
from statsmodels.regression.linear_model import OLS
from statsmodels.stats.diagnostic import het_breuschpagan
from statsmodels.stats.outliers_influence import variance_inflation_factor
from statsmodels.stats.stattools import durbin_watson, jarque_bera

from valuer.model.market.sales_table import SalesTable
from valuer.schemas.fields import Field, Schema, Target
from valuer_training.data.dataset import Dataset
from valuer_training.data.spec import Spec
from valuer_training.evaluation import assumptions
from valuer_training.features.design import make_design

ROWS = 2_000
FIELDS = [Field(name=name, kind="number") for name in ("a", "b", "c", "lat", "lon")]
SCHEMA = Schema(
    fields=(*FIELDS, Field(name="sold", kind="date")),
    target=Target(name="y"),
    latitude="lat",
    longitude="lon",
    date="sold",
)


def residuals_of(seed, flaw=None):
    random = np.random.default_rng(seed)
    a, b, c, noise = random.normal(size=(4, ROWS))
    (lat, lon), day = random.uniform(50, 51, (2, ROWS)), 738_000 + random.permutation(ROWS)
    errors = {
        "curve": noise + 0.5 * c**2,
        "time": noise + np.sin(day / 25),
        "place": noise + np.sin(lat * 25) * np.sin(lon * 25),
        "funnel": noise * np.exp(0.3 * a),
        "bow tie": noise * (0.4 + np.abs(a)),
        "tails": random.standard_t(3, ROWS),
        "skew": random.exponential(size=ROWS),
    }.get(flaw, noise)
    c = a + 0.1 * c if flaw == "twins" else c
    rows = np.arange(ROWS)
    data = Dataset(
        SCHEMA, SalesTable.of(SCHEMA, np.c_[a, b, c, lat, lon, day], 3 * a - 2 * b + errors), rows
    )
    return assumptions.Residuals(data, make_design(data, Spec(target="y", method="linear")))


def failures(seed, flaw=None):
    residuals = residuals_of(seed, flaw)
    tests = ("linearity", "independence", "constant_variance", "normality")
    found = {name: getattr(assumptions, name)(residuals) for name in tests}
    found["no_collinearity"] = assumptions.no_collinearity(assumptions.inflation_factors(residuals))
    return {name for name, finding in found.items() if finding.holds is not True}


def test_sound_tables_pass_all_five():
    assert sum(not failures(seed) for seed in range(100)) >= 95


@pytest.mark.parametrize(
    ("flaw", "assumption"),
    [
        ("curve", "linearity"), ("time", "independence"), ("place", "independence"),
        ("funnel", "constant_variance"), ("bow tie", "constant_variance"), ("tails", "normality"),
        ("skew", "normality"), ("twins", "no_collinearity"),
    ],
)  # fmt: skip
def test_a_plain_breach_fails(flaw, assumption):
    assert all(assumption in failures(seed, flaw) for seed in range(5))


@pytest.mark.parametrize("flaw", [None, "twins"])
def test_the_statistics_are_those_of_statsmodels(flaw):
    residuals = residuals_of(3, flaw)
    errors, terms = residuals.errors, residuals.terms
    bent = OLS(errors, np.c_[terms, residuals.bends]).fit()
    for check, (statistic, p, *_) in (
        (assumptions.linearity, bent.compare_f_test(OLS(errors, terms).fit())),
        (assumptions.constant_variance, het_breuschpagan(errors, terms)),
        (assumptions.normality, jarque_bera(errors)),
    ):
        assert f"= {statistic:,.2f}, p = {p:.3f}" in check(residuals).evidence
    in_time = durbin_watson(assumptions.in_time(residuals))
    assert f"Watson = {in_time:.2f}" in assumptions.independence(residuals).evidence
    numbers = np.column_stack([*residuals.numbers.values(), np.ones(ROWS)])
    theirs = {n: variance_inflation_factor(numbers, i) for i, n in enumerate(residuals.numbers)}
    assert assumptions.inflation_factors(residuals) == pytest.approx(theirs)
