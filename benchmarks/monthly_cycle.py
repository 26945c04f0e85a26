"""Replays Singapore from 2019 to 2022 through the log, with and without quarterly updates."""

import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd

import valuer
from benchmarks.comparison import MARKETS, covered, median_error, scored
from benchmarks.figures import figure, heading
from benchmarks.harness import VALUER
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


def update(folder: Path, sales: pd.DataFrame) -> int:
    sales.to_csv(folder / "new.csv", index=False)
    command = [*VALUER, "update", "flats", "new.csv", "--no-report", "--models", "."]
    return subprocess.run(command, cwd=folder, capture_output=True).returncode


def never_updated(folder: Path) -> None:
    heading("A model that is never updated")
    predictor, biases, alerted = Store(folder).load("flats"), [], []
    with closing(ValuationLog(f"sqlite:///{folder}/log.db")) as log:
        for month in MONTHS:
            sales = MARKET.around(month, 1)[1]
            rows = table_sales(frame_table(sales), predictor.schema, ReadOptions(decimal="."))
            assert not record_sales(log, predictor, *rows).errors
            alerted.append(bool(live_accuracy(log, predictor.schema, "flats").alerts))
            estimates = scored(valuer.Model(predictor), sales)["prediction"]
            biases.append(abs((estimates / sales[TARGET]).median() - 1))
    passed = int(np.argmax(np.array(biases) > BIAS))
    print(f"  Its bias first passes 3% in {MONTHS[passed]}.")
    figure("months from then to the first alert", alerted[passed:].index(True), most=3)
    figure("alerts in the months before", sum(alerted[:passed]), most=0)


def updated_each_quarter(folder: Path) -> None:
    heading("A model that is updated each quarter")
    quarters, held = [], 0
    for month in MONTHS[::3]:
        sales = MARKET.around(month)[1]
        quarters.append(scored(valuer.load("flats", models=folder), sales))
        held += update(folder, sales) != 0
    answers = pd.concat(quarters)
    figure("median error", median_error(answers["prediction"], answers[TARGET]), most=0.04)
    figure("coverage at 90%", covered(answers, TARGET).mean(), 0.86, 0.94)
    figure("updates held back", held)
    sales = MARKET.around("2023-01", 1)[1]
    figure(
        "exit status for a month in thousands",
        update(folder, sales.assign(**{TARGET: sales[TARGET] / 1e3})),
        3,
        3,
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as store:
        valuer.train(
            MARKET.around(MONTHS[0])[0], target=TARGET, name="flats", models=store, report=False
        )
        never_updated(Path(store))
        updated_each_quarter(Path(store))
