"""Fits against published values, and the honesty of their scores."""

import warnings

import numpy as np
import pandas as pd
import pytest

from tests.support.fixtures import records, resales, sales, shared
from valuer.model.inputs import model_inputs
from valuer.model.transform import TargetTransform
from valuer.tables.frames import frame_table
from valuer.tables.table import ReadOptions
from valuer_training.data.spec import Spec
from valuer_training.data.splits import latest_windows, random_folds
from valuer_training.features.feature_set import fit_features
from valuer_training.intake.prepare import prepare
from valuer_training.learners.parallel import single_threaded

LINE = "x,y\n1,2\n2,3\n3,5\n4,4\n"


def fitted(workspace, table, *options, target="y"):
    workspace.train(table, *options, target=target)
    fit = workspace.manifest().fit
    return [fit["intercept"], *fit["coefficients"].values()]


def test_the_four_point_line_has_no_interval(workspace):
    assert fitted(workspace, LINE, "--method", "linear") == pytest.approx([1.5, 0.8], rel=1e-12)
    result = workspace.load().predict({"x": 2})
    assert (result.interval, [w.code for w in result.warnings]) == (None, ["no_interval"])


def test_longley(workspace):
    certified = [
        -3482258.63459582, 15.0618722713733, -0.0358191792925910, -2.02022980381683,
        -1.03322686717359, -0.0511041056535807, 1829.15146461355,
    ]  # fmt: skip
    assert fitted(workspace, shared("longley.csv"), "--method", "linear") == pytest.approx(
        certified, rel=1e-9
    )


def test_pontius(workspace):
    certified = [0.673565789473684e-3, 0.732059160401003e-6, -0.316081871345029e-14]
    found = fitted(workspace, shared("pontius.csv"), "--method", "linear", "--degree", "2")
    assert found == pytest.approx(certified, rel=1e-9, abs=0)
    assert list(workspace.manifest().fit["coefficients"]) == ["x", "x^2"]


def test_admissions(workspace):
    found = fitted(
        workspace,
        shared("admissions.csv"),
        "--penalty",
        "none",
        "--categorical",
        "rank",
        target="admit",
    )
    assert found == pytest.approx(
        [-3.989979, 0.002264, 0.804038, -0.675443, -1.340204, -1.551464], abs=1e-5
    )
    assert list(workspace.manifest().fit["coefficients"])[2:] == ["rank=2", "rank=3", "rank=4"]


@pytest.mark.parametrize(
    "options",
    [["--method", "linear"], ["--above", "median"], ["--above", "median", "--solver", "sgd"]],
)
def test_l1_gives_exact_zeros(workspace, options):
    weights = fitted(
        workspace, sales(), *options, "--penalty", "l1", "--C", "0.03", target="price"
    )[1:]
    assert 0 < weights.count(0) < len(weights)


@pytest.mark.parametrize(("file", "target"), [("telco.csv", "Churn"), ("penguins.csv", "species")])
def test_sgd_reaches_the_default_solvers_loss(workspace, file, target):
    workspace.train(shared(file), target=target, name="newton")
    workspace.train(shared(file), "--solver", "sgd", target=target)
    losses = workspace.manifest().fit["loss_per_epoch"]
    assert losses[-1] < losses[0]
    assert workspace.manifest().test["log_loss"] == pytest.approx(
        workspace.manifest("newton").test["log_loss"], rel=0.01
    )


def test_a_solver_stays_quiet_when_another_thread_resets_the_filters():
    with warnings.catch_warnings(record=True) as shown, single_threaded():
        warnings.resetwarnings()
        warnings.warn("The solver did not converge.", stacklevel=1)
    assert shown == []


def test_perfect_separation_says_so(workspace):
    table = pd.DataFrame({"x": np.arange(40) * 1.5, "y": ["no"] * 20 + ["yes"] * 20})
    assert "Perfect separation" in workspace.train(table, "--penalty", "none", target="y").err


def test_the_trend_is_found_and_an_undated_row_is_of_the_latest_day(trained_store):
    row, model = records(sales())[0], trained_store.load()
    early, last = (
        model.predict(row | {"sold": day}).prediction
        for day in (min(sales().sold), max(sales().sold))
    )
    assert last / early == pytest.approx(np.exp(0.2), rel=0.06)
    assert model.predict(row | {"sold": None}).prediction == last


def test_the_newest_sales_are_tested_and_then_all_are_fitted(workspace):
    workspace.train(sales(600), "--method", "linear")
    evaluation = workspace.manifest().evaluation
    assert (evaluation.method, evaluation.refitted) == ("newest_sales", True)
    assert evaluation.test_rows == pytest.approx(120, abs=3)
    assert len(workspace.store.load("sales").artifact.sales) == 600


def test_a_fold_keeps_a_property_whole_and_a_time_split_keeps_its_earlier_sales():
    table = resales()
    data = prepare(frame_table(table), Spec(target="price"), ReadOptions()).data
    for split in random_folds(data, 5, 0):
        assert len(split.test) > 100
        assert not set(table.parcel[split.train]) & set(table.parcel[split.test])
    for split in latest_windows(data, 2):
        assert table.sold[split.train].max() < table.sold[split.test].min()
        assert set(table.parcel[split.test]) <= set(table.parcel[split.train])


def test_no_sale_sees_its_own_property_among_its_comparables():
    noise = sales(300).assign(price=sales(300, seed=5).price, sold="2023-01-01")
    twice = pd.concat([noise, noise.assign(sold="2023-06-01")])
    data = prepare(frame_table(twice), Spec(target="price"), ReadOptions()).data
    fit, later = fit_features(data, TargetTransform("log"), 1.0), slice(300, 600)
    nearest = fit.features.position("value of the 3 nearest")
    assert abs(np.corrcoef(fit.matrix[later, nearest], fit.y[later])[0, 1]) < 0.25
    unguarded = fit.features.compute(model_inputs(data.raw_features, data.schema))[0]
    assert np.corrcoef(unguarded[later, nearest], fit.y[later])[0, 1] > 0.8


def test_a_table_of_only_identifiers_dates_and_prices_gives_the_markets_level(workspace):
    town = sales(200)[["id", "sold", "price"]]
    workspace.train(town.assign(sold=np.where(town.sold < "2023", "2022-06-01", "2023-06-01")))
    typical = town.price[town.sold >= "2023"].median()
    assert workspace.load().predict({"sold": "2023-06-01"}).prediction == pytest.approx(
        typical, rel=0.1
    )


def test_a_useless_model_says_so(workspace):
    done = workspace.train(sales(300).assign(price=sales(300, seed=5).price), "--method", "linear")
    assert "Do not rely on this model" in done.out


@pytest.mark.parametrize("absent", [["area"], ["kind"], ["lat", "lon"], ["area", "rooms", "kind"]])
def test_intervals_allow_for_what_was_filled_in(trained_store, absent):
    rows = sales(500, seed=3).drop(columns=absent)
    given = trained_store.load().predict(rows, allow_missing=True)
    assert 0.85 < given.price.between(given.low, given.high).mean() < 0.98
