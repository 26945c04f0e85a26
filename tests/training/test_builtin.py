"""The built-in models stay near their published figures.

A gate on test rows is two standard errors wide, so that it catches a fault and invites no tuning.
`make bench-accuracy` holds the targets themselves.
"""

import numpy as np
import pandas as pd
import pytest

import valuer
from tests.support.fixtures import california, districts, records, seattle, shared


@pytest.mark.parametrize("split", ["train", "test"])
def test_the_shipped_rows_are_colabs(split):
    theirs = pd.read_csv(shared(f"california_housing_{split}.csv"))
    ours = california(split)[theirs.columns]
    np.testing.assert_allclose(
        *(t.sort_values(list(t.columns)).to_numpy(float) for t in (ours, theirs))
    )


def test_least_squares(trained_store):
    manifest = trained_store.manifest("price-linear")
    assert manifest.test["mse"] == pytest.approx(4867205486.9288, rel=1e-9)
    assert manifest.train["mse"] == pytest.approx(4824523173.9269, rel=1e-9)
    assert manifest.fit["intercept"] == pytest.approx(-3620600.892974, rel=1e-9)
    assert manifest.fit["coefficients"]["median_income"] == pytest.approx(40507.068359, rel=1e-9)


def test_price(trained_store):
    scores, y_true = trained_store.manifest("price").test, california().median_house_value
    scored = trained_store.load("price").predict(districts())
    assert scores["rmse"] == pytest.approx(np.sqrt(np.mean((scored.prediction - y_true) ** 2)))
    assert scores["rmse"] <= 41_500
    assert 0.88 <= scores["interval_coverage"] <= 0.92
    assert scores["interval_width"] <= 100_000
    inside = y_true.between(scored.low, scored.high)
    assert inside.groupby(pd.qcut(scored.prediction, 5)).mean().min() >= 0.86


@pytest.mark.parametrize("level", [0.5, 0.8, 0.95])
def test_coverage_at_other_levels(trained_store, level):
    scored = trained_store.load("price").predict(districts(), level=level)
    inside = california().median_house_value.between(scored.low, scored.high)
    assert inside.mean() == pytest.approx(level, abs=0.02)


def test_ordinary_rows_seldom_draw_a_warning(trained_store):
    results = trained_store.load("price").predict(records(districts()))
    assert np.mean([any(w.code != "at_cap" for w in r.warnings) for r in results]) <= 0.02


def test_class(trained_store):
    manifest = trained_store.manifest("class")
    assert manifest.schema_.target.above == 180_400
    assert manifest.test["accuracy"] >= 0.909
    assert manifest.test["log_loss"] <= 0.232
    assert manifest.test["calibration_error"] <= 0.027


def test_cars(trained_store):
    manifest = trained_store.manifest("cars")
    assert manifest.fit["coefficients"] == pytest.approx({"wt": -2.2064, "qsec": 0.5102}, abs=1e-4)
    assert manifest.evaluation.method == "cross_validation"


def test_seattle_on_its_newest_sales(trained_store):
    manifest = trained_store.manifest("seattle")
    assert manifest.evaluation.method == "newest_sales"
    assert manifest.test["rmse_log"] <= 0.188
    assert 0.87 <= manifest.test["interval_coverage"] <= 0.93
    assert manifest.subsets["resales"]["median_ape"] < manifest.subsets["first sales"]["median_ape"]


def test_a_backtest_beats_the_linear_baseline():
    rows = seattle().query("area in [15, 21, 22] and sale_date >= '2014'")
    auto, linear = (
        valuer.backtest(rows, target="sale_price", origins=2, method=method).overall
        for method in ("auto", "linear")
    )
    assert auto["median_ape"] < 0.9 * linear["median_ape"]
    assert 0.85 < auto["interval_coverage"] < 0.95
