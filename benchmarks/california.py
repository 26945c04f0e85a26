"""The built-in models on California's test rows, and `price` beside CatBoost away from its data."""

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold

from benchmarks.comparison import catboost_answers, covered, rmse, valuer_answers
from benchmarks.figures import figure, heading
from valuer.inference.predictor import Predictor
from valuer.tables.table import Table
from valuer_training.builtin import READING
from valuer_training.data.spec import Spec
from valuer_training.intake.prepare import prepare


def frame(table: Table | None) -> pd.DataFrame:
    assert table is not None
    return (
        pd.DataFrame(dict(zip(table.names, table.columns, strict=True)))
        .drop(columns="split")
        .astype(float)
    )


def builtin(name: str) -> Predictor:
    spec, table, test = load_builtin(name)
    trained = train(
        name, prepare(table, spec, READING), test, READING, lambda _: None, report=False
    )
    return Predictor(name, 1, trained.manifest, trained.artifact)


def on_test_rows(training: pd.DataFrame, test: pd.DataFrame, target: str) -> None:
    heading("California's test rows")
    price, y_true = builtin("price"), test[target].to_numpy()
    fields = list(price.schema.positions)
    outcome = price.score(values := test[fields].to_numpy().copy("C"), 0.9)
    answers, inside = outcome.numbers, covered(outcome.numbers, y_true)
    theirs = catboost_answers(training[fields], training[target].to_numpy(), test[fields])
    figure("RMSE", rmse(answers[:, 0], y_true), most=39_500)
    figure("CatBoost's", rmse(theirs, y_true))
    figure("median error", price.manifest.test["median_ape"])
    figure("coverage at 90%", inside.mean(), 0.885, 0.92)
    fifths = np.array_split(inside[np.argsort(answers[:, 0], kind="stable")], 5)
    figure("coverage in the worst fifth by estimate", min(f.mean() for f in fifths), least=0.86)
    figure("mean width", (answers[:, 2] - answers[:, 1]).mean(), most=97_000)
    for level in (0.5, 0.8, 0.95):
        share = covered(price.score(values, level).numbers, y_true).mean()
        figure(f"coverage at {level:.0%}", share, level - 0.02, level + 0.02)
    warned = [any(c["code"] != "at_cap" for c in found) for found in outcome.cautions.values()]
    figure("share of rows with a warning other than at_cap", sum(warned) / len(test), most=0.02)
    scores = builtin("class").manifest.test
    figure("class: accuracy", scores["accuracy"], least=0.915)
    figure("class: log loss", scores["log_loss"], most=0.225)
    figure("class: calibration error", scores["calibration_error"], most=0.02)
    figure("price-linear: MSE", builtin("price-linear").manifest.test["mse"])


def in_unseen_regions(training: pd.DataFrame, spec: Spec) -> None:
    fields, prices = training.drop(columns=spec.target), training[spec.target].to_numpy()
    heading("Training rows, in five folds of whole quarter-degree cells")
    corners = training[["latitude", "longitude"]] * 4 // 1
    cells = corners.groupby(["latitude", "longitude"]).ngroup()
    ours, theirs = np.empty((len(prices), 3)), np.empty(len(prices))
    for fitted, tested in GroupKFold(5).split(training, groups=cells):
        ours[tested] = valuer_answers(training.iloc[fitted], training.iloc[tested], spec)
        theirs[tested] = catboost_answers(fields.iloc[fitted], prices[fitted], fields.iloc[tested])
    figure("RMSE", rmse(ours[:, 0], prices))
    figure("CatBoost's", rmse(theirs, prices))
    figure("ratio", rmse(ours[:, 0], prices) / rmse(theirs, prices), most=0.975)
    figure("coverage at 90%", covered(ours, prices).mean(), least=0.85)


if __name__ == "__main__":
    price_spec, training_rows, test_rows = load_builtin("price")
    on_test_rows(frame(training_rows), frame(test_rows), price_spec.target)
    in_unseen_regions(frame(training_rows), price_spec.changed(ignore=()))
