"""Fits on every sale before an origin and values the next three months, beside CatBoost."""

from typing import Any

import numpy as np
import pandas as pd

import valuer
from benchmarks.comparison import (
    MARKETS,
    covered,
    geometric_mean,
    median_error,
    rmse_log,
    scored,
    trained,
    trained_with_strata,
)
from benchmarks.figures import DATA, figure, heading

CASES = {
    "Seattle": ("2013-04", "2015-04", "2016-07"),
    "Singapore": ("2021-01", "2024-01"),
    "Milwaukee": ("2016-04", "2021-07"),
    "King County": ("2015-02",),
    "King County's crash": ("2008-10",),
    "Recife": ("2024-10",),
}
# A practitioner's RMSE and median error over CatBoost's, from a separate run on the same splits.
# It takes out the monthly level, weighs recent sales more, and averages CatBoost with a LightGBM of
# Huber loss.
PRACTITIONER = {
    ("Seattle", "2013-04"): (1.015, 1.078),
    ("Seattle", "2015-04"): (1.003, 1.001),
    ("Seattle", "2016-07"): (1.011, 0.974),
    ("Singapore", "2021-01"): (0.980, 1.000),
    ("Singapore", "2024-01"): (0.988, 0.993),
    ("Milwaukee", "2016-04"): (0.959, 0.959),
    ("Milwaukee", "2021-07"): (0.984, 0.963),
    ("King County", "2015-02"): (0.994, 1.001),
    ("King County's crash", "2008-10"): (0.980, 0.981),
    ("Recife", "2024-10"): (0.960, 0.848),
}
SUBJECTS = 600  # Of each case, so many are given comparables.
MIN_KIND_SALES = 200
MILE_KM = 1.609


def case(name: str, origin: str) -> list[float]:
    """Prints one case's figures. Returns its RMSE and its median error over CatBoost's, and then
    the practitioner's."""
    market = MARKETS[name]
    earlier, later = market.around(origin)
    heading(f"{name}, {origin}: {len(earlier):,} sales fitted, {len(later):,} tested")
    (model, strata), prices = trained_with_strata(earlier, market.target), later[market.target]
    answers, theirs = scored(model, later), market.by_catboost(earlier, later)
    ours = answers["prediction"]
    ratios = [error(ours, prices) / error(theirs, prices) for error in (rmse_log, median_error)]
    ratios += PRACTITIONER[name, origin]
    figure("RMSE of log price", rmse_log(ours, prices))
    figure("over CatBoost's", ratios[0], most=0.98)
    figure("the practitioner's, as recorded", ratios[2])
    figure("median error", median_error(ours, prices))
    figure("over CatBoost's", ratios[1])
    figure("the practitioner's, as recorded", ratios[3])
    figure("coverage at 90%", (inside := covered(answers, market.target)).mean(), 0.87, 0.93)
    for kind, of_kind in inside.groupby(later[strata]) if strata else ():
        if len(of_kind) >= MIN_KIND_SALES:
            figure(f"of {len(of_kind):,} sales of the kind {kind}", of_kind.mean(), 0.87, 0.93)
    gaps = ((ours / prices - 1).abs() <= 0.1) - answers["confidence"]
    thirds = gaps.groupby(pd.qcut(answers["confidence"].rank(method="first"), 3)).mean()
    figure(
        "share within 10% less the confidence, mean size in thirds", thirds.abs().mean(), most=0.04
    )
    evidence(model, later.sample(min(SUBJECTS, len(later)), random_state=0), name, strata)
    return ratios


def evidence(model: valuer.Model, subjects: pd.DataFrame, name: str, strata: str | None) -> None:
    answers, prices = scored(model, subjects, comparables=5), subjects[MARKETS[name].target]
    raw, adjusted = (
        np.median(
            [np.log([getattr(c, key) for c in sales]).std() for sales in answers["comparables"]]
        )
        for key in ("value", "adjusted_value")
    )
    figure("scatter of adjusted prices over that of raw ones", adjusted / raw, most=0.9)
    errors = [median_error(answers[key], prices) for key in ("indicated_value", "prediction")]
    figure("median error of the indicated value over the model's", errors[0] / errors[1], most=1.15)
    figure(
        "of five shown, those among the five most weighed",
        weighed(model, answers[:150], subjects),
        least=3,
    )
    if strata:
        pairs = zip(subjects[strata], answers["comparables"], strict=True)
        others = [sale.fields[strata] != kind for kind, sales in pairs for sale in sales]
        figure("share of comparables of another kind", float(np.mean(others)), most=0)
    if name == "King County":
        counts = [
            sum(acceptable(row, c) for c in row["comparables"]) for _, row in answers.iterrows()
        ]
        figure(
            "subjects with three acceptable comparables",
            sum(n >= 3 for n in counts) / len(counts),
            least=0.7,
        )


def weighed(model: valuer.Model, answers: pd.DataFrame, subjects: pd.DataFrame) -> float:
    """The mean number of comparables in `answers` that are among the five heaviest of twenty."""
    twenties = scored(model, subjects[: len(answers)], comparables=20)["comparables"]
    counts = []
    for five, twenty in zip(answers["comparables"], twenties, strict=True):
        heaviest = sorted(twenty, key=lambda sale: sale.model_weight)[-5:]
        counts.append(len({sale.sale_id for sale in five} & {sale.sale_id for sale in heaviest}))
    return float(np.mean(counts))


def acceptable(subject: "pd.Series[Any]", sale: valuer.Comparable) -> bool:
    """Within a mile and six months, 25% in floor area and one grade, and alike as to waterfront."""
    fields = sale.fields
    return bool(
        (sale.distance_km or 0) <= MILE_KM
        and 0 <= (pd.Timestamp(subject["date"]) - pd.Timestamp(str(sale.date))).days <= 183
        and abs(fields["sqft_living"] / subject["sqft_living"] - 1) <= 0.25
        and abs(fields["grade"] - subject["grade"]) <= 1
        and fields["waterfront"] == subject["waterfront"]
    )


def index() -> None:
    heading("Singapore's index beside the published one")
    market = MARKETS["Singapore"]
    points = trained(market.table, market.target).index().points
    monthly = pd.Series({pd.Timestamp(point.date): point.value for point in points})
    ours = monthly.groupby(lambda day: f"{day.year}-Q{day.quarter}").mean()
    published = pd.read_csv(DATA / "singapore_index.csv", index_col="quarter")["index"]
    logs = pd.DataFrame({"ours": ours, "published": published}).dropna().apply(np.log)
    changes = logs.diff().dropna()
    figure(
        "correlation of quarterly changes", changes["ours"].corr(changes["published"]), least=0.9
    )
    figure(
        "whole rise less the published one, in logs",
        (changes["ours"] - changes["published"]).sum(),
        -0.1,
        0.1,
    )


def inflated_prices() -> None:
    heading("150 of Seattle's last training prices raised by 30%")
    market = MARKETS["Seattle"]
    earlier = market.around("2013-04")[0].sort_values("sale_date")
    raised = earlier[-1_000:].sample(150, random_state=0)
    changed = earlier.astype({market.target: float})
    changed.loc[raised.index, market.target] *= 1.3
    before, after = (
        scored(trained(rows, market.target), raised, as_of="2013-04-01")["prediction"]
        for rows in (earlier, changed)
    )
    figure(
        "share of the rise that their values take up",
        np.log(after / before).mean() / np.log(1.3),
        most=0.25,
    )


if __name__ == "__main__":
    ratios = [case(name, origin) for name, origins in CASES.items() for origin in origins]
    heading("Geometric means of the ten cases, over CatBoost's")
    means = [geometric_mean(column) for column in zip(*ratios, strict=True)]
    figure("RMSE of log price", means[0], most=0.94)
    figure("median error", means[1], most=0.93)
    figure("the practitioner's RMSE", means[2])
    figure("the practitioner's median error", means[3])
    index()
    inflated_prices()
