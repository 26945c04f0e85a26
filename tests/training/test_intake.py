"""What training makes of a table's columns, and what it refuses."""

import re

import numpy as np
import pytest

from tests.support.world import records, sales, shared

TOWN = sales(120)
LINEAR = ("--method", "linear")


def role(done, column):
    return re.search(rf"^{re.escape(column)}  +(.*?)  ", done.err, re.MULTILINE)[1]


def test_roles_are_printed(shop):
    done = shop.train(TOWN.assign(same=1, empty=None), *LINEAR)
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
def test_the_target_in_disguise_is_left_out_unless_asked_for(shop, disguise):
    done = shop.train(TOWN.assign(other=disguise), *LINEAR)
    assert (role(done, "other"), role(done, "area")) == ("left out", "number")
    assert "--features" in done.err
    assert (
        role(shop.train(TOWN.assign(other=disguise), *LINEAR, "--features", "other"), "other")
        == "number"
    )


def test_wroclaw(shop):
    assert role(shop.train(shared("wroclaw.csv"), target="price_PLN"), "price_EUR") == "left out"


def test_notes(shop):
    table = TOWN.astype({"area": object, "price": object})
    table.loc[3, "area"], table.loc[[5, 6], "price"], table.loc[7, "price"] = "call us", None, 1
    notes = shop.train(table, *LINEAR).err
    assert 'line 5, column "area": "call us" is not a number' in notes
    assert "Left out 2 rows with a blank" in notes
    assert re.search("1 row had a target below.*--min-target", notes)


def test_na_is_a_category_like_any_other(shop):
    shop.train(TOWN.replace({"flat": "NA", "house": "None"}), *LINEAR)
    assert {"kind=None", "kind=villa"} <= shop.manifest().fit["coefficients"].keys()


def test_thousands_of_categories_are_pooled(shop):
    table = sales(6_000).assign(street=[f"street {row % 2_000}" for row in range(6_000)])
    shop.train(table, *LINEAR)
    assert "street" in shop.manifest().schema_.positions
    assert len(shop.manifest().fit["coefficients"]) < 120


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
def test_a_refusal_names_its_cause_and_stores_nothing(shop, table, options, cause):
    assert cause in shop.train(table, *options, status=1).err
    assert shop.store.names() == []


def test_conventions_are_remembered(shop):
    european = TOWN.assign(sold=[f"{day[8:]}.{day[5:7]}.{day[:4]}" for day in TOWN.sold])
    shop.train(
        european.to_csv(index=False, sep=";", decimal=","), *LINEAR, "--features", "area,sold"
    )
    scored = shop.run(
        "predict", shop.save("area;sold\n80,125;01.02.2023\n"), "--model", "sales"
    ).table
    assert (
        float(scored.prediction[0])
        == shop.load().predict({"area": 80.125, "sold": "2023-02-01"}).prediction
    )


def test_the_example_is_no_real_row(shop):
    shop.train("x,y\n1,2\n2,3\n3,5\n4,4\n5,7\n", *LINEAR, target="y")
    assert shop.manifest().schema_.example["x"] not in range(1, 6)


def test_a_version_that_would_break_callers_is_not_activated(shop):
    shop.train(TOWN, *LINEAR)
    done = shop.train(TOWN.assign(floor=np.arange(120) % 7, garden=TOWN.garden.fillna(0)), *LINEAR)
    assert 'requires "floor", which is new' in done.out
    assert 'requires "garden", which was optional' in done.out
    assert (shop.store.active("sales"), shop.store.versions("sales")) == (1, [1, 2])


def test_like_keeps_the_fields_their_roles_and_which_are_optional(shop):
    shop.train(TOWN, *LINEAR, "--categorical", "rooms", "--ignore", "zip")
    newer = sales(150, seed=2).fillna(0).assign(floor=3).rename(columns=str.upper)
    shop.train(newer, "--like", "sales", target=None)
    old, new = (
        [(f.name, f.kind, f.optional) for f in shop.store.manifest("sales", v).schema_.fields]
        for v in (1, 2)
    )
    assert (shop.store.active("sales"), new) == (2, old)
    shop.train(newer, "--like", "sales", "--ignore", "lat", target=None)
    assert "lat" not in shop.manifest().schema_.positions


def test_a_spec_file_declares_bounds_and_ratios(shop):
    spec = 'target = "price"\nshow = ["zip"]\n[fields.area]\ngreater_than = 0\n'
    spec += '[ratios]\n"room size" = ["area", "rooms"]\n'
    shop.train(TOWN, *LINEAR, "--spec", shop.save(spec, "spec.toml"), target=None)
    assert "room size" in shop.manifest().fit["coefficients"]
    row = records(TOWN)[0]
    assert shop.load().predict(row, comparables=1).comparables[0].fields["zip"] == row["zip"]
    assert "greater than 0" in shop.load().predict(TOWN.assign(area=0)).error[0]
    assert (
        "colour" in shop.train(TOWN, "--spec", shop.save("colour = 1", "spec.toml"), status=1).err
    )
