"""What a practitioner would add to CatBoost: the monthly level taken out, recent sales weighed
more, and the mean with a LightGBM of Huber loss."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from catboost import CatBoostRegressor
from lightgbm import LGBMRegressor

RECENCY_DAYS = 1_100  # A sale's weight falls by e in so many days.
LEVEL_MONTHS = 3  # Later sales take the mean level of so many last months.


def fit_practitioner(
    rows: pd.DataFrame, target: str, date: str, unfitted: Sequence[str]
) -> Callable[[pd.DataFrame], Any]:
    """Returns a function that gives the prices of later rows."""
    fields = rows.drop(columns=[target, date, *unfitted])
    texts = [str(name) for name in fields if not pd.api.types.is_numeric_dtype(fields[name])]
    levels = {name: pd.CategoricalDtype(fields[name].dropna().unique()) for name in texts}

    def coded(table: pd.DataFrame) -> pd.DataFrame:
        known = {
            name: table[name].where(table[name].isin(levels[name].categories)) for name in texts
        }
        return table[fields.columns].assign(**known).astype(levels)

    def filled(table: pd.DataFrame) -> pd.DataFrame:
        return table[fields.columns].fillna(dict.fromkeys(texts, ""))

    days, logs = pd.to_datetime(rows[date]), np.log(rows[target])
    months, level = days.dt.to_period("M"), logs * 0
    for _ in range(2):  # The level is that of the residuals, so that the mix of homes is left out.
        rough = LGBMRegressor(verbose=-1).fit(coded(rows), logs - level)
        level = (logs - rough.predict(coded(rows))).groupby(months).transform("median")
    latest = level[months > months.max() - LEVEL_MONTHS].mean()
    weights = np.exp((days - days.max()).dt.days / RECENCY_DAYS)
    cat = CatBoostRegressor(cat_features=texts, verbose=False, allow_writing_files=False)
    cat.fit(filled(rows), logs - level, sample_weight=weights)
    light = LGBMRegressor(
        objective="huber", alpha=0.2, n_estimators=800, learning_rate=0.06, verbose=-1
    )
    light.fit(coded(rows), logs - level, sample_weight=weights)
    return lambda later: np.exp(
        latest + (cat.predict(filled(later)) + light.predict(coded(later))) / 2
    )
