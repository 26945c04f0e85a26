"""The time and memory of `valuer revalue`, beside `valuer predict` on the same book."""

import statistics
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.comparison import MARKETS
from benchmarks.figures import figure, heading
from benchmarks.harness import VALUER, cost, districts, jittered

ROUNDS = 5
BOOK = ["--previous", "last_value", "--loan", "balance", "--fall", "10,20", "--report", "s.html"]


def book(homes: pd.DataFrame, rows: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    values = random.lognormal(12.6, 0.4, rows).round(-2)
    return jittered(homes, rows, ["latitude", "longitude"]).assign(
        last_value=values,
        balance=(values * random.uniform(0.3, 1, rows)).round(2),
        branch=random.integers(1, 50, rows),
    )


def compare(folder: Path, model: str, homes: pd.DataFrame, by: str, *dated: str) -> None:
    heading(f"A book of a million rows, with `{model}`")
    common = ["rows.csv", "--model", model, "-o", "out.csv", *dated]
    revalue = [*VALUER, "revalue", *common, *BOOK, "--by", "branch", "--by", by]
    rows = book(homes, 3_000_000)
    rows[:1_000_000].to_csv(folder / "rows.csv", index=False)
    pairs = [
        (cost(folder, *revalue), cost(folder, *VALUER, "predict", *common)) for _ in range(ROUNDS)
    ]
    figure("seconds", statistics.median(ours.seconds for ours, _ in pairs))
    figure(
        "over `valuer predict`'s",
        statistics.median(a.seconds / b.seconds for a, b in pairs),
        most=1.2,
    )
    figure("MB", megabytes := statistics.median(ours.megabytes for ours, _ in pairs))
    rows.to_csv(folder / "rows.csv", index=False)
    figure(
        "growth in memory at three million", cost(folder, *revalue).megabytes / megabytes, most=1.1
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        cost(Path(scratch), *VALUER, "train", "--no-report")
        compare(Path(scratch), "price", districts(), "median_income")
        seattle = MARKETS["Seattle"].table.drop(columns=["pinx", "sale_id", "sale_price"])
        compare(Path(scratch), "seattle", seattle, "area", "--as-of", "2016-12-28")
