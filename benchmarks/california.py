"""The built-in price model beside CatBoost: on the test rows, and away from its training data."""

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold

from benchmarks.contest import catboost_answers, covered, rmse, valuer_answers
from benchmarks.figures import figure, heading
from valuer.tables.table import Table
from valuer_training.builtin import load_builtin


def frame(table: Table | None) -> pd.DataFrame:
    assert table is not None
    return (
        pd.DataFrame(dict(zip(table.names, table.columns, strict=True)))
        .drop(columns="split")
        .astype(float)
    )


def main() -> None:
    spec, training_table, test_table = load_builtin("price")
    spec, training, test = spec.changed(ignore=()), frame(training_table), frame(test_table)
    fields, prices = training.drop(columns=spec.target), training[spec.target].to_numpy()

    heading("California's test rows")
    truth, answers = test[spec.target].to_numpy(), valuer_answers(training, test, spec)
    figure("RMSE", rmse(answers[:, 0], truth), most=39_500)
    figure("CatBoost's", rmse(catboost_answers(fields, prices, test[fields.columns]), truth))
    inside = covered(answers, truth)
    figure("coverage at 90%", inside.mean(), 0.885, 0.92)
    fifths = np.array_split(inside[np.argsort(answers[:, 0], kind="stable")], 5)
    figure("coverage in the worst fifth by estimate", min(f.mean() for f in fifths), least=0.86)
    figure("mean width", (answers[:, 2] - answers[:, 1]).mean(), most=97_000)

    heading("Training rows, in five folds of whole quarter-degree cells")
    cells = (
        (training[["latitude", "longitude"]] * 4 // 1).groupby(["latitude", "longitude"]).ngroup()
    )
    ours, theirs = np.empty((len(prices), 3)), np.empty(len(prices))
    for fitted, tested in GroupKFold(5).split(training, groups=cells):
        ours[tested] = valuer_answers(training.iloc[fitted], training.iloc[tested], spec)
        theirs[tested] = catboost_answers(fields.iloc[fitted], prices[fitted], fields.iloc[tested])
    figure("RMSE", rmse(ours[:, 0], prices))
    figure("CatBoost's", rmse(theirs, prices))
    figure("ratio", rmse(ours[:, 0], prices) / rmse(theirs, prices), most=0.975)
    figure("coverage at 90%", covered(ours, prices).mean(), least=0.85)


if __name__ == "__main__":
    main()
