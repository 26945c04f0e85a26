"""A market of flats, houses and shops, and the answers that common sense expects of it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import valuer
from tests.support.datasets import dataset
from tests.support.fixtures import records
from valuer.model.intervals import OUTLIER_SCORE
from valuer.schemas.options import Options
from valuer.tables.frames import frame_table
from valuer.tables.table import ReadOptions
from valuer_training.data.spec import Spec
from valuer_training.fitting.strata import with_chosen_strata
from valuer_training.intake.prepare import prepare

YEARLY_RISE = {"flat": 0.15, "house": 0.0, "shop": 0.0}
EAST_RISE = 0.08  # The district "east" rises by so much more a year.


def town(rows=1_500, seed=0):
    """Each of 300 addresses has one place and one premium. A shop's price is the least sure."""
    random, sites = np.random.default_rng(seed), np.random.default_rng(0)
    lat, lon, premium = *sites.uniform(0, 0.05, (2, 300)), sites.normal(0, 0.08, 300)
    site, day = random.integers(0, 300, rows), random.integers(0, 1_096, rows)
    kind = pd.Series(random.choice(["flat", "house", "shop"], rows, p=[0.5, 0.3, 0.2]))
    area = random.lognormal(4.4, 0.4, rows).round(1)
    land = np.where(kind == "house", random.lognormal(6, 0.4, rows).round(), 0)
    district = np.where(lon[site] > 0.025, "east", "west")
    rise = (kind.map(YEARLY_RISE) + EAST_RISE * (district == "east")) * day / 365
    logs = 8.5 + kind.map({"flat": 1.0, "house": 0.7, "shop": 0.9}) * np.log(area / 80) + 4
    logs += 0.05 * np.log1p(land) + 3 * lat[site] + premium[site] + rise
    logs += random.normal(0, kind.map({"flat": 0.05, "house": 0.08, "shop": 0.25}))
    return pd.DataFrame(
        {
            "sold": (np.datetime64("2021-01-01") + day).astype(str),
            "property_type": kind,
            "floor_area": area,
            "land_area": land,
            "rooms": (area / 25 + random.normal(0, 0.5, rows)).round().clip(1),
            "bathrooms": random.integers(1, 4, rows),
            "colour": random.choice(["red", "grey"], rows),
            "district": district,
            "lat": (52 + lat[site]).round(5),
            "lon": (13 + lon[site]).round(5),
            "price": np.exp(logs).round(-2),
        }
    )


def trained(table, tmp_path, **options):
    return valuer.train(table, target="price", models=tmp_path, report=False, **options)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    sold = town()
    sold.loc[:2, ["floor_area", "rooms", "colour"]] = None
    return trained(sold, tmp_path_factory.mktemp("kinds"))


LATER = town(1_200, seed=1).query("sold > '2022-06'").reset_index(drop=True)
SUBJECTS = records(LATER.drop(columns="price")[:60])


def test_comparables_are_of_the_subjects_kind_and_three_are_those_most_weighed(model):
    fives, twenties = (model.predict(SUBJECTS, comparables=count) for count in (5, 20))
    shared = []
    for row, five, twenty in zip(SUBJECTS, fives, twenties, strict=True):
        assert {sale.fields["property_type"] for sale in twenty.comparables} == {
            row["property_type"]
        }
        heaviest = sorted(twenty.comparables, key=lambda sale: sale.model_weight)[-5:]
        shared.append(len({s.sale_id for s in heaviest} & {s.sale_id for s in five.comparables}))
    assert min(shared) >= 2
    assert np.mean(shared) >= 3


def test_a_comparables_model_weight_is_how_its_price_moves_the_kriged_estimate(model):
    predictor = model._predictor
    features, sale = (
        predictor.artifact.estimator.features,
        model.predict(SUBJECTS[0], comparables=5),
    )
    heaviest = max(sale.comparables, key=lambda each: each.model_weight)
    options = Options()
    inputs = predictor.predict_arrays(predictor.check_rows(SUBJECTS[:1], options), options)
    row, kriged = [*features.market.sales.sale_ids].index(heaviest.sale_id), "kriged estimate"
    features.market.records[row, 0] += 1
    raised = features.compute(inputs.forward.inputs)[0] - inputs.forward.features
    features.market.records[row, 0] -= 1
    assert raised[0, features.position(kriged)] == pytest.approx(heaviest.model_weight)


@pytest.mark.parametrize("field", ["floor_area", "land_area", "bathrooms"])
@pytest.mark.parametrize("blank", [[], ["rooms"], ["floor_area", "land_area", "rooms"]])
def test_more_of_a_size_never_lowers_the_value(model, field, blank):
    rows = LATER.assign(**dict.fromkeys({*blank} - {field}))
    values = [
        model.predict(rows.assign(**{field: rows[field] * times}), allow_missing=True).prediction
        for times in (0.5, 1, 1.02, 1.5, 4)
    ]
    assert np.diff(values, axis=0).min() >= 0
    assert field == "bathrooms" or (values[-1] > values[0]).any()


def test_a_blank_area_is_estimated_warned_of_and_still_covered(model):
    whole, blank = model.predict(LATER), model.predict(LATER.assign(floor_area=None))
    large = LATER.floor_area > 140
    assert (blank.prediction / whole.prediction)[large].median() > 0.85
    assert blank.warnings.str.contains('filled_in: "floor_area" was left out and estim').all()
    assert ((blank.high / blank.low) > (whole.high / whole.low)).mean() > 0.95
    assert LATER.price.between(blank.low, blank.high).mean() >= 0.87
    assert not model.predict(LATER.assign(colour=None)).warnings.str.contains("filled_in").any()


def test_each_kind_gets_its_own_width_and_scores(model):
    scored = model.predict(LATER)
    inside = LATER.price.between(scored.low, scored.high).groupby(LATER.property_type).mean()
    assert inside.between(0.83, 0.97).all()
    kinds = model._predictor.manifest.kinds
    assert list(kinds) == ["flat", "house", "shop"]
    assert kinds["shop"]["median_ape"] > 2 * kinds["flat"]["median_ape"]


def test_the_index_follows_each_kind_and_each_district(model):
    def yearly(by):
        groups = model.index(by=by).groups
        assert sum(point.sales for group in groups for point in group.points) > 1_490
        return {g.group: np.log(g.points[-1].value / g.points[0].value) / 3 for g in groups}

    kinds, districts = yearly("property_type"), yearly("district")
    assert kinds["flat"] - kinds["house"] == pytest.approx(YEARLY_RISE["flat"], abs=0.03)
    assert districts["east"] - districts["west"] == pytest.approx(EAST_RISE, abs=0.025)
    assert model.index().groups == []
    with pytest.raises(
        valuer.InputError, match=r'no index by "rooms".*"property_type" or "district"'
    ):
        model.index(by="rooms")


def test_market_change_is_that_of_the_kind_and_district_and_one_place_has_no_location(model):
    in_one_place, errors = 0, []
    for row, result in zip(SUBJECTS, model.predict(SUBJECTS, comparables=10), strict=True):
        for sale in result.comparables:
            lines = {line.factor: line.amount for line in sale.adjustments}
            years = (pd.Timestamp(row["sold"]) - pd.Timestamp(sale.date)).days / 365
            rise = YEARLY_RISE[row["property_type"]] + EAST_RISE * (
                sale.fields["district"] == "east"
            )
            errors.append(np.log1p(lines.pop("market change", 0) / sale.value) - rise * years)
            in_one_place += sale.distance_km == 0
            assert sale.distance_km > 0 or "location" not in lines
            assert all(row[name] != sale.fields[name] for name in lines.keys() - {"location"})
            more = row["floor_area"] - (sale.fields["floor_area"] or row["floor_area"])
            assert lines.get("floor_area", 0) * more >= 0
    assert in_one_place > 20
    assert np.abs(errors).mean() < 0.02


def test_each_sentence_agrees_with_its_figures_and_compares_within_the_kind(model):
    typical_land = {}
    for row, result in zip(SUBJECTS, model.predict(SUBJECTS, explain=True), strict=True):
        parts = {part.factor: part for part in result.explanation.contributions}
        assert parts["property_type"].typical == row["property_type"]
        typical_land[row["property_type"]] = parts["land_area"].typical
        for part in parts.values():
            if part.value is not None and part.value == part.typical:
                assert (part.amount, part.text.endswith("makes no difference.")) == (0, True)
        for size in (parts["floor_area"], parts["land_area"], parts["bathrooms"]):
            assert size.amount * (size.value - size.typical) >= 0
    assert typical_land["flat"] == 0 < 300 < typical_land["house"]


def test_the_street_stands_in_for_coordinates(tmp_path):
    def streets(seed):
        random, premiums = np.random.default_rng(seed), np.random.default_rng(0).normal(0, 0.3, 40)
        street, sold = random.integers(0, 40, 400), town(400, seed)
        names = [f"{chr(65 + n % 20)}{'ao'[n // 20]}rden" for n in street]
        numbers = 400 * seed + np.arange(1, 401)
        addresses = [f"{n} {name} Street" for n, name in zip(numbers, names, strict=True)]
        kept = sold[["property_type", "floor_area"]]
        return kept.assign(
            address=addresses, price=(sold.floor_area * 3e3 * np.exp(premiums[street])).round(-2)
        )

    model, others = trained(streets(0), tmp_path), streets(1)
    typed = others.assign(address=others.address.str.replace("Street", "st.").str.upper())
    assert (model.predict(typed).prediction / others.price - 1).abs().median() < 0.08
    unplaced = model.predict(others.drop(columns="address"))
    assert unplaced.warnings.str.contains("filled_in.*the street is unknown").all()
    assert others.price.between(unplaced.low, unplaced.high).mean() > 0.85
    assert (unplaced.prediction / others.price - 1).abs().median() > 0.12
    result = model.predict(records(others)[0], comparables=5, explain=True)
    heaviest = max(result.comparables, key=lambda sale: sale.model_weight)
    assert heaviest.address.split()[1] == others.address[0].split()[1]
    assert "location" in {part.factor for part in result.explanation.contributions}


def prepared(table, **settings):
    spec = Spec(**{"target": "price"} | settings)
    return with_chosen_strata(prepare(frame_table(table), spec, ReadOptions(decimal=".")))


def directions(table, **settings):
    fields = prepared(table, **settings).data.schema.fields
    return {field.name: field.direction for field in fields if field.direction}


def test_what_was_chosen_by_default_does_not_bind_a_model_trained_like_it(tmp_path):
    trained(town(100), tmp_path, name="town", learners=["hedonic"])
    fewer = trained(
        town(100), tmp_path, like="town", ignore=["land_area", "property_type"], activate=False
    )
    assert {"land_area", "property_type"}.isdisjoint(fewer._predictor.schema.positions)


def test_the_strata_are_chosen_printed_and_can_be_overridden():
    sold = town(700)
    chosen = prepared(sold)
    assert chosen.data.schema.strata == "property_type"
    assert any('"property_type" gives 3 kinds' in note.template for note in chosen.notes)
    coded = sold.assign(
        property_type=sold.property_type.map({"flat": "a", "house": "b", "shop": "c"})
    )
    assert prepared(coded.rename(columns={"property_type": "q7"})).data.schema.strata == "q7"
    assert prepared(sold.drop(columns="property_type")).data.schema.strata is None
    assert prepared(sold, strata="None").data.schema.strata is None
    assert prepared(sold, strata="BATHROOMS").data.schema.kinds == ("1", "2", "3")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"strata": "tipe"}, "tipe"),
        ({"strata": "price"}, "is the target"),
        ({"strata": "floor_area"}, "the limit is 60 kinds"),
        ({"strata": "colour", "ignore": ("colour",)}, "not a fitted category"),
    ],
)
def test_unfit_strata_are_refused(settings, message):
    with pytest.raises(valuer.InputError, match=message):
        prepared(town(200), **settings)


def test_sizes_are_increasing_by_default_but_only_of_a_whole_price():
    sold = town(200)
    assert directions(sold) == {"floor_area": 1, "land_area": 1, "bathrooms": 1}
    assert directions(sold, increasing=("None",)) == {}
    assert directions(sold, increasing=("none", "rooms")) == {"rooms": 1}
    assert directions(sold, decreasing=("land_area",))["land_area"] == -1
    per_metre = sold.assign(rate=sold.pop("price") / sold.floor_area**1.5)
    assert directions(per_metre.drop(columns=["land_area", "bathrooms"]), target="rate") == {}


@pytest.mark.parametrize(
    ("name", "is_size"),
    [
        *((name, True) for name in ("area", "GrLivArea", "SqFtTotLiving", "Wohnfläche", "m2")),
        *((name, False) for name in ("area_code", "Market Area", "score", "tax per sqft")),
    ],
)
def test_a_size_is_known_by_its_name(name, is_size):
    sold = town(100)[["floor_area", "property_type", "price"]].rename(columns={"floor_area": name})
    assert (name in directions(sold)) == is_size


def test_a_sale_keeps_its_random_draws_when_others_are_added():
    sold = town(300)
    fewer, more = dataset(sold[:200]), dataset(sold)
    np.testing.assert_array_equal(fewer.draws("lag"), more.draws("lag")[:200])
    assert np.quantile(more.draws("lag"), [0.25, 0.75]) == pytest.approx([0.25, 0.75], abs=0.1)
    assert abs(np.corrcoef(more.draws("lag"), more.draws("recency"))[0, 1]) < 0.2


def test_a_row_that_is_odd_in_every_way_still_gets_a_usable_interval(model):
    intervals = model._predictor.artifact.intervals
    steep = replace(intervals, weights=intervals.weights + 40 * (np.arange(12) == OUTLIER_SCORE))
    odd = SUBJECTS[0] | {"floor_area": 900, "land_area": 9_000, "rooms": 40, "bathrooms": 9}
    predictor = model._predictor
    forward = predictor.predict_arrays(predictor.check_rows([odd], Options()), Options()).forward
    _, low, high, *_ = steep.predict(forward, predictor.artifact.estimator.transform, 0.9)
    assert 1.2 < high[0] / low[0] < 10


def test_a_property_of_another_kind_now_takes_no_optional_field_from_its_record(tmp_path):
    sold = town(200).assign(parcel=[f"P-{n}" for n in range(200)])
    sold.loc[sold.property_type == "shop", "rooms"] = None
    model, house = (
        trained(sold, tmp_path, learners=["hedonic"]),
        sold.query("property_type == 'house'").parcel.iloc[0],
    )
    assert "rooms" in model.predict({"parcel": house}).subject.from_record
    converted = model.predict({"parcel": house, "property_type": "shop"}).subject.from_record
    assert ("floor_area" in converted, "rooms" in converted) == (True, False)


def test_a_blank_district_is_that_of_the_nearest_sales(model):
    whole = model.predict(LATER).prediction
    blank = model.predict(LATER.assign(district=None), allow_missing=True).prediction
    assert (blank == whole).mean() > 0.9


def test_a_blank_kind_is_that_of_near_sales_with_the_same_blanks(tmp_path):
    def with_blanks(table):
        return table.assign(land_area=table.land_area.where(table.property_type == "house"))

    model, houses = (
        trained(with_blanks(town(700)), tmp_path),
        LATER.query("property_type == 'house'"),
    )
    blank = model.predict(houses.assign(property_type=None), allow_missing=True)
    assert (blank.prediction == model.predict(houses).prediction).mean() > 0.85
    assert blank.warnings.str.contains("filled_in.*nearest sales").all()


def test_past_the_last_sale_a_kind_goes_on_moving_its_own_way(model):
    def yearly(kind):
        row = next(
            row for row in SUBJECTS if (row["property_type"], row["district"]) == (kind, "west")
        )
        then, now = (
            model.predict(row, comparables=1, as_of=day, max_km=9).comparables[0]
            for day in ("2024-02-01", "2024-08-01")
        )
        rises = [np.log1p(sale.adjustments[0].amount / sale.value) for sale in (then, now)]
        assert (then.sale_id, then.adjustments[0].factor) == (now.sale_id, "market change")
        return 2 * (rises[1] - rises[0])

    assert yearly("flat") - yearly("house") > 0.03


def test_kinds_that_are_coded_as_numbers_draw_a_hint():
    sold = town(100)
    coded = sold.assign(property_type=pd.factorize(sold.property_type)[0])
    assert any("If it codes kinds" in note.template for note in prepared(coded).notes)
    assert not any("kinds" in n.template for n in prepared(coded, strata="none").notes)


def test_a_private_index_has_no_group_of_a_single_sale(tmp_path):
    sold = town(200)
    sold.loc[0, "property_type"] = "castle"
    model = trained(sold, tmp_path, method="linear", private=True, strata="property_type")
    assert [g.group for g in model.index(by="Property Type").groups] == ["flat", "house", "shop"]
