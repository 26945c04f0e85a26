"""Comparables, confidence and reasons, as a valuer must defend them."""

import re

import numpy as np
import pandas as pd
import pytest

import valuer
from tests.support.fixtures import ROW, records, sales, seattle

SUBJECTS = records(seattle().query("sale_date > '2016-06'").drop(columns="sale_price")[:40])


def codes(result):
    return {warning.code for warning in result.warnings}


def test_the_grid_adds_up_and_holds_neither_the_subject_nor_the_future(trained_store):
    results = trained_store.load("seattle").predict(SUBJECTS, comparables=5)
    for row, result in zip(SUBJECTS, results, strict=True):
        sold = result.comparables
        assert len({row["pinx"], *(sale.id for sale in sold)}) == 6
        assert max(sale.date for sale in sold) <= result.as_of == row["sale_date"]
        assert result.history[0].date == row["sale_date"]
        for sale in sold:
            adjusted = sale.value + sum(each.amount for each in sale.adjustments)
            assert adjusted == pytest.approx(sale.adjusted_value)
        assert sum(sale.weight for sale in sold) == pytest.approx(1)
        indicated = sum(sale.weight * sale.adjusted_value for sale in sold)
        assert indicated == pytest.approx(result.indicated_value)
    assert np.median([sale.distance_km for each in results for sale in each.comparables]) < 1.2


def test_a_dear_sale_stays_dear(trained_store):
    predictor = trained_store.store.load("sales")
    row, sold = records(sales(1, seed=1)), predictor.artifact.sales
    before = valuer.Model(predictor).predict(row[0], comparables=1).comparables[0]
    sold.prices[sold.ids.index(before.id)] *= 1.5
    after = valuer.Model(predictor).predict(row[0], comparables=1).comparables[0]
    assert after.adjusted_value == pytest.approx(1.5 * before.adjusted_value)


def test_limits_narrow_the_comparables_and_too_few_draw_a_warning(trained_store):
    model, row = trained_store.load("seattle"), SUBJECTS[0]
    result = model.predict(row, comparables=20, max_km=0.3, max_age_days=120)
    oldest = str(pd.Timestamp(row["sale_date"]) - pd.Timedelta(days=120))[:10]
    assert 0 < len(result.comparables) < 20
    assert all(sale.distance_km <= 0.3 and sale.date >= oldest for sale in result.comparables)
    assert "weak_comparables" in codes(result)
    assert "weak_comparables" in codes(model.predict(row | {"tot_sf": 9_000}, comparables=3))


def test_without_places_or_dates_comparables_are_alike(trained_store):
    model, row = trained_store.load("placeless"), records(sales(1, seed=1))[0] | {"area": 90}
    for sale in model.predict(row, comparables=3).comparables:
        assert (sale.distance_km, sale.date, sale.fields["kind"]) == (None, None, row["kind"])
        assert sale.fields["area"] == pytest.approx(90, rel=0.15)
    with pytest.raises(valuer.InputError, match="without coordinates"):
        model.predict(row, comparables=3, max_km=1)


def test_confidence_is_calibrated_and_falls_with_time(trained_store):
    model = trained_store.load()
    scored = model.predict(sales(1_000, seed=4).query("sold > '2022-07'"))
    errors = (scored.price / scored.prediction - 1).abs()
    assert (errors <= 0.1).mean() == pytest.approx(scored.confidence.mean(), abs=0.07)
    assert (errors <= scored.fsd).mean() == pytest.approx(0.68, abs=0.08)
    row = records(sales())[0]
    now, later = (model.predict(row, as_of=day).confidence for day in ("2024-01-01", "2025-06-01"))
    assert (now.grade, later.grade) == ("high", "low")
    assert later.score < now.score


def test_reasons_are_in_words_and_place_is_one_factor(trained_store):
    result = trained_store.load("seattle").predict(SUBJECTS[0] | {"tot_sf": 3_140}, explain=True)
    parts = {part.factor: part for part in result.explanation.contributions}
    assert re.fullmatch(
        r"Living area of 3,140 square feet, against a typical [\d,]+ for its kind, adds \$[\d,]+\.",
        parts["tot_sf"].text,
    )
    assert {"location", "area", "latitude"} & parts.keys() == {"location"}
    assert "together with Age since renovation" in parts["age"].text
    unknown = trained_store.load("seattle").predict(SUBJECTS[0] | {"pinx": None}, explain=True)
    assert "Its own" not in "".join(part.text for part in unknown.explanation.contributions)


def test_fields_that_contradict_each_other(trained_store):
    model, row = trained_store.load("seattle"), SUBJECTS[0]
    farthest = max(SUBJECTS, key=lambda other: abs(other["latitude"] - row["latitude"]))
    assert "inconsistent" in codes(model.predict(row | {"area": farthest["area"]}))
    assert "inconsistent" in codes(
        trained_store.load("price").predict(ROW | {"total_bedrooms": 4_000})
    )
    assert not any("inconsistent" in codes(result) for result in model.predict(SUBJECTS))


def test_a_district_that_no_nearby_sale_has_is_warned_of(trained_store):
    model, sold = trained_store.load("seattle"), seattle().drop(columns=["pinx", "sale_price"])
    homes, places = (sold.sample(400, random_state=n).reset_index(drop=True) for n in (0, 1))
    # Each move is about 2 km, which is within the reach of many a district.
    moved = homes.assign(latitude=homes.latitude + 0.018)
    gaps = np.hypot(
        moved.latitude.to_numpy()[:, None] - sold.latitude.to_numpy(),
        0.674 * (moved.longitude.to_numpy()[:, None] - sold.longitude.to_numpy()),
    )
    near = sold.area.to_numpy()[np.argpartition(gaps, 100)[:, :100]]
    is_foreign = (near != moved.area.to_numpy()[:, None]).all(axis=1)
    assert is_foreign.sum() > 100
    assert model.predict(moved).warnings[is_foreign].str.contains("inconsistent").all()
    assert model.predict(places).warnings.str.contains("inconsistent").mean() < 0.01


def test_a_district_may_be_a_number(workspace):
    town = sales(900).assign(
        area_no=lambda t: 1 + (t.lat - 52) // 0.034 * 3 + (t.lon - 13) // 0.051
    )
    workspace.train(town, "--method", "linear")
    assert not workspace.manifest().schema_.fields[-1].levels
    model, row = (
        workspace.load(),
        records(town.drop(columns="id"))[0] | {"lat": 52.01, "lon": 13.01},
    )
    assert "inconsistent" not in codes(model.predict(row | {"area_no": 1}))
    messages = [warning.message for warning in model.predict(row | {"area_no": 4}).warnings]
    assert any('has this "area_no". The nearest has "1"' in message for message in messages)


def test_scores_by_group_name_the_biased_one(trained_store):
    later = sales(400, seed=5)
    later.loc[later.kind == "villa", "price"] *= 2
    found = trained_store.load().evaluate(later, by="kind")
    assert [group.group for group in found.groups] == ["flat", "house", "villa"]
    assert found.groups[2].scores["within_20"] == 0
    assert {alert.split(",")[0] for alert in found.alerts} <= {"Overall", 'In "villa"'}
    assert any('In "villa", estimates run' in alert for alert in found.alerts)
    low, high = found.scores["ratio_study_intervals"]["cod"]
    assert low < found.scores["cod"] < high
