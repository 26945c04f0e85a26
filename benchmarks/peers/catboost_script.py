"""CatBoost as a script would use it: defaults, log price, text as categories, and dates as days.

`train TABLE TARGET DATE UNFITTED MODEL` fits and saves it. `predict TABLE MODEL OUTPUT` scores a
table of numbers.
"""

import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from catboost import CatBoostRegressor


def fit_catboost(
    rows: pd.DataFrame, target: str, date: str | None, unfitted: Sequence[str], save: str = ""
) -> Callable[[pd.DataFrame], Any]:
    """Returns a function that gives the prices of other rows."""

    def features(table: pd.DataFrame) -> pd.DataFrame:
        table = table.drop(columns=[target, *unfitted], errors="ignore")
        if date and date in table:
            table[date] = (pd.to_datetime(table[date]) - pd.Timestamp(0)).dt.days
        return table

    fitted = features(rows)
    texts = {name: "" for name in fitted if not pd.api.types.is_numeric_dtype(fitted[name])}
    model = CatBoostRegressor(cat_features=list(texts), verbose=False, allow_writing_files=False)
    model.fit(fitted.fillna(texts), np.log(rows[target]))
    if save:
        model.save_model(save)
    return lambda others: np.exp(model.predict(features(others).fillna(texts)))


if __name__ == "__main__":
    action, file, *rest = sys.argv[1:]
    read = pd.read_csv(file)
    if action == "train":
        fit_catboost(read, rest[0], rest[1], rest[2].split(","), rest[3])
    else:
        prices = np.exp(CatBoostRegressor().load_model(rest[0]).predict(read))
        read.assign(prediction=prices).to_csv(rest[1], index=False)
