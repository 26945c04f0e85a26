"""The model knows time: own sales, the index, backtests, and no sight of the future."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import valuer
from tests.support.fixtures import records, resales, sales
from valuer.schemas.options import Options

HOMES = resales()
FIRST, SECOND = HOMES[:500], HOMES[500:]


def predictions(model, rows, **options):
    return model.predict(rows, **options).prediction.to_numpy()


def test_an_own_sale_helps_once_it_is_180_days_old(trained_store):
    model, prices = trained_store.load("resales"), SECOND.price.to_numpy()
    errors = [np.log(predictions(model, SECOND, own_sales=use) / prices).std() for use in (1, 0)]
    assert errors[0] < 0.5 * errors[1]
    row, sold = records(FIRST)[0], pd.Timestamp(FIRST.sold[0])
    for days, used in ((180, False), (181, True)):
        asked = {"as_of": sold + pd.Timedelta(days=days), "comparables": 1}
        result, without = (model.predict(row, own_sales=use, **asked) for use in (True, False))
        assert [sale.used for sale in result.history] == [used]
        assert (result.prediction != without.prediction) == used


def test_no_later_sale_reaches_a_row_by_any_feature_of_sales(trained_store):
    predictor = trained_store.store.load("resales")
    options = Options(as_of="2024-06-01")
    inputs = predictor.check_rows(records(FIRST[:50]), options)
    forward, market = predictor.predict_arrays(inputs, options).forward, predictor.artifact.market
    raised = 9.0 * (market.days > pd.Timestamp("2024-06-01").toordinal())
    market = replace(market, records=market.records + raised[:, None] * [2, 1])
    features = predictor.artifact.with_market(market).estimator.features
    assert (features.compute(forward.inputs)[0] == forward.features).all()
    later = predictor.predict_arrays(inputs, Options(as_of="2025-06-01")).forward
    moved = np.abs(features.compute(later.inputs)[0] - later.features).max(axis=0)
    of_prices = features.spans.keys() - {"columns", "hedonic", "quick_resale"}
    assert all(moved[features.spans[tag]].max() > 0.01 for tag in of_prices)
    # That block reads only dates. Each home sold once more 730 days after its first sale.
    since = (pd.Timestamp("2024-06-01") - pd.to_datetime(FIRST.sold[:50])).dt.days
    age = since.where(since <= 730, since - 730)
    expected = (1 - age / 730).where(age > 0, 0).tolist()
    assert forward.features[:, features.spans["quick_resale"][0]] == pytest.approx(expected)


def test_a_row_number_in_id_is_not_taken_for_a_property(trained_store):
    model, (one, other) = trained_store.load(), records(sales(300)[:2])
    asked = {"comparables": 1, "as_of": "2024-06-01"}
    assert len(model.predict(one, **asked).history) == 1
    misnumbered = model.predict(other | {"id": one["id"]}, **asked)
    assert [sale.value for sale in misnumbered.history] == [other["price"]]
    assert (misnumbered.subject.id, misnumbered.subject.matched_by) == (other["id"], "place")
    assert model.predict(other | {"id": one["id"], "lon": 13.2}, **asked).history == []


def test_as_of_overrides_the_date_by_every_road(trained_store, server, workspace):
    rows, model = sales(3, seed=1).drop(columns="price"), trained_store.load()
    expected = predictions(model, rows.assign(sold="2023-03-01")).tolist()
    assert predictions(model, rows, as_of="2023-03-01").tolist() == expected
    answers = server.post("/predict/sales?as_of=2023-03-01", json=records(rows)).json()
    assert [(a["prediction"], a["as_of"]) for a in answers] == [(p, "2023-03-01") for p in expected]
    file = workspace.save(rows.assign(sold="soon"))
    done = trained_store.run("predict", file, "--model", "sales", "--as-of", "2023-03-01")
    assert done.table.prediction.map(float).tolist() == expected


def test_a_kind_of_home_has_its_own_trend(workspace):
    town = sales(1_200).drop(columns=["lat", "lon"])
    years = (pd.to_datetime(town.sold) - pd.Timestamp("2022-01-01")).dt.days / 365
    workspace.train(town.assign(price=town.price * np.exp(0.2 * years * (town.kind == "villa"))))
    model, rises = workspace.load(), {}
    for kind in ("flat", "villa"):
        rows = town[:100].assign(kind=kind)
        early, late = (predictions(model, rows, as_of=day) for day in ("2022-04-01", "2023-12-31"))
        rises[kind] = np.log(late / early).mean()
    assert rises["villa"] - rises["flat"] > 0.15


def test_the_index_is_of_constant_quality(workspace, trained_store, server):
    town = sales(1_500)
    workspace.train(town[(town.sold > "2023") == (town.area > 80)], "--method", "linear")
    first, *_, last = workspace.load().index().points
    assert (first.value, last.value) == (100, pytest.approx(121, abs=6))
    printed = json.loads(trained_store.run("index", "sales", "--json").out)
    assert printed == server.get("/models/sales/index").json()
    assert printed["period"] == "quarter"
    by_kind = json.loads(trained_store.run("index", "sales", "--by", "kind", "--json").out)
    assert by_kind == server.get("/models/sales/index?by=kind").json()
    assert [group["group"] for group in by_kind["groups"]] == ["flat", "house", "villa"]
    assert "kind: villa" in trained_store.run("index", "sales", "--by", "kind").out
    assert server.get("/models/sales/index?by=area").json()["detail"][0]["loc"] == ["query", "by"]
    report = server.get("/models/sales/report").text
    assert "Price index by kind of property" in report
    assert "Scores by kind of property" in report
    assert "no sale dates" in server.get("/models/price/index").json()["detail"]


def test_directions_hold_exactly(workspace):
    town = sales(400)
    workspace.train(town, "--increasing", "area", "--decreasing", "rooms")
    for row in records(town[:15]):
        for name, sign, steps in (("area", 1, np.arange(20, 260, 1.5)), ("rooms", -1, range(12))):
            found = workspace.load().predict([row | {name: float(step)} for step in steps])
            assert (sign * np.diff([result.prediction for result in found]) >= -1e-6).all()


def test_a_backtest_sees_no_later_sale_and_stores_nothing(workspace):
    town = sales(500)
    doubled = town.assign(price=town.price * np.where(town.sold >= "2023-10", 2, 1))
    options = [
        "--target",
        "price",
        "--origins",
        "2",
        "--method",
        "linear",
        "--by",
        "month",
        "--json",
        "-o",
    ]
    done = workspace.run("backtest", workspace.save(doubled), *options, workspace.folder / "b.html")
    found = json.loads(done.out)
    calm, surprised = found["origins"]
    assert (calm["origin"], calm["train_rows"]) == ("2023-07-01", (town.sold < "2023-07").sum())
    assert (abs(calm["scores"]["bias"]) < 0.05, surprised["scores"]["bias"] < -0.45) == (True, True)
    assert [group["group"] for group in found["groups"]] == [f"2023-{m:02}" for m in range(7, 13)]
    assert any(
        '"2023-12", estimates run' in alert or "Overall" in alert for alert in found["alerts"]
    )
    assert "2023-10-01" in (workspace.folder / "b.html").read_text()
    assert workspace.store.names() == []
    twin = valuer.backtest(doubled, target="price", origins=2, method="linear")
    assert twin.overall["rmse"] == pytest.approx(found["overall"]["rmse"])
