"""The built-in models on California's test rows, and `price` beside CatBoost away from its data."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from catboost import CatBoostRegressor
from sklearn.model_selection import GroupKFold

import valuer
from benchmarks.comparison import covered, rmse, scored, trained
from benchmarks.figures import DATA, figure, heading
from valuer.base.arrays import Floats
from valuer.store.versions import Store
from valuer_training.builtin import builtin_request
from valuer_training.data.events import ignore
from valuer_training.pipeline import run

TARGET = "median_house_value"
ARRANGEMENTS = 3


def builtin(name: str, rows: pd.DataFrame) -> valuer.Model:
    settings = builtin_request(name).spec.changed(ignore=()).model_dump(exclude_defaults=True)
    return trained(rows, **settings)


def by_catboost(fitted: pd.DataFrame, tested: pd.DataFrame, **settings: int) -> Floats:
    model = CatBoostRegressor(verbose=False, allow_writing_files=False, **settings)
    model.fit(fitted.drop(columns=TARGET), fitted[TARGET])
    return np.asarray(model.predict(tested.drop(columns=TARGET)))


def with_ratios(rows: pd.DataFrame) -> pd.DataFrame:
    ratios = builtin_request("price").spec.ratios
    return rows.assign(**{name: rows[top] / rows[bottom] for name, (top, bottom) in ratios.items()})


def on_test_rows(training: pd.DataFrame, test: pd.DataFrame) -> None:
    heading("California's test rows")
    price, prices = builtin("price", training), test[TARGET]
    answers = scored(price, test)
    figure("RMSE", rmse(answers["prediction"], prices), most=39_500)
    with tempfile.TemporaryDirectory() as store:
        shipped = run(replace(builtin_request("price"), report=False), Store(Path(store)), ignore)
    figure("with the rows in their shipped order", shipped.manifest.test["rmse"], most=39_500)
    figure("CatBoost's", rmse(by_catboost(training, test), prices))
    tuned = by_catboost(with_ratios(training), with_ratios(test), iterations=3_000, depth=8)
    figure("CatBoost's, with ratios and 3,000 trees of depth 8", rmse(tuned, prices))
    figure("coverage at 90%", (inside := covered(answers, TARGET)).mean(), 0.885, 0.92)
    fifths = inside.groupby(pd.qcut(answers["prediction"], 5)).mean()
    figure("coverage in the worst fifth by estimate", fifths.min(), least=0.86)
    scores = builtin("class", training).evaluate(test).scores
    figure("class: accuracy", scores["accuracy"], least=0.915)
    figure("class: log loss", scores["log_loss"], most=0.225)
    figure("class: calibration error", scores["calibration_error"], most=0.02)


def in_unseen_districts(rows: pd.DataFrame) -> None:
    heading(f"Whole quarter-degree cells left out: {ARRANGEMENTS} arrangements of five folds")
    cells = (rows[["latitude", "longitude"]] * 4 // 1).groupby(["latitude", "longitude"]).ngroup()
    ratios, coverages, warned = [], [], []
    for seed in range(ARRANGEMENTS):
        for fitted, tested in GroupKFold(5, shuffle=True, random_state=seed).split(
            rows, None, cells
        ):
            test = rows.iloc[tested]
            answers = scored(builtin("price", rows.iloc[fitted]), test)
            theirs = rmse(by_catboost(rows.iloc[fitted], test), test[TARGET])
            ratios.append(rmse(answers["prediction"], test[TARGET]) / theirs)
            coverages.append(covered(answers, TARGET).mean())
            warned.append(answers["warnings"].str.contains("far_from_data").mean())
    figure("RMSE over CatBoost's, mean", float(np.mean(ratios)), most=0.98)
    figure("in the worst fold", max(ratios), most=1.03)
    figure("folds behind CatBoost", sum(ratio > 1 for ratio in ratios))
    figure("coverage at 90%, mean", float(np.mean(coverages)))
    figure("in the worst fold", min(coverages), least=0.85)
    figure("share of rows that draw far_from_data", float(np.mean(warned)))


if __name__ == "__main__":
    parts = [pd.read_csv(DATA / f"california_housing_{part}.csv") for part in ("train", "test")]
    on_test_rows(*parts)
    in_unseen_districts(parts[0])
