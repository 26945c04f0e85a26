"""The time of training, and the rate of single rows, over those of an earlier commit, which is the
argument."""

import compileall
import io
import math
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from benchmarks import servers
from benchmarks.comparison import MARKETS
from benchmarks.figures import figure, heading
from benchmarks.harness import VALUER, cost
from valuer.store.keys import KEYS, KeyFile

ROOT, PACKAGES = Path(__file__).parents[1], ("core", "training", "service", "cli")
PAIRS, TRAININGS = 25, 5


def with_source(source: Path, folder: Path) -> list[str]:
    """What runs a command with this source. The built-in models are trained in `folder`."""
    folder.mkdir()
    for package in PACKAGES:  # As pip does, and whether or not Python may write bytecode.
        compileall.compile_dir(source / package, quiet=1)
    prefix = ["env", f"PYTHONPATH={':'.join(str(source / package) for package in PACKAGES)}"]
    subprocess.run(
        [*prefix, *VALUER, "train", "--no-report"], cwd=folder, check=True, capture_output=True
    )
    return prefix


def rate_ratio(
    setups: list[servers.ServerSetup],
    prefixes: dict[Path, list[str]],
    query: str = "",
    keys: KeyFile | None = None,
) -> float:
    """The first server's rate over the second's. Only the first gets the `query`, and one of a
    hundred keys that are added to `keys` once it runs."""
    now, then = (replace(s, command=[*prefixes[s.folder], *s.command]) for s in setups)
    with now.run() as ours, then.run() as theirs:
        key = ""
        if keys:
            key = [keys.add(f"caller {number}", "value") for number in range(100)][-1]
            time.sleep(5)  # By then the service has read them.
        return statistics.median(
            ours.load(now.path + query, now.singles, 32, 1, key).rate
            / theirs.load(then.path, then.singles, 32, 1).rate
            for _ in range(PAIRS)
        )


def main(commit: str, scratch: Path) -> None:
    archive = subprocess.check_output(["git", "archive", commit, *PACKAGES], cwd=ROOT)
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(scratch / "source", filter="data")
    sources = {scratch / "now": ROOT, scratch / "then": scratch / "source"}
    prefixes = {folder: with_source(source, folder) for folder, source in sources.items()}
    training_times(prefixes)
    heading(f"Requests a second over those of {commit}: medians of {PAIRS} pairs of seconds")
    homes = servers.homes()
    unnamed = homes.drop(columns="pinx")
    for model, case, rows, least in (
        ("price", "no name", None, 0.95),
        ("class", "no name", None, 0.95),
        ("seattle", "no name", unnamed.assign(latitude=homes["latitude"] + 1e-4), 0.95),
        ("seattle", "no name, but known by their places", unnamed, 0.95),
        (
            "seattle",
            "known identifiers",
            homes.assign(pinx=homes["pinx"].str.lstrip(".")),
            -math.inf,
        ),
    ):
        setups = [servers.valuer(folder, model, rows=rows) for folder in prefixes]
        figure(f"{model}, rows with {case}", rate_ratio(setups, prefixes), least)
    logged_rates(prefixes)


def training_times(prefixes: dict[Path, list[str]]) -> None:
    heading(f"The time of `valuer train` over the earlier commit's: medians of {TRAININGS} pairs")
    tables = {"600 rows, with a report": ([ROOT / "docs/sales.csv", "--target", "price"], 0.7)}
    for name, month in (("Seattle", "2015-04"), ("Milwaukee", "2021-07"), ("Recife", "2024-10")):
        market, file = MARKETS[name], next(iter(prefixes)) / f"{name}.csv"
        market.around(month)[0].to_csv(file, index=False)
        tables[name] = [file, "--target", market.target, "--no-report"], 1
    for name, (options, most) in tables.items():
        train = [*VALUER, "train", *options, "--models", "timed"]
        pairs = [
            [cost(folder, *prefix, *train).seconds for folder, prefix in prefixes.items()]
            for _ in range(TRAININGS)
        ]
        figure(f"{name}, s", statistics.median(now for now, _ in pairs))
        figure("over that commit's", statistics.median(a / b for a, b in pairs), most=most)


def logged_rates(prefixes: dict[Path, list[str]]) -> None:
    """With the log on. Only this commit has named keys, of which there are a hundred."""
    heading("The same with the log on, and here with named keys")
    keys = KeyFile(next(iter(prefixes)) / "models")
    for model, case, query, least in (
        ("price", "no reference", "", 0.95),
        ("price", "a reference each", "?reference=", -math.inf),
        ("seattle", "no reference", "", 0.95),
    ):
        for file in (f for folder in prefixes for f in folder.glob("valuer.db*")):
            file.unlink()
        (keys.root / KEYS).unlink(missing_ok=True)
        setups = [servers.valuer(folder, model, "--log") for folder in prefixes]
        figure(f"{model}, rows with {case}", rate_ratio(setups, prefixes, query, keys), least)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(sys.argv[1], Path(temporary))
