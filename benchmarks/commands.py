"""The time and memory of `valuer train` and `valuer predict`, beside scripts that use CatBoost."""

import statistics
import subprocess
import sys
import tempfile
import timeit
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.comparison import MARKETS
from benchmarks.figures import DATA, figure, heading
from benchmarks.harness import VALUER, cost, districts, free_port, jittered
from valuer.tables.frames import frame_table
from valuer.tables.table import ReadOptions
from valuer_training.data.spec import Spec
from valuer_training.intake.prepare import prepare

CATBOOST = [sys.executable, Path(__file__).parent / "peers" / "catboost_script.py"]
ROUNDS = 5


def choosing_roles() -> None:
    heading("Choosing the roles of 1,000 number columns")

    def seconds(rows: int) -> float:
        numbers = np.random.default_rng(0).lognormal(size=(rows, 1_001)).round(3)
        table = frame_table(pd.DataFrame(numbers).add_prefix("c").astype(str))
        return timeit.timeit(lambda: prepare(table, Spec(target="c0"), ReadOptions()), number=1)

    figure("60 rows, s", few := seconds(60), most=5)
    figure("growth in time at 600 rows", seconds(600) / few, most=10)


def training(folder: Path) -> None:
    heading("Training on Seattle before April 2015, without a report")
    MARKETS["Seattle"].around("2015-04")[0].to_csv(folder / "seattle.csv", index=False)
    ours = [*VALUER, "train", "seattle.csv", "--target", "sale_price", "--no-report"]
    theirs = [*CATBOOST, "train", "seattle.csv", "sale_price", "sale_date", "pinx,sale_id", "cbm"]
    pairs = [(cost(folder, *ours).seconds, cost(folder, *theirs).seconds) for _ in range(ROUNDS)]
    figure("seconds", statistics.median(seconds for seconds, _ in pairs))
    figure("over the CatBoost script's", statistics.median(a / b for a, b in pairs), most=2)


def training_at_scale(folder: Path) -> None:
    heading("Training on a million sales, against 100,000")
    county, spent = MARKETS["King County"].table.drop(columns="id"), []
    for rows in (100_000, 1_000_000):
        jittered(county, rows, ["lat", "long"]).to_csv(folder / "many.csv", index=False)
        spent.append(cost(folder, *VALUER, "train", "many.csv", "--target", "price", "--no-report"))
    figure("seconds", spent[1].seconds)
    figure("MB", spent[1].megabytes, most=8_000)
    figure("growth in time", spent[1].seconds / spent[0].seconds, most=12)
    figure("growth in memory", spent[1].megabytes / spent[0].megabytes, most=12)


def scoring(folder: Path) -> None:
    heading("`valuer predict` with `price`")
    rows = jittered(districts(), 2_000_000, ["latitude", "longitude"])
    ours = [*VALUER, "predict", "rows.csv", "-o", "out.csv"]
    rows.to_csv(folder / "rows.csv", index=False)
    figure("2 million rows, MB", cost(folder, *ours).megabytes, most=500)
    rows[:1_000_000].to_csv(folder / "rows.csv", index=False)
    table = DATA / "california_housing_train.csv"
    cost(folder, *CATBOOST, "train", table, "median_house_value", "", "", "cbm")
    theirs = [*CATBOOST, "predict", "rows.csv", "cbm", "out.csv"]
    pairs = [(cost(folder, *ours).seconds, cost(folder, *theirs).seconds) for _ in range(ROUNDS)]
    figure("a million rows, s", statistics.median(seconds for seconds, _ in pairs))
    figure("over the CatBoost script's", statistics.median(a / b for a, b in pairs), most=1.2)


def on_a_cluster(folder: Path) -> None:
    heading("A million rows in 20 parts, on Dask")
    (folder / "parts").mkdir()
    rows = jittered(districts(), 1_000_000, ["latitude", "longitude"])
    for part in range(20):
        rows[part::20].to_csv(folder / f"parts/{part}.csv", index=False)
    port, dask, spent = free_port(), [sys.executable, "-m", "dask"], []
    quiet = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    address = f"127.0.0.1:{port}"
    with ExitStack() as stack:

        def start(*command: str) -> None:
            process = subprocess.Popen([*dask, *command, *quiet], stderr=subprocess.DEVNULL)
            stack.enter_context(process)
            stack.callback(process.terminate)

        start("scheduler", "--port", str(port))
        for workers in (1, 2):
            start("worker", address, "--nthreads", "1", "--no-nanny")
            predict = [*VALUER, "predict", "parts", "--scheduler", address, "-o"]
            cost(folder, *predict, f"warm-{workers}/")
            spent.append(cost(folder, *predict, f"out-{workers}/"))
    figure("speed of two workers over one's", spent[0].seconds / spent[1].seconds)
    figure(
        "the command's processor time over one worker's run",
        spent[0].cpu_seconds / spent[0].seconds,
    )


if __name__ == "__main__":
    choosing_roles()
    with tempfile.TemporaryDirectory() as scratch:
        cost(Path(scratch), *VALUER, "train", "--no-report")
        for benchmark in (training, scoring, on_a_cluster, training_at_scale):
            benchmark(Path(scratch))
