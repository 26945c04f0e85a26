"""A known property: valued from its record, recognised without its identifier, and contradicted."""

import numpy as np
import pandas as pd
import pytest

import valuer
from tests.support.fixtures import records, resales, roll, sales, seattle, shared

HOMES = {home["id"]: home for home in records(roll())}
LINEAR = "--method", "linear"


@pytest.fixture(scope="module")
def listed(trained_store):
    return trained_store.load("listed")


def fields_of(home, *others):
    return {name: value for name, value in home.items() if name not in ("id", "address", *others)}


def codes(result):
    return [warning.code for warning in result.warnings]


def refusal(model, row, **options):
    with pytest.raises(valuer.InputError) as raised:
        model.predict(row, **options)
    return raised.value.problems[0]


def addressed(table):
    numbers = pd.factorize(table.parcel)[0]
    return table.assign(address=[f"{n + 1} N Oak AV" for n in numbers])


@pytest.mark.parametrize("parcel", ["P002", "P601"])
def test_an_identifier_an_address_and_the_fields_give_one_answer(listed, parcel):
    home = HOMES[parcel]
    retyped = home["address"].upper().replace(" ST, APT ", " Street #").replace(" AVE", " avenue")
    rows = [{"id": parcel.lower()}, {"address": retyped}, fields_of(home), home]
    results = listed.predict(rows, comparables=3)
    assert [r.subject.matched_by for r in results] == ["id", "address", "place", "id"]
    assert len({r.model_dump_json(exclude={"subject", "id"}) for r in results}) == 1
    subject = results[0].subject
    assert (subject.id, subject.address, subject.record_date) == (parcel, home["address"], None)
    assert subject.fields == {name: v for name, v in fields_of(home).items() if v is not None}
    assert subject.from_record == list(subject.fields)
    assert (subject.differs, subject.value_as_recorded) == ([], results[0].prediction)
    assert [sale.address for sale in results[0].history] == [home["address"]] * (parcel == "P002")
    assert all(
        sale.address == HOMES[sale.id]["address"] and sale.sale_id
        for sale in results[0].comparables
    )


def test_a_resale_without_its_identifier_is_not_its_own_comparable(trained_store):
    model, rows = (
        trained_store.load("seattle"),
        seattle()[-300:].drop(columns=["sale_price", "sale_date"]),
    )
    named, unnamed = (
        model.predict(each, as_of="2017-03-01") for each in (rows, rows.drop(columns="pinx"))
    )
    assert set(unnamed.matched_by) == {"place"}
    assert unnamed[["prediction", "low", "high"]].equals(named[["prediction", "low", "high"]])


def test_a_recent_sale_widens_the_interval_and_leaves_the_value(trained_store):
    once = seattle().drop_duplicates("pinx", keep=False).query("sale_date == '2016-10-03'")
    model, homes = trained_store.load("seattle"), once[["pinx"]]
    recent, ignored = (model.predict(homes, own_sales=own_sales) for own_sales in (True, False))
    assert recent.prediction.equals(ignored.prediction)
    assert (recent.fsd > 1.15 * ignored.fsd).all()


def test_a_private_model_recognises_a_resale_and_says_nothing_of_it(workspace):
    workspace.train(table := addressed(resales(60)), "--private")
    model, home = workspace.load(), records(table.drop(columns=["price", "sold"]))[0]
    rows = [
        home,
        home | {"parcel": None},
        fields_of(home, "parcel"),
        fields_of(home, "parcel") | {"lon": home["lon"] + 1e-4},
    ]
    results = model.predict(rows)
    assert len({result.prediction for result in results[:3]}) == 1
    assert results[3].prediction != pytest.approx(results[0].prediction, rel=1e-3)
    assert [result.subject for result in results] == [None] * 4
    assert "private" in refusal(model, {"parcel": home["parcel"]}).msg
    assert b"Oak" not in (workspace.store.folder("sales") / "model.joblib").read_bytes()


def test_the_record_is_the_latest_sale_up_to_the_valuation_date_with_ages_moved_on(workspace):
    table = resales(60).assign(age=lambda t: t.sold.str[:4].astype(int) - 1990 - t.rooms)
    table = table.assign(
        years_remaining=99 - table.age, agent=np.resize(["Ash", "Elm", "Fir"], 120)
    )
    table.loc[60, "area"] += 30
    workspace.train(table, *LINEAR)
    model, (first, second) = workspace.load(), records(table[table.parcel == "P-0"])
    for sale, day in ((first, "2023-12-31"), (second, "2027-06-01")):
        subject = model.predict({"parcel": "P-0"}, as_of=day).subject
        age = sale["age"] + int(day[:4]) - int(sale["sold"][:4])
        assert (subject.record_date, subject.fields["area"]) == (sale["sold"], sale["area"])
        assert (subject.fields["age"], subject.fields["years_remaining"]) == (age, 99 - age)
        assert "agent" not in subject.fields
    assert refusal(model, {"parcel": "P-0", "sold": "2020-01-01"}).type == "no_record"


def test_the_callers_fields_win_and_a_large_change_is_warned_of(listed):
    recorded = listed.predict({"id": "P003"})
    small, large = listed.predict([{"id": "P003", "area": area} for area in (104, 190)])
    assert (codes(small), small.confidence.grade) == ([], "high")
    assert (codes(large), large.warnings[0].field) == (["differs_from_record"], "area")
    assert large.confidence.grade == "medium"
    assert large.prediction > 1.3 * recorded.prediction == 1.3 * large.subject.value_as_recorded
    assert [tuple(dict(d).values()) for d in large.subject.differs] == [("area", 190, 101.9)]
    assert "area" not in large.subject.from_record


def test_another_homes_details_are_valued_without_the_record(listed):
    other = fields_of(HOMES["P002"])
    result, alone = listed.predict([other | {"id": "P001"}, other], comparables=1)
    assert (result.subject.id, result.subject.used, result.subject.from_record) == (
        "P001",
        False,
        [],
    )
    assert (result.confidence.grade, codes(result)) == ("low", ["differs_from_record"])
    assert (result.prediction, result.history) == (alone.prediction, alone.history)
    assert refusal(listed, {"id": "P001", "lat": 52.01, "lon": 13.01}).type == "no_record"


def test_without_a_place_the_fields_tell_an_extension_from_another_home(workspace):
    random, table = np.random.default_rng(0), sales(200).drop(columns=["lat", "lon", "id"])
    table = table.assign(
        parcel=[f"P-{n}" for n in range(200)],
        built=random.integers(1900, 2020, 200),
        plot=random.integers(100, 900, 200),
        floors=random.integers(1, 4, 200),
    )
    workspace.train(table, *LINEAR)
    homes = table.drop(columns="price")
    used = [
        np.mean(
            [
                result.subject.used
                for result in workspace.load().predict(records(rows), as_of="2024-01-01")
            ]
        )
        for rows in (
            homes.assign(area=homes.area + 30, rooms=homes.rooms + 1, floors=4),
            homes.assign(parcel=np.roll(homes.parcel, 1)),
        )
    ]
    assert used[0] == 1
    assert used[1] < 0.3


def test_a_near_match_is_offered_and_never_taken(listed):
    for row in ({"address": "289 Orchard St"}, {"address": "289 Orchrd Pl"}, {"id": "P-001"}):
        for allow_missing in (False, True):
            problem = refusal(listed, row, allow_missing=allow_missing)
            assert (problem.type, problem.loc) == ("unknown_property", (*row,))
            assert problem.candidates[0] == {"id": "P001", "address": "289 Orchard Pl"}
            assert len(problem.candidates) <= 5
            assert '"289 Orchard Pl"' in problem.msg
    assert listed.predict(HOMES["P001"] | {"id": None, "address": "291 Orchard St"}).subject is None


def test_an_identifier_and_an_address_of_two_properties(listed):
    assert (
        refusal(listed, {"id": "P001", "address": HOMES["P002"]["address"]}).type
        == "ambiguous_property"
    )
    result = listed.predict(HOMES["P001"] | {"address": HOMES["P002"]["address"]})
    assert (result.subject.id, codes(result)) == ("P001", ["inconsistent"])
    typed = ["55 Elm St, Tacoma", "289 Orchard Place, Old Town"]
    results = listed.predict([{"id": "P001", "address": address} for address in typed])
    assert list(map(codes, results)) == [["inconsistent"], []]
    assert listed.predict({"id": "loan 7", "address": "289 orchard place"}).subject.id == "P001"


def test_an_address_with_another_identifier_or_with_several_names_nothing(workspace):
    table = addressed(resales(60))
    table.loc[table.parcel.isin(["P-1", "P-2"]), "address"] = "9 Tower Rd"
    workspace.train(table, *LINEAR)
    problem = refusal(model := workspace.load(), {"address": "9 tower road"})
    assert problem.type == "ambiguous_property"
    assert {candidate["id"] for candidate in problem.candidates[:2]} == {"P-1", "P-2"}
    assert refusal(model, {"parcel": "Q-9", "address": "1 N Oak Ave"}).type == "unknown_property"
    renumbered = model.predict(records(table.drop(columns="price"))[0] | {"parcel": "Q-9"})
    assert (renumbered.subject.id, codes(renumbered)) == ("P-0", ["inconsistent"])


def test_the_address_of_a_building_is_not_that_of_a_flat_whose_unit_is_not_recorded(workspace):
    table = addressed(resales(60))
    flats = ["9 Tower Rd", "9 Tower Rd, Apt 1", "9 Tower Rd #B", "7 Mill Ln", "7 Mill Ln, Unit A"]
    table["address"] = table.address.replace(dict(zip(table.address, flats, strict=False)))
    workspace.train(table, *LINEAR)
    model = workspace.load()
    assert refusal(model, {"address": flats[0]}).type == "ambiguous_property"
    results = model.predict([{"address": address} for address in flats[1:]])
    assert [result.subject.address for result in results] == flats[1:]


def test_a_table_without_identifiers_knows_resales_by_address_or_else_by_place(workspace):
    table = addressed(resales(60)).drop(columns="parcel")
    table.loc[60:, "address"] = table.address[60:].str.replace("N Oak AV", "north oak ave.")
    for rows, by in (
        (table.drop(columns=["lat", "lon"]), "address"),
        (table.drop(columns="address"), "place"),
    ):
        workspace.train(rows, name=by)
        result = workspace.load(by).predict(
            records(rows.drop(columns=["price", "sold"]))[0], comparables=1
        )
        assert (result.subject.matched_by, len(result.history)) == (by, 2)
        assert any(sale.used for sale in result.history)


def test_one_address_in_two_towns_is_two_homes(workspace):
    table = addressed(resales(60)).drop(columns=["parcel", "lat", "lon"])
    table.loc[60, "zip"] = "99999"
    workspace.train(table, *LINEAR)
    assert refusal(workspace.load(), {"address": "1 N Oak Ave"}).type == "ambiguous_property"
    assert workspace.load().predict({"address": "2 N Oak Ave"}).subject.address == "2 N Oak AV"


def test_a_buildings_sales_are_comparables_and_no_homes_record(workspace):
    flats = pd.read_csv(shared("singapore.csv")).query("town == 'BISHAN'")
    workspace.train(flats, *LINEAR, target="resale_price")
    model, flat = workspace.load(), records(flats.drop(columns="resale_price"))[-1]
    retyped = (
        f"Blk {flat['address'].title().replace(' St ', ' Street ').replace(' Ave', ' Avenue')}"
    )
    assert refusal(model, {"address": retyped}).type == "ambiguous_property"
    plain, other = model.predict([flat, flat | {"address": retyped}], comparables=5)
    assert (plain.subject, plain.history, plain.prediction) == (None, [], other.prediction)
    assert flat["address"] in [sale.address for sale in plain.comparables]
    of_building = ["block", "street_name", "postal", "latitude", "longitude", "lease_commence_date"]
    own = model.predict({name: flat[name] for name in flat.keys() - of_building}, comparables=1)
    assert (own.prediction, own.history, own.subject.id) == (plain.prediction, [], None)
    assert refusal(model, {"address": retyped, "floor_area_sqm": 90}).type == "missing"
    building = model.properties(retyped)[0]
    assert building.address == flat["address"]
    assert (building.building, building.exact, building.last_sale) == (True, True, None)
    assert (building.fields["latitude"], building.fields["storey_range"]) == (
        flat["latitude"],
        None,
    )


def test_an_address_in_three_columns(workspace):
    table = pd.read_csv(shared("recife.csv")).query("bairro == 'Espinheiro'")
    workspace.train(table, *LINEAR, target="valor_avaliacao")
    model, parts = workspace.load(), ["logradouro", "numero", "complemento"]
    homes = records(table.dropna(subset=parts).drop_duplicates(parts)[parts][:50])
    typed = [
        {
            "address": "{logradouro}, nº {numero}, {complemento}".format(**home)
            .upper()
            .replace("RUA ", "R. ")
            .replace("APTO 0", "Ap. ")
        }
        for home in homes
    ]
    for home, by_parts, by_text in zip(
        homes, model.predict(homes), model.predict(typed), strict=True
    ):
        assert by_text.subject.address == " ".join(" ".join(map(str, home.values())).split())
        assert (by_text.prediction, by_text.warnings) == (by_parts.prediction, by_parts.warnings)


def test_a_search_gives_each_property_with_its_record_and_last_sale(listed):
    sold, unsold = listed.properties("289 orchard place")[0], listed.properties("p601", limit=1)[0]
    assert (sold.id, sold.exact, sold.building, sold.fields) == (
        "P001",
        True,
        False,
        fields_of(HOMES["P001"]),
    )
    assert (sold.last_sale.date, sold.last_sale.value, unsold.last_sale) == (
        "2022-07-31",
        339_500,
        None,
    )
    assert (
        sold.last_sale.sale_id == listed.predict({"id": "P001"}, comparables=1).history[0].sale_id
    )
    assert [
        ("Orchard" in each.address, each.exact) for each in listed.properties("orch", limit=4)
    ] == [(True, False)] * 4
    with pytest.raises(valuer.InputError, match="limit"):
        listed.properties("orch", limit=0)
