"""Replays Singapore from 2019 to 2022 through the log, with a model that is never updated."""

import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd

import valuer
from benchmarks.comparison import MARKETS, scored
from benchmarks.figures import figure, heading
from valuer.store.versions import Store
from valuer.tables.frames import frame_table
from valuer.tables.table import ReadOptions
from valuer.valuation_log.closed_sales import record_sales
from valuer.valuation_log.live_error import live_accuracy
from valuer.valuation_log.posted_sales import table_sales
from valuer.valuation_log.repository import ValuationLog

MONTHS = [str(month) for month in pd.period_range("2019-01", "2022-12", freq="M")]
MARKET, TARGET = MARKETS["Singapore"], "resale_price"
BIAS = 0.03


def never_updated(folder: Path) -> None:
    heading("A model that is never updated")
    predictor, biases, alerted = Store(folder).load("flats"), [], []
    with closing(ValuationLog(f"sqlite:///{folder}/log.db")) as log:
        for month in MONTHS:
            sales = MARKET.around(month, 1)[1]
            rows = table_sales(frame_table(sales), predictor, ReadOptions(decimal="."))
            assert not record_sales(log, predictor, *rows).errors
            alerted.append(bool(live_accuracy(log, predictor.schema, "flats").alerts))
            estimates = scored(valuer.Model(predictor), sales)["prediction"]
            biases.append(abs((estimates / sales[TARGET]).median() - 1))
    passed = int(np.argmax(np.array(biases) > BIAS))
    print(f"  Its bias first passes 3% in {MONTHS[passed]}.")
    figure("months from then to the first alert", alerted[passed:].index(True), most=3)
    figure("alerts in the months before", sum(alerted[:passed]), most=0)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as store:
        valuer.train(
            MARKET.around(MONTHS[0])[0], target=TARGET, name="flats", models=store, report=False
        )
        never_updated(Path(store))
