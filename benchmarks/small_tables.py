"""Small tables, with and without dates and coordinates, tested on every fifth row."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.comparison import (
    MARKETS,
    Market,
    covered,
    geometric_mean,
    rmse_log,
    scored,
    trained,
)
from benchmarks.figures import DATA, figure, heading

PLACE, DATE = ("latitude", "longitude", "lat", "long"), ("sale_date", "Sale_date", "month", "date")
SAMPLES = (
    ("Taipei", 414, ()), ("Ames", 500, ()), ("Ames", 2_930, ()),
    ("Seattle", 600, ()), ("Seattle", 1_500, PLACE), ("Seattle", 2_000, (*DATE, "sale_id")),
    ("Singapore", 800, ()), ("Singapore", 2_000, PLACE), ("Singapore", 8_000, ()),
    ("Milwaukee", 1_000, ()), ("Milwaukee", 2_500, DATE), ("Milwaukee", 6_000, ()),
    ("King County", 1_500, ()), ("King County", 9_000, DATE), ("King County", 13_000, ()),
)  # fmt: skip


def every_fifth(table: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    tested = np.arange(len(table)) % 5 == 4
    return table[~tested], table[tested]


def samples() -> Iterator[tuple[str, Market, pd.DataFrame, pd.DataFrame]]:
    """Each sample's title and market, its rows to fit, and its rows to test."""
    for name, rows, dropped in SAMPLES:
        market = MARKETS[name]
        sample = market.table.sample(rows, random_state=1).drop(columns=[*dropped], errors="ignore")
        without = f", no {'coordinates' if dropped == PLACE else 'dates'}" if dropped else ""
        yield f"{name}, {rows:,} rows{without}", market, *every_fifth(sample)


def regressions() -> None:
    heading("RMSE of log price over CatBoost's")
    ratios, coverages = [], []
    for title, market, fitted, tested in samples():
        answers, prices = scored(trained(fitted, market.target), tested), tested[market.target]
        theirs = rmse_log(market.by_catboost(fitted, tested), prices)
        ratios.append(rmse_log(answers["prediction"], prices) / theirs)
        coverages.append(covered(answers, market.target).mean())
        figure(title, ratios[-1], most=1.02)
    figure("geometric mean", geometric_mean(ratios), most=0.96)
    figure("mean coverage at 90%", float(np.mean(coverages)), 0.87, 0.93)


def classifiers() -> None:
    heading("Classifiers")
    for file, target, score, least in (
        ("telco.csv", "Churn", "roc_auc", 0.835),
        ("penguins.csv", "species", "accuracy", 0.97),
    ):
        fitted, tested = every_fifth(pd.read_csv(DATA / file))
        figure(f"{file}, {score}", trained(fitted, target).evaluate(tested).scores[score], least)


if __name__ == "__main__":
    regressions()
    classifiers()
