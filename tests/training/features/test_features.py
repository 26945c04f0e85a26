"""Each step of fitting the features, against what it is there to do."""

import numpy as np
import pytest

from tests.support.datasets import dataset
from tests.support.fixtures import resales, sales
from valuer.model.blocks.hedonic import ESTIMATE
from valuer.model.blocks.kriging import KRIGED_PREMIUM
from valuer.model.transform import TargetTransform
from valuer_training.features import covariance
from valuer_training.features.curves import fit_curves
from valuer_training.features.feature_set import fit_features
from valuer_training.features.search import as_known_then


def features_of(table, **settings):
    data = dataset(table, **settings)
    return fit_features(data, TargetTransform("log"), 1.0)


def column(fitted, name):
    return fitted.data_matrix[:, fitted.features.position(name)]


def test_a_sales_weight_falls_by_e_in_three_years_down_to_a_floor():
    ages = np.resize([0, 1100, 2200, 5000], 200)
    days = (np.datetime64("2024-01-01") - ages).astype(str)
    weights = features_of(sales(200).assign(sold=days)).row_weights[:200]
    assert weights[:4] / weights[0] == pytest.approx([1, np.exp(-1), np.exp(-2), 0.05])
    assert weights.mean() == pytest.approx(1)


def test_a_wild_price_is_winsorized_before_the_learners_see_it():
    town = sales(300).drop(columns="sold")
    town.loc[7, "price"] *= 1_000
    excess = np.log(town.price) - features_of(town, keep_all_sales=True).y[:300]
    assert excess[7] > 5
    assert excess.drop(7).abs().max() < 1e-9


def test_the_block_holdout_repeats_some_rows_without_the_sales_of_their_cell():
    town = sales(900).drop(columns="sold")
    town = town.assign(lat=town.lat.round(2), lon=town.lon.round(2))
    premiums = np.random.default_rng(0).normal(0, 0.3, 900)[town.groupby(["lat", "lon"]).ngroup()]
    fitted = features_of(town.assign(price=(town.price * np.exp(premiums)).round(-2)))
    estimates, kriged = (
        fitted.matrix[:, fitted.features.position(n)] for n in (ESTIMATE, KRIGED_PREMIUM)
    )
    held = [estimates.tolist().index(estimate) for estimate in estimates[900:]]
    assert len(held) == pytest.approx(360, abs=40)
    assert (fitted.y[900:] == fitted.y[held]).all()
    assert fitted.row_weights[900:] == pytest.approx(fitted.row_weights[held])
    assert np.corrcoef(kriged[held], premiums[held])[0, 1] > 0.8
    assert np.corrcoef(kriged[900:], premiums[held])[0, 1] < 0.3


def test_the_neighbour_refit_tells_what_size_is_worth_from_where_large_homes_stand():
    town = sales(900).drop(columns=["sold", "rooms"])
    dear = np.sign(np.sin(130 * town.lat) * np.sin(90 * town.lon))  # No curve follows a chessboard.
    town["area"] = (town.area * np.exp(0.4 * dear)).round(1)
    noise = np.random.default_rng(0).normal(0, 0.03, len(town))
    town["price"] = (10_000 * town.area**0.5 * np.exp(0.3 * dear + noise)).round(-2)
    data = dataset(town)
    first = fit_curves(data, np.log(data.target), 1.0, {}).estimates[:, 0]
    refitted = column(features_of(town), "hedonic estimate")
    slopes = [np.polyfit(np.log(town.area), estimates, 1)[0] for estimates in (first, refitted)]
    assert 0.5 < slopes[1] < slopes[0] - 0.1


def test_a_training_row_sees_only_sales_from_1_to_90_days_before_it():
    inputs = as_known_then(dataset(sales(2_000)))
    assert set(inputs.days - inputs.cutoffs) == set(range(1, 91))


def test_the_lag_keeps_a_days_shock_out_of_its_own_features():
    days = np.datetime64("2022-01-01") + 20 * (np.arange(900) % 36)
    shock = np.random.default_rng(0).normal(0, 0.3, 36)[np.arange(900) % 36]
    town = sales(900).assign(sold=days.astype(str))
    fitted = features_of(town.assign(price=(town.price * np.exp(shock)).round(-2)))
    premium = fitted.curves.y - column(fitted, "hedonic estimate")
    assert np.corrcoef(column(fitted, KRIGED_PREMIUM), premium)[0, 1] < 0.05


def test_the_kriging_gradient_is_that_of_its_likelihood(monkeypatch):
    fits, maximised = [], covariance._maximised
    monkeypatch.setattr(covariance, "_maximised", lambda *a: fits.append(a) or maximised(*a))
    features_of(resales(150), increasing=("none",))
    likelihood, start, usual, iterations = fits[0]
    steps = 0.02 * np.eye(len(start))
    differences = [(likelihood(start + s)[0] - likelihood(start - s)[0]) / 0.04 for s in steps]
    np.testing.assert_allclose(likelihood(start)[1].sum(axis=0), differences, rtol=0.01, atol=5e-3)
    assert (
        likelihood(maximised(likelihood, start, usual, iterations))[0] < likelihood(start)[0] - 10
    )
