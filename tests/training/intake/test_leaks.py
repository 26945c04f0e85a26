"""Columns that give the price away, honest ones like them, and scores too good to be true."""

import re

import numpy as np
import pandas as pd
import pytest

from tests.support.fixtures import sales
from tests.support.intake import notes, prepared


def town(rows, seed=0):
    table, random = (
        sales(rows, seed)[["sold", "area", "kind", "price"]],
        np.random.default_rng(seed + 50),
    )
    asking = (table.price * random.lognormal(0, 0.035, rows)).round(-3)
    return table.assign(asking_price=asking, cellar=random.integers(4, 40, rows))


def mistyped(values):
    return np.where(np.arange(len(values)) % 40, values, values[::-1])


LEAKS = {
    "per_m2": lambda t: (t.price / t.area).round(-2),
    "unit value": lambda t: (t.price / t.area / 100).round(),
    "kr per m2": lambda t: (t.price / t.area).map("{:,.0f} kr/m²".format).str.replace(",", " "),
    "per_total_m2": lambda t: (t.price / (t.area + t.cellar)).round(),
    "duty": lambda t: (0.03 * t.price).round(-3),
    "mistyped duty": lambda t: mistyped((0.03 * t.price).round(-3)),
    "banded duty": lambda t: 0.02 * (t.price - 1e5).clip(0) + 0.05 * (t.price - 2.5e5).clip(0),
    "duty of some": lambda t: (0.03 * t.price).round(-2) * (t.index % 3 > 0),
    "local duty": lambda t: t.price * np.array([0.0128, 0.0153, 0.0178])[t.index % 3] + 5,
    "down": lambda t: np.ceil(0.3 * t.price / 5_000) * 5_000,
    "price_change": lambda t: (t.price / t.asking_price - 1).map("{:+.0%}".format),
    "price_difference": lambda t: t.price - t.asking_price,
    "splp": lambda t: (100 * t.price / t.asking_price).round(1),
    "yield": lambda t: (1e6 / t.price).round(1),
    "deposit": lambda t: t.price.map("2 x {:,}, by transfer".format),
    "band": lambda t: pd.qcut(t.price, 8, labels=list("HBEACGFD")).astype(str),
    "price_class": lambda t: pd.qcut(t.price, 3, labels=["low", "mid", "high"]).astype(str),
}


@pytest.mark.parametrize("rows", [120, 3_000])
@pytest.mark.parametrize("name", LEAKS)
def test_a_leak_and_nothing_else_is_left_out(name, rows):
    table = town(rows)
    done = prepared(table.assign(**{name: LEAKS[name](table)}))
    assert (set(done.data.schema.positions), done.data.schema.id) == ({*table} - {"price"}, None)
    assert notes(done).startswith(f'Left out "{name}", with which the score would be too good')


@pytest.mark.parametrize("rows", [15, 30, 60, 400])
@pytest.mark.parametrize("seed", range(5))
def test_honest_columns_stay(rows, seed):
    table, random = town(rows, seed), np.random.default_rng(seed + 100)
    assessed = (0.8 * table.price * random.lognormal(0, 0.06, rows)).round(-2)
    lot = random.lognormal(8, 2, rows).round()
    table = table.assign(
        assessed=assessed,
        tax=(0.012 * assessed).round(-2),
        asking_per_m2=(table.asking_price / table.area).round(),
        sqft=(table.area * 10.76).round(),
        lot_sqft=lot,
        acres=lot / 43_560,
        pool=table.price == table.price.max(),
    )
    assert "too good" not in notes(prepared(table, method="linear"))


def test_an_asking_price_that_is_often_paid_stays_but_a_last_price_does_not():
    table = town(400)
    table["asking_price"] = table.asking_price.where(table.index % 5 < 2, table.price)
    assert "too good" not in notes(prepared(table))
    assert 'Left out "last"' in notes(prepared(table.rename(columns={"asking_price": "last"})))


def test_a_name_like_a_leak_s_draws_a_note_and_a_dropped_column_no_other():
    table = town(200).assign(ppsf=lambda t: t.asking_price / t.area)
    assert 'If "ppsf" is worked out from the price' in notes(prepared(table))
    table["ppsf"] = (table.price / table.area).where(table.index > 0, 1e9)
    assert notes(prepared(table)).count('"ppsf"') == 1


def test_the_results_of_scoring_are_not_fitted(workspace):
    workspace.train(table := town(120), "--method", "linear")
    scored = prepared(workspace.load().predict(table))
    assert set(scored.data.schema.positions) == {*table} - {"price"}


def test_a_score_that_is_too_good_heads_the_summary_and_the_report(workspace):
    table = town(150).drop(columns="asking_price")
    table["loan"] = (0.8 * table.price * np.random.default_rng(1).lognormal(0, 0.018, 150)).round()
    done = workspace.train(table, report=True)
    first = done.out.strip().splitlines()[0]
    assert "too good to be true" in first
    assert 'It leans on "loan"' in first
    assert workspace.manifest().notes[0] == first
    assert f"1. {first}" in done.err
    workspace.run("report", "sales", "-o", page := workspace.folder / "report.html")
    assert "Use it for" not in page.read_text()
    assert page.read_text().index("too good to be true") < page.read_text().index("<table")
    honest = workspace.train(table, "--ignore", "loan")
    assert "too good" not in honest.out + honest.err


def test_classes_cut_from_a_price_can_be_too_good_as_well(workspace):
    table = town(300).assign(stamp=lambda t: t.price > t.price.median())
    out = workspace.train(table, "--above", "median").out
    assert re.match(r'\s*Do not rely .* too good to be true\. It leans on [^.]*"stamp"', out)
