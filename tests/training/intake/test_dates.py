"""Which column is the sale date, how its digits are read, and which dates and places are strays."""

import numpy as np
import pandas as pd
import pytest

from tests.support.intake import TOWN, cycled, field, notes, prepared, role

PLAIN, DAYS = TOWN[["area", "kind", "price"]], pd.to_datetime(TOWN.sold)


def dates(done):
    schema = done.data.schema
    days = done.data.raw_features[:, schema.date_position]
    return list(map(field(done, schema.date).decode, days.tolist()))


@pytest.mark.parametrize("years_back", [0, 3, 22, 29])
@pytest.mark.parametrize("pattern", ["%y%m%d", "%d%m%y", "%m%d%y", "%d%m%Y", "%m%d%Y"])
def test_dates_of_bare_digits_that_lost_their_leading_zeros(pattern, years_back):
    days = DAYS - pd.DateOffset(years=years_back)
    done = prepared(PLAIN.assign(sale_date=days.dt.strftime(pattern).astype(int)))
    assert dates(done) == list(days.dt.strftime("%Y-%m-%d"))


@pytest.mark.parametrize("name", ["sale_date", "계약년월"])
@pytest.mark.parametrize("years_back", [0, 15])
def test_months_of_bare_digits(name, years_back):
    days = DAYS - pd.DateOffset(years=years_back)
    done = prepared(PLAIN.assign(**{name: days.dt.strftime("%Y%m").astype(int)}))
    assert dates(done) == list(days.dt.strftime("%Y-%m-15"))


def test_digits_of_two_readings_are_not_guessed_at():
    done = prepared(PLAIN.assign(sale_date=cycled(10203, 20301, 30102, 10302)))
    assert done.data.schema.date is None
    assert "No sale date was found" in notes(done)


def test_a_model_reads_one_row_as_it_read_the_column(workspace):
    days = DAYS - pd.DateOffset(years=3)
    table = PLAIN.assign(sold=days.dt.strftime("%y%m%d"))
    workspace.train(table, "--method", "linear")
    row = table[:1].assign(sold="191105")  # Alone, it would be May 1911.
    scored = workspace.run("predict", workspace.save(row), "--model", "sales").table
    assert list(scored.as_of) == ["2019-11-05"]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("sale_year", DAYS.dt.year),
        ("month", DAYS.dt.month_name()),
        ("Quarter", "Q" + DAYS.dt.quarter.astype(str)),
        ("fiscal year", (DAYS + pd.DateOffset(months=3)).dt.year),
        ("day_sold", DAYS.dt.day),
    ],
)
def test_a_part_of_the_sale_date_is_no_field(name, cells):
    done = prepared(PLAIN.assign(sold=TOWN.sold, **{name: cells}))
    assert (done.data.schema.date, role(done, name)) == ("sold", "date part")
    assert name not in done.data.schema.positions


def test_numbered_names_of_a_register():
    table = PLAIN.assign(SALE_YR1=DAYS.dt.year, SALE_MO1=DAYS.dt.month, OR_BOOK1=TOWN.index // 3)
    done = prepared(table)
    assert dates(done) == list(DAYS.dt.strftime("%Y-%m-15"))
    assert role(done, "OR_BOOK1") == "left out"


def test_other_years_and_dates_stay():
    built = np.random.default_rng(0).integers(1950, 2020, len(TOWN))
    renovated = [0] * (len(TOWN) - 3) + [1990, 2001, 2011]
    table = PLAIN.assign(sold=TOWN.sold, year_built=built, yr_renovated=renovated)
    done = prepared(table.assign(lease_start=[f"{year}-03-01" for year in built]))
    assert {"year_built", "yr_renovated", "lease_start"} <= done.data.schema.positions.keys()


@pytest.mark.parametrize("name", ["date", "closing", "when"])
def test_a_listing_date_gives_way_and_is_no_field(name):
    listed = (DAYS - pd.to_timedelta(cycled(20, 45, 130), "D")).astype(str)
    done = prepared(PLAIN.assign(listing_date=listed, **{name: TOWN.sold}))
    assert (done.data.schema.date, role(done, "listing_date")) == (name, "left out")


@pytest.mark.parametrize(("name", "last"), [("date", "2024-03-12"), ("scraped_at", "2024-04-20")])
def test_a_few_days_are_no_trend(name, last):
    table = PLAIN.assign(**{name: cycled("2024-03-11", last)})
    assert (prepared(table).data.schema.date, role(prepared(table), name)) == (None, "left out")
    assert prepared(table, date=name).data.schema.date == name


@pytest.mark.parametrize(
    ("period", "stray", "count"),
    [
        ("Q", "2206-01-01", 1),
        ("M", "1962-05-01", 1),
        ("Y", "2003-01-01", 2),
        ("Q", "1900-01-01", 30),
    ],
)
def test_a_stray_among_few_distinct_dates_is_blank(period, stray, count):
    sold = DAYS.dt.to_period(period).dt.start_time.astype(str)
    done = prepared(PLAIN.assign(sold=[stray] * count + list(sold[count:])))
    assert dates(done) == [None] * count + list(sold[count:])
    assert f'"{stray}" is not near the other dates' in notes(done)


def test_waves_of_sales_years_apart_are_no_strays():
    waves = cycled("2000-06-01", "2010-06-01", "2010-06-01", "2010-06-01", "2020-06-01")
    assert dates(prepared(PLAIN.assign(sold=waves))) == waves


@pytest.mark.parametrize(
    ("moved", "rows", "blanks"),
    [
        (lambda lon: lon + 7, 6, 0),
        (lambda lon: lon + 7, 1, 1),
        (lambda lon: lon * 0, 6, 6),
        (lambda lon: -lon, 6, 6),
    ],
)
def test_places_that_lie_together_are_another_town(moved, rows, blanks):
    lon = np.r_[moved(TOWN.lon[:rows] - 7), TOWN.lon[rows:] - 7]
    done = prepared(PLAIN.assign(lat=TOWN.lat, lon=lon))
    assert np.isnan(done.data.raw_features[:, -1]).sum() == blanks


def test_another_town_in_feet_is_kept():
    east = (TOWN.lon - 13) * 2e5 + 1.6e6 + 656_000 * (TOWN.index < 6)
    done = prepared(PLAIN.assign(X=east.round(), Y=(TOWN.lat * 3e5).round()))
    assert (done.data.schema.longitude, field(done, "X").blanks) == ("X", ())
