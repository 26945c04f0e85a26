"""Which column names the property, and which rows are one deed."""

import numpy as np
import pandas as pd
import pytest

from tests.support.fixtures import sales
from tests.support.intake import TOWN, notes, prepared, role
from valuer.errors import InputError

PLAIN = TOWN[["sold", "area", "rooms", "kind", "price"]]
ADDRESSES = [f"{row % 40 + 1} {'ABCD'[row // 40]}lder Road" for row in range(len(TOWN))]


def test_an_identifier_of_few_rows_gives_way_to_the_address():
    listings = [f"L{row}X77" if row % 7 == 0 else "" for row in range(len(TOWN))]
    assert prepared(PLAIN.assign(mls_id=listings, address=ADDRESSES)).data.schema.id == "address"


def test_a_lot_number_that_unrelated_homes_share_names_none():
    table = PLAIN.assign(
        lot=[f"Lot {n}" for n in np.random.default_rng(0).integers(1, 150, len(TOWN))]
    )
    assert prepared(table).data.schema.id is None
    assert prepared(table.assign(address=ADDRESSES)).data.schema.id == "address"
    resold = PLAIN.assign(lot=[f"Lot {n}" for n in range(len(TOWN))])
    resold = pd.concat([resold, resold[:40].assign(sold="2024-02-01", price=resold.price * 1.1)])
    assert prepared(resold).data.schema.id == "lot"


@pytest.mark.parametrize(
    ("name", "form"),
    [("remarks", "Sunny, {} m2"), ("blurb", "A home of {} metres with a view of the old park")],
)
def test_free_text_is_left_out(name, form):
    texts = ["Sold as seen"] * 4 + [form.format(f"{row} or {row + 3}") for row in TOWN.index[4:]]
    done = prepared(PLAIN.assign(**{name: texts}))
    assert (role(done, name), done.data.schema.id) == ("left out", None)


@pytest.mark.parametrize("parcels", [60, 116])
def test_a_deed_under_any_name_is_found_and_sets_no_cap(parcels):
    table = sales(220)[list(PLAIN)].assign(stamp=[f"20220511-{row:07}" for row in range(220)])
    table.loc[: parcels - 1, ["sold", "stamp", "price"]] = "2022-01-03", "20220103-0042855", 9**8
    done = prepared(table)
    assert (done.data.schema.deed, done.data.schema.target.cap) == ("stamp", None)
    assert f"Left out {parcels} rows with one deed's price on several parcels" in notes(done)


def test_parcels_of_one_day_and_price_are_left_out_however_many():
    table, deeds = PLAIN.copy(), TOWN.index[:48] // 3
    table.loc[:47, "price"] = table.price[:48].groupby(deeds).transform("sum")
    table.loc[:47, "sold"] = table.sold[:48].groupby(deeds).transform("first")
    assert prepared(table).excluded.listed == list(range(48))


def test_a_garage_at_the_price_of_its_house_is_left_out():
    garages = PLAIN[:110].assign(area=(PLAIN.area / 8).round(1), rooms=0, kind="garage")
    done = prepared(pd.concat([PLAIN, garages]))
    assert done.excluded.kept.max() < len(PLAIN) <= len(done.data) + 2
    assert "rows with a deed's whole price on a lesser part" in notes(done)


def test_rows_that_share_a_day_and_a_price_for_no_clear_cause_are_noted():
    done = prepared(pd.concat([PLAIN, PLAIN[:60].assign(area=PLAIN.area + 1)]))
    assert not done.excluded.listed
    assert "120 rows share a day and a price" in notes(done)


def test_a_table_of_only_deeds_and_prices_is_refused_with_its_cause():
    deeds = TOWN.index // 8
    prices = TOWN.price.groupby(deeds).transform("first")
    with pytest.raises(InputError, match="Nothing is left to predict"):
        prepared(pd.DataFrame({"stamp": deeds.map("20220511-{:07}".format), "price": prices}))
