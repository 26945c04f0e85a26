"""Which months an update holds back, and the cause that it gives."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

from tests.support.fixtures import DECEMBER, EARLIER, NOVEMBER

PRICES, PLACES = NOVEMBER.price.to_numpy(), np.arange(len(NOVEMBER))
SPOILED = {
    "1.3 times their estimates, which is further than a market moves": {"price": PRICES * 1.3},
    "times their estimates, which is further than a market moves": {"price": PRICES * 0.7},
    "1.9 times their estimates, where chance": {
        "price": np.where(PLACES % 3, PRICES, PRICES * 1.9)
    },
    f"15 of {len(NOVEMBER)} new prices": {"price": np.where(PLACES < 15, PRICES * 3, PRICES)},
    '"area" is about 1': {"area": NOVEMBER.area * 10.76},
    '"area" is about 0.09': {"area": NOVEMBER.area / 10.76},
    "shuffled among the rows": {"price": np.random.default_rng(0).permutation(PRICES)},
    "0.001 times their estimates, as if in another unit": {"price": PRICES / 1_000},
}


@pytest.mark.parametrize("cause", SPOILED)
def test_a_spoiled_month_is_held_back_each_time(cycle, cause):
    for _ in range(2):
        done = cycle.update(NOVEMBER.assign(**SPOILED[cause]))
        assert (done["version"], done["activated"], cycle.active.version) == (2, False, 1)
        assert cause in done["reasons"][0]
    assert cycle.update(NOVEMBER)["activated"]


@pytest.mark.parametrize("nominal", [1, 750, PRICES / 4])
def test_a_sixth_of_nominal_sales_holds_nothing_back(cycle, nominal):
    assert cycle.update(NOVEMBER.assign(price=np.where(PLACES % 6, PRICES, nominal)))["activated"]


def test_a_spoiled_month_cannot_hide_in_a_longer_file(cycle):
    done = cycle.update(pd.concat([NOVEMBER, DECEMBER.assign(price=DECEMBER.price * 1.3)]))
    assert [reason[:10] for reason in done["reasons"]] == ["in 2023-12"]


def test_corrections_are_judged_like_new_sales(cycle):
    cycle.update(NOVEMBER)
    done = cycle.update(NOVEMBER.assign(price=PRICES * 1.9))
    assert (done["corrected"] > 50, done["activated"]) == (True, False)


def test_a_lone_odd_price_is_only_pointed_out(cycle):
    file = cycle.workspace.save(NOVEMBER.assign(price=np.where(PLACES, PRICES, PRICES * 3)))
    done = cycle.workspace.run("update", "sales", file, "--no-report")
    assert (done.status, f"line 2 ({3 * PRICES[0]:,})" in done.err) == (0, True)


@pytest.mark.parametrize(
    ("times", "status", "cause"), [(1, 0, '"baths" was mostly one value'), (1.3, 3, "1.3 times")]
)
def test_a_field_that_begins_to_be_recorded_brings_a_refit_and_hides_no_fault(
    workspace, times, status, cause
):
    rare = EARLIER.index % 40 == 0  # Only for these dear homes were the baths once counted.
    workspace.train(EARLIER.assign(baths=rare * 2, price=EARLIER.price * (1 + rare)))
    file = workspace.save(NOVEMBER.assign(baths=2, price=PRICES * times))
    done = workspace.run("update", "sales", file, "--no-report")
    assert (done.status, cause in done.out) == (status, True)


BROKEN = {
    "rows cannot be used": NOVEMBER.assign(price=NOVEMBER.price.where(PLACES % 4 == 0)),
    '"area" is blank in 100%': NOVEMBER.assign(area=np.nan),
    "dated in the future": NOVEMBER.assign(sold=str(date.today() + timedelta(200))),
    "the price of a known sale of the same home": EARLIER[:50].assign(sold="2023-11-05"),
    "another date, identifier or field": EARLIER[:50].assign(parcel="1.2E+09"),
}


@pytest.mark.parametrize("cause", BROKEN)
def test_a_broken_export_is_held_back(cycle, cause):
    assert cause in cycle.update(BROKEN[cause])["reasons"][0]


@pytest.mark.parametrize(
    ("row", "note"),
    [
        (EARLIER[:1].assign(sold="2023-11-05"), "the identifier and the price of a known sale"),
        (EARLIER[:1].assign(rooms=9), "though some field differs: line 2"),
    ],
)
def test_a_row_that_is_nearly_a_known_sale_is_pointed_out(cycle, row, note):
    done = cycle.workspace.run("update", "sales", cycle.workspace.save(row), "--no-report")
    assert (done.status, note in done.err) == (0, True)
