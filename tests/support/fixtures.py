"""Rows and tables for tests, and what the machine must have for some of them."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from valuer.model.market.matching import match
from valuer.model.market.sales_table import SUPERSEDED

ROOT = Path(__file__).parents[2]
ROW = {
    "longitude": -122.05, "latitude": 37.37, "housing_median_age": 27, "total_rooms": 3885,
    "total_bedrooms": 661, "population": 1537, "households": 606, "median_income": 6.6085,
}  # fmt: skip


def shared(name):
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"{name} is not in ../shared/data")
    return path


def program(name):
    return (
        shutil.which(name)
        or shutil.which(name, path="/usr/sbin")
        or pytest.skip(f"{name} is not installed")
    )


def california(split="test"):
    table = pd.read_csv(ROOT / "training/valuer_training/builtin/data/california.csv")
    return table[table.pop("split") == split].reset_index(drop=True)


def districts(count=3000):
    return california()[list(ROW)][:count]


def sales(rows=300, seed=0):
    """An invented town, where prices rise with area, to the north and by 10% a year."""
    random = np.random.default_rng(seed)
    area, north = random.lognormal(4.4, 0.35, rows).round(1), random.uniform(0, 0.1, rows)
    kind, day = random.choice(["flat", "house", "villa"], rows), random.integers(0, 730, rows)
    residual = pd.Series(kind).map({"flat": 0, "house": 0.15, "villa": 0.4})
    logs = 8 + 0.9 * np.log(area) + 4 * north + residual + day / 3650 + random.normal(0, 0.08, rows)
    return pd.DataFrame(
        {
            "id": [f"{seed}{row:05}" for row in range(rows)],
            "sold": (np.datetime64("2022-01-01") + day).astype(str),
            "area": area,
            "rooms": (area / 25 + random.normal(0, 0.7, rows)).round().clip(1).astype(int),
            "kind": kind,
            "zip": random.choice(["02134", "02139", "10115"], rows),
            "garden": np.where(random.random(rows) < 0.3, np.nan, random.integers(5, 400, rows)),
            "lat": (52 + north).round(5),
            "lon": random.uniform(13, 13.15, rows).round(5),
            "price": np.exp(logs).round(-2).astype(int),
        }
    )


# The town until October 2023, and its next two months.
_TOWN = sales(2_000).rename(columns={"id": "parcel"}).assign(parcel=lambda rows: "P-" + rows.parcel)
EARLIER = _TOWN[_TOWN.sold < "2023-11"]
NOVEMBER, DECEMBER = (_TOWN[_TOWN.sold.str.startswith(month)] for month in ("2023-11", "2023-12"))


def resales(homes=500):
    """The town, where each home has a lasting premium that no field shows, and is sold twice."""
    random, first = np.random.default_rng(1), sales(homes)
    first = first.rename(columns={"id": "parcel"}).assign(parcel=[f"P-{n}" for n in range(homes)])
    first["price"] = (first.price * random.lognormal(0, 0.2, homes)).round(-2)
    later = (pd.to_datetime(first.sold) + pd.Timedelta(days=730)).astype(str)
    price = (first.price * random.lognormal(0.2, 0.04, homes)).round(-2)
    return pd.concat([first, first.assign(sold=later, price=price)], ignore_index=True)


def seattle():
    path = ROOT / "training/valuer_training/builtin/data/seattle.csv"
    return pd.read_csv(path, dtype={"pinx": str})


def records(frame):
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


def roll():
    """The shipped roll of the manual's town: P001 to P600 were sold, and the rest never."""
    return pd.read_csv(ROOT / "docs/roll.csv", dtype={"zip": str})


def deeds():
    """That town's sales, with only an identifier, a date and a price."""
    return pd.read_csv(ROOT / "docs/sales.csv")[["id", "sold", "price"]]


def with_new_sales(known, new):
    """A table of sales with those of `new` that it lacks. They supersede what they correct."""
    matched = match(known, new)
    return known.without(matched.corrected, SUPERSEDED).joined(new.take(matched.added))
