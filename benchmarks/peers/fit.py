"""Fits a peer's 300 trees. It is run by the peer's own Python, whose scikit-learn may differ."""

import sys

import joblib
import pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor

if __name__ == "__main__":
    table, output, form = sys.argv[1:]
    rows = pd.read_csv(table)
    prices = rows.pop("median_house_value")
    model = HistGradientBoostingRegressor(max_iter=300, early_stopping=False, random_state=0)
    joblib.dump(model.fit(rows if form == "frame" else rows.to_numpy(), prices), output)
