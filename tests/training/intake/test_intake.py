"""What training makes of a table's columns, and what it refuses."""

import re

import numpy as np
import pytest

from tests.support.fixtures import records, sales, shared

TOWN = sales(120)
LINEAR = ("--method", "linear")


def role(done, column):
    return re.search(rf"^{re.escape(column)}  +(.*?)  ", done.err, re.MULTILINE)[1]


def test_roles_are_printed(workspace):
    done = workspace.train(TOWN.assign(same=1, empty=None), *LINEAR)
    expected = {
        "id": "identifier", "sold": "sale date", "area": "number", "kind": "category",
        "zip": "category", "lat": "latitude", "lon": "longitude",
        "same": "left out", "empty": "left out",
    }  # fmt: skip
    assert {column: role(done, column) for column in expected} == expected
    assert "/predict/sales" in done.out
    assert "naive baseline" in done.out


@pytest.mark.parametrize(
    "disguise", [TOWN.price / 4.31, np.log(TOWN.price), (TOWN.price / TOWN.area).round()]
)
def test_the_target_in_disguise_is_left_out_unless_asked_for(workspace, disguise):
    done = workspace.train(TOWN.assign(other=disguise), *LINEAR)
    assert (role(done, "other"), role(done, "area")) == ("left out", "number")
    assert "--features" in done.err
    assert (
        role(workspace.train(TOWN.assign(other=disguise), *LINEAR, "--features", "other"), "other")
        == "number"
    )


def test_wroclaw(workspace):
    assert (
        role(workspace.train(shared("wroclaw.csv"), target="price_PLN"), "price_EUR") == "left out"
    )


def test_notes(workspace):
    table = TOWN.astype({"area": object, "price": object})
    table.loc[3, "area"], table.loc[[5, 6], "price"], table.loc[7, "price"] = "call us", None, 1
    notes = workspace.train(table, *LINEAR).err
    assert 'line 5, column "area": "call us" is not a number' in notes
    assert "Left out 2 rows with a blank" in notes
    assert re.search(r"1 row with a nominal price: line 9 \(1\).*--keep-all-sales", notes)


def test_na_is_a_category_like_any_other(workspace):
    workspace.train(TOWN.replace({"flat": "NA", "house": "None"}), *LINEAR)
    assert {"kind=None", "kind=villa"} <= workspace.manifest().fit["coefficients"].keys()


def test_thousands_of_categories_are_pooled(workspace):
    table = sales(6_000).assign(street=[f"street {row % 2_000}" for row in range(6_000)])
    workspace.train(table, *LINEAR)
    assert "street" in workspace.manifest().schema_.positions
    assert len(workspace.manifest().fit["coefficients"]) < 120


@pytest.mark.parametrize(
    ("table", "options", "cause"),
    [
        (TOWN.assign(price="yes"), [], "one class only"),
        (TOWN.rename(columns={"price": "prices"}), [], 'The nearest are "prices"'),
        (TOWN[:29], [], "needs 30 rows"),
        (TOWN[:5], LINEAR, "only 5 rows"),
        (TOWN[["price"]].assign(same=1), [], "Nothing is left"),
        (TOWN, ["--degree", "2"], "no effect"),
        (TOWN, ["--latitude", "lat"], "together"),
        (TOWN, ["--above", "much"], "above"),
        ("rooms;price\n" + "".join(f"{n % 5};{n + 100},250\n" for n in range(40)), [], "--decimal"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_a_refusal_names_its_cause_and_stores_nothing(workspace, table, options, cause):
    assert cause in workspace.train(table, *options, status=1).err
    assert workspace.store.names() == []


def test_conventions_are_remembered(workspace):
    european = TOWN.assign(sold=[f"{day[8:]}.{day[5:7]}.{day[:4]}" for day in TOWN.sold])
    workspace.train(
        european.to_csv(index=False, sep=";", decimal=","), *LINEAR, "--features", "area,sold"
    )
    scored = workspace.run(
        "predict", workspace.save("area;sold\n80,125;01.02.2023\n"), "--model", "sales"
    ).table
    assert (
        float(scored.prediction[0])
        == workspace.load().predict({"area": 80.125, "sold": "2023-02-01"}).prediction
    )


def test_the_example_is_no_real_row(workspace):
    workspace.train("x,y\n1,2\n2,3\n3,5\n4,4\n5,7\n", *LINEAR, target="y")
    assert workspace.manifest().schema_.example["x"] not in range(1, 6)


def test_a_version_that_would_break_callers_is_not_activated(workspace):
    workspace.train(TOWN, *LINEAR)
    done = workspace.train(
        TOWN.assign(floor=np.arange(120) % 7, garden=TOWN.garden.fillna(0)), *LINEAR
    )
    assert 'requires "floor", which is new' in done.out
    assert 'requires "garden", which was optional' in done.out
    assert (workspace.store.active("sales"), workspace.store.versions("sales")) == (1, [1, 2])


def test_like_keeps_the_fields_their_roles_and_which_are_optional(workspace):
    workspace.train(TOWN, *LINEAR, "--categorical", "rooms", "--ignore", "zip")
    newer = sales(150, seed=2).fillna(0).assign(floor=3).rename(columns=str.upper)
    workspace.train(newer, "--like", "sales", target=None)
    old, new = (
        [(f.name, f.kind, f.optional) for f in workspace.store.manifest("sales", v).schema_.fields]
        for v in (1, 2)
    )
    assert (workspace.store.active("sales"), new) == (2, old)
    workspace.train(newer, "--like", "sales", "--ignore", "lat", target=None)
    assert "lat" not in workspace.manifest().schema_.positions


def test_a_spec_file_declares_bounds_and_ratios(workspace):
    spec = 'target = "price"\nshow = ["zip"]\n[fields.area]\ngreater_than = 0\n'
    spec += '[ratios]\n"room size" = ["area", "rooms"]\n'
    workspace.train(TOWN, *LINEAR, "--spec", workspace.save(spec, "spec.toml"), target=None)
    assert "room size" in workspace.manifest().fit["coefficients"]
    row = records(TOWN)[0]
    assert workspace.load().predict(row, comparables=1).comparables[0].fields["zip"] == row["zip"]
    assert "greater than 0" in workspace.load().predict(TOWN.assign(area=0)).error[0]
    assert (
        "colour"
        in workspace.train(TOWN, "--spec", workspace.save("colour = 1", "spec.toml"), status=1).err
    )


def with_cell(column, value):
    table = TOWN.astype({column: object})
    table.loc[3, column] = value
    return table


@pytest.mark.parametrize(
    ("table", "note"),
    [
        (TOWN.assign(price=TOWN.price.map(lambda p: f"{p / 1000:.3f}")), "give --decimal"),
        (with_cell("price", "€250000").replace({TOWN.price[0]: "250000 zł"}), "mixes zł, €"),
        (with_cell("sold", "2203-05-01"), 'line 5, column "sold": "2203-05-01" is not near'),
        (TOWN.assign(sold=["13/01/2020", "01/02/2020", "01/14/2020"] * 40), "both orders"),
        (TOWN.assign(sold=TOWN.sold.str.replace("202", "292")), "Check the years"),
        (TOWN.replace("flat", "grün").to_csv(index=False).encode("cp1252"), "--encoding"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_doubtful_reading_draws_a_note(workspace, table, note):
    assert note in workspace.train(table, *LINEAR).err


def test_a_typing_error_sets_no_valuation_date_and_makes_no_field_optional(workspace):
    workspace.train(with_cell("sold", "2203-05-01").replace({TOWN.area[0]: "call us"}), *LINEAR)
    sold, area, *_ = workspace.manifest().schema_.fields
    assert (sold.decode(sold.high)[:4], area.optional) == ("2023", False)


def test_names_do_not_mislead(workspace):
    address = [f"{row % 40} High Street" for row in range(120)]
    table = TOWN.drop(columns="id").assign(address=address, area=TOWN.area.map("{} m²".format))
    done = workspace.train(table.assign(crime_index=np.sqrt(np.arange(120))), *LINEAR)
    roles = [role(done, column) for column in ("address", "area", "crime_index")]
    assert roles == ["address", "number", "number"]


def test_a_field_named_id_can_be_fitted(workspace):
    workspace.train(TOWN.assign(id=np.arange(120)), *LINEAR, "--features", "id,area")
    assert workspace.load().predict({"id": 2.5, "area": 80}).id is None


def test_an_option_outweighs_a_stray_cell(workspace):
    days = [f"{day:02}/03/2020" for day in range(1, 13)] * 10
    workspace.train(TOWN.assign(sold=["01/13/2020", *days[1:]]), *LINEAR, "--day-first")
    sold = workspace.manifest().schema_.fields[0]
    assert (sold.day_first, sold.decode(sold.high)) == (True, "2020-03-12")


def test_retraining_keeps_the_order_of_fields_and_the_meaning_of_answers(workspace):
    table = TOWN[["area", "rooms", "price"]]
    workspace.train(table, *LINEAR)
    workspace.train(table.iloc[:, ::-1], *LINEAR)
    assert list(workspace.manifest().schema_.positions) == ["area", "rooms"]
    assert "0.001 times" in workspace.train(table.assign(price=table.price / 1000), *LINEAR).out
    assert 'predicts "area"' in workspace.train(table, *LINEAR, target="area").out
    assert workspace.store.active("sales") == 2


def test_like_keeps_a_field_required(workspace):
    workspace.train(TOWN, *LINEAR)
    done = workspace.train(with_cell("area", None), "--like", "sales", target=None)
    assert '"area" stays required' in done.err
    assert not workspace.manifest().schema_.fields[1].optional


def test_a_cap_that_the_target_passes_is_dropped_with_a_note(workspace):
    done = workspace.train(TOWN, *LINEAR, "--spec", workspace.save("cap = 1000", "spec.toml"))
    assert "the spec's `cap` is not used" in done.out + done.err
    assert workspace.manifest().schema_.target.cap is None
