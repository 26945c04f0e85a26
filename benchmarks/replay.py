"""Replays two years of monthly updates in four markets, beside a refit in every month.

Each month is also given to the gate in spoiled forms. Name markets to replay only those.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

import valuer
from benchmarks.comparison import MARKETS, Market, covered, median_error, rmse_log, scored, trained
from benchmarks.figures import figure, heading
from benchmarks.harness import VALUER
from valuer.base.arrays import Floats
from valuer.inference.predictor import Predictor
from valuer.store.versions import Store
from valuer.tables.frames import frame_table
from valuer.tables.table import ReadOptions
from valuer_training.data.events import ignore
from valuer_training.data.spec import make_spec
from valuer_training.update.cycle import UpdateRequest, update
from valuer_training.update.gate import Gate
from valuer_training.update.merge import merge
from valuer_training.update.reading import read_new_sales
from valuer_training.update.row_checks import row_faults

# Each market's first month, and its floor area with the factor to the other unit.
REPLAYS = {
    "Seattle": ("2015-01", "tot_sf", 1 / 10.764),
    "Singapore": ("2020-01", "floor_area_sqm", 10.764),
    "Milwaukee": ("2018-01", "FinishedSqft", 1 / 10.764),
    "King County's crash": ("2008-01", "SqFtTotLiving", 1 / 10.764),
}
MONTHS, HOMES = 24, 2_000
READING = ReadOptions(decimal=".")
NOMINAL = "a sixth nominal"


def spoiled(sales: pd.DataFrame, target: str, area: str, factor: float) -> dict[str, pd.DataFrame]:
    random, prices = np.random.default_rng(len(sales)), sales[target].to_numpy(np.float64)
    ranks = random.permutation(len(sales))
    tokens = random.choice([1, 10, 100, 500, 1_000, 2_500], len(sales))
    changed = {
        NOMINAL: np.where(ranks < len(sales) // 6, tokens, prices),
        "all times 1.3": prices * 1.3,
        "all times 0.7": prices * 0.7,
        "a third times 1.9": np.where(ranks < len(sales) / 3, prices * 1.9, prices),
        "fifteen times 3": np.where(ranks < 15, prices * 3, prices),
        "shuffled": prices[ranks],
    }
    forms = {name: sales.assign(**{target: values.round()}) for name, values in changed.items()}
    return forms | {"areas in another unit": sales.assign(**{area: (sales[area] * factor).round()})}


def faults(active: Predictor, sales: pd.DataFrame) -> list[str]:
    spec = make_spec(active.manifest.spec)
    new = read_new_sales(active, spec, frame_table(sales), None, READING, [])
    assert new
    merged = merge(active, spec, new, (), [])
    return [*row_faults(new, merged, []), *Gate(active, merged, []).faults()]


def shifts(before: Predictor, after: Predictor, homes: pd.DataFrame, day: pd.Timestamp) -> Floats:
    """How far each home's value on a day moves, apart from the median move."""
    values = [
        scored(valuer.Model(p), homes, as_of=day.date())["prediction"] for p in (before, after)
    ]
    moves = np.log(values[1] / values[0]).to_numpy()
    return np.asarray(np.abs(np.expm1(moves - np.median(moves))))


def by_refit(market: Market, month: str) -> pd.DataFrame:
    earlier, sales = market.around(month, 1)
    return scored(trained(earlier, market.target), sales)


def seconds(folder: Path, *options: str) -> float:
    """The time that the whole command takes, on a copy of the store."""
    with tempfile.TemporaryDirectory() as copy:
        shutil.copytree(folder, copy, dirs_exist_ok=True)
        command = [*VALUER, "update", "homes", "new.csv", "--no-report", "--models", ".", *options]
        started = time.perf_counter()
        subprocess.run(command, cwd=copy, capture_output=True, check=True)
        return time.perf_counter() - started


def print_times(folder: Path, sales: pd.DataFrame) -> None:
    sales.to_csv(folder / "new.csv", index=False)
    refresh, refit = np.min([(seconds(folder), seconds(folder, "--refit")) for _ in range(2)], 0)
    print(f"  In the first month a refresh takes {refresh:.1f} s, and a refit {refit:.1f} s.")
    figure("time of a refresh over that of a refit", refresh / refit, most=1 / 3)


def replay(name: str, folder: Path) -> None:
    heading(name)
    market, (first, *area), store = MARKETS[name], REPLAYS[name], Store(folder)
    months, target = pd.period_range(first, periods=MONTHS, freq="M"), market.target
    valuer.train(market.around(first)[0], target=target, name="homes", models=folder, report=False)
    print_times(folder, market.around(first, 1)[1])
    ours, refits, moves, counts = [], [], [], Counter[str]()
    for month in months:
        active, (earlier, sales) = store.load("homes"), market.around(str(month), 1)
        ours.append(scored(valuer.Model(active), sales))
        refits.append(by_refit(market, str(month)))
        for form, rows in spoiled(sales, target, *area).items():  # type: ignore[arg-type]
            counts[form] += bool(faults(active, rows))
        request = UpdateRequest(
            "homes", frame_table(sales), None, READING, force=True, report=False
        )
        stored = update(store, request, ignore).stored
        assert stored
        record = stored.manifest.update
        assert record
        counts.update({record.mode: 1, "honest": bool(record.faults)})
        if record.mode == "refresh":
            homes = earlier.sample(HOMES, random_state=0).drop(columns=target)
            days = (month - 1).end_time, month.end_time
            moves.append([shifts(active, store.load("homes"), homes, day) for day in days])
    print_figures(pd.concat(ours), pd.concat(refits), target, np.array(moves), counts)


def print_figures(
    ours: pd.DataFrame, refits: pd.DataFrame, target: str, moves: Floats, counts: Counter[str]
) -> None:
    figure("updates that were refits", counts.pop("refit", 0))
    figure("updates that were refreshes", counts.pop("refresh"))
    middle, tail = np.quantile(moves, [0.5, 0.95], axis=2).max(axis=1)
    figure("median shift as of the month before, in the worst month", middle[0], most=0.004)
    figure("  at the 95th percentile", tail[0], most=0.015)
    figure("median shift as of the month's end, in the worst month", middle[1])
    figure("  at the 95th percentile", tail[1])
    for label, error in (("median error", median_error), ("RMSE of logs", rmse_log)):
        errors = [error(answers["prediction"], answers[target]) for answers in (ours, refits)]
        figure(label, errors[0])
        figure("  over that of a monthly refit", errors[0] / errors[1], most=1.01)
    figure("coverage at 90%", covered(ours, target).mean(), 0.87, 0.93)
    figure("  of a monthly refit", covered(refits, target).mean())
    for form, held in counts.items():
        wanted = 0 if form in ("honest", NOMINAL) else MONTHS
        figure(f"months held back: {form}", held, wanted, wanted)


if __name__ == "__main__":
    for market_name in sys.argv[1:] or REPLAYS:
        with tempfile.TemporaryDirectory() as scratch:
            replay(market_name, Path(scratch))
