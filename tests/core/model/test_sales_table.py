"""What counts as one property and one sale."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.fixtures import with_new_sales
from valuer.model.market.identity import property_numbers, source_keys
from valuer.model.market.matching import contains, repeats
from valuer.model.market.sales_table import SalesTable
from valuer.schemas.fields import Field, Schema, Target

FIELDS = {"sold": "date", "lat": "number", "lon": "number", "area": "number"}
SCHEMA = Schema(
    fields=(
        *(Field(name=name, kind=kind) for name, kind in FIELDS.items()),
        Field(name="age", kind="number", yearly_change=1),
        Field(name="kind", kind="category", levels=("flat", "house")),
    ),
    target=Target(name="price"),
    latitude="lat",
    longitude="lon",
    date="sold",
    id="parcel",
)


def sale(parcel="", *, sold=738_000, lat=52.0, area=80, age=10, kind=0, price=1e5):
    return parcel, [sold, lat, 13.0, area, age, kind], price


def table(*sales, schema=SCHEMA):
    ids, values, prices = zip(*sales, strict=True)
    return SalesTable.of(schema, np.array(values, float), np.array(prices, float), ids)


def test_a_property_is_its_identifier_or_else_its_place_and_lasting_fields():
    sales = table(
        sale("007"), sale("7", area=120), sale("8"),
        sale(lat=53), sale(lat=53, sold=739_000, age=13), sale(area=81), sale(lat=53.00001),
    )  # fmt: skip
    keys = property_numbers(sales.keys, sales.days)
    assert len(set(keys)) == 5
    assert (keys[0], keys[3]) == (keys[1], keys[4])


def test_a_sales_id_is_the_same_in_every_version():
    kinds = SCHEMA.fields[-1].model_copy(update={"levels": ("barn", "flat", "house")})
    later = Schema(**SCHEMA.model_dump() | {"fields": (*SCHEMA.fields[:-1], kinds)})
    first = [*table(sale("7"), sale(kind=1)).sale_ids]
    assert first == ["2d27f5b90eb00185", "d0de2cd776937258"]  # Callers store these.
    ids = [*table(sale("9"), sale(kind=2), sale("7", kind=1), schema=later).sale_ids]
    assert ids[:0:-1] == first


def test_a_sales_own_identifier_is_its_id_where_it_names_one_sale():
    sales = replace(table(*map(sale, "1234")), deeds=("A-1", "B-2", "B-2", ""))
    assert sales.sale_ids[0] == "A-1"
    assert len(set(sales.sale_ids) - {"B-2", ""}) == 4


def test_a_known_sale_adds_nothing_whatever_else_was_corrected():
    known = table(sale("7"), sale("8", lat=53))
    again = table(sale("07", area=95), sale("", lat=53), sale("7", sold=738_001))
    assert contains(known, again).tolist() == [True, True, False]
    assert with_new_sales(known, again).days.tolist() == [738_000, 738_000, 738_001]


@pytest.mark.parametrize("parcel", ["7", ""])
def test_another_price_corrects_a_sale_and_keeps_its_id(parcel):
    known = table(sale(parcel, price=3e5))
    corrected = with_new_sales(known, table(sale(parcel)))
    assert corrected.prices[corrected.usable].tolist() == [1e5]
    assert corrected.sale_ids[1] == known.sale_ids[0]
    back = with_new_sales(corrected, known)
    assert back.prices[back.usable].tolist() == [3e5]


@pytest.mark.parametrize("name", ["", "12 High Street"])
def test_a_buildings_flats_are_never_repeats_or_corrections_of_each_other(name):
    flats = table(sale(name), sale(name), sale(name, area=50))
    assert not repeats(flats).any()
    assert len(set(flats.sale_ids)) == 3
    assert len(with_new_sales(flats, flats)) == 3
    assert (
        with_new_sales(flats, table(sale(name, area=50, price=2e5))).usable.tolist() == [True] * 4
    )
    twice = source_keys(["a.csv"] * 6, [2, 3, 4] * 2)
    assert repeats(flats.joined(flats), twice).tolist() == [False] * 3 + [True] * 3


def test_a_house_listed_twice_is_one_sale_and_twins_with_identifiers_are_two():
    assert repeats(table(sale(lat=53), sale(lat=53), sale("1"), sale("2"))).tolist() == [
        0,
        1,
        0,
        0,
    ]
    assert len(with_new_sales(table(sale("1")), table(sale("2")))) == 2


def test_an_excluded_sale_is_known_but_was_not_trained_on():
    known = table(sale("7", price=1)).excluding({0: "a nominal price"})
    assert not contains(known, known).any()
    assert len(with_new_sales(known, table(sale("7", price=1)))) == 1


def test_an_appended_resale_gets_its_propertys_number():
    sales = with_new_sales(
        table(sale("7"), sale("8")),
        table(*(sale(parcel, sold=739_000 + n, lat=n) for n, parcel in enumerate("899  "))),
    )
    assert sales.properties.tolist() == [0, 1, 1, 3, 3, 5, 6]


@given(st.lists(st.lists(st.tuples(*[st.integers(1, 3)] * 3), min_size=1), min_size=1, max_size=5))
def test_appending_keeps_the_latest_price_of_each_sale(files):
    sales, latest = table(sale("first")), {}
    for file in files:
        prices = {(f"p{parcel}", day): price for parcel, day, price in file}
        sales = with_new_sales(
            sales, table(*(sale(p, sold=d, price=v) for (p, d), v in prices.items()))
        )
        latest |= prices
    kept = sales.take(np.flatnonzero(sales.usable)[1:])
    rows = zip(zip(kept.ids, kept.days, strict=True), kept.prices, strict=True)
    assert sorted(rows) == sorted(latest.items())
