"""How time and memory grow with the job: training, bulk scoring, posted tables, and steady load."""

import re
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import httpx
import numpy as np
import pandas as pd

from benchmarks import servers
from benchmarks.figures import DATA, figure, heading
from benchmarks.harness import JSON, SERVER_CORE, VALUER, districts
from valuer.base import limits
from valuer.store.versions import Store

SOAK_SECONDS = 300
CSV = {"Content-Type": "text/csv"}
TARGETS = {
    "taipei.xlsx": "Y house price of unit area",
    "ames.csv": "SalePrice",
    "king_county.csv": "price",
}


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    printed: str


def cost(folder: Path, *arguments: object, before: Sequence[str] = ()) -> Cost:
    """GNU time reports the peak, since a child of this process would inherit this one's."""
    command = [*before, "time", "-f", "%e %M", *VALUER, *map(str, arguments)]
    printed = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stderr
    seconds, kilobytes = printed.split()[-2:]
    return Cost(float(seconds), int(kilobytes) * 1024 / 1e6, printed)


def jittered(table: pd.DataFrame, rows: int, columns: list[str]) -> pd.DataFrame:
    """As many different rows as are needed."""
    many = table.sample(rows, replace=True, random_state=0)
    many[columns] = (
        many[columns] + np.random.default_rng(0).normal(0, 0.004, (rows, len(columns)))
    ).round(4)
    return many


def training(folder: Path) -> None:
    heading("`valuer train FILE --target COLUMN`, seconds")
    whole = {file: cost(folder, "train", DATA / file, "--target", t) for file, t in TARGETS.items()}
    for file in whole:
        figure(file, whole[file].seconds, most=60)
    seconds, _, printed = whole["king_county.csv"]
    (fitted,) = re.findall(r"([\d.]+) s\] drawing the report", printed)
    figure("King County's report, with start-up and storing", seconds - float(fitted), most=20)
    heading("Training on 200,000 rows against 20,000")
    county, spent = pd.read_csv(DATA / "king_county.csv").drop(columns="id"), []
    for rows in (20_000, 200_000):
        jittered(county, rows, ["lat", "long"]).to_csv(folder / "many.csv", index=False)
        spent.append(cost(folder, "train", "many.csv", "--target", "price", "--no-report"))
    figure("time", spent[1].seconds / spent[0].seconds, most=15)
    figure("memory", spent[1].megabytes / spent[0].megabytes, most=15)


def scoring(folder: Path) -> None:
    heading("`valuer predict`")
    rows = jittered(districts(), 2_000_000, ["latitude", "longitude"])
    predict = "predict", "rows.csv", "-o", "out.csv"
    rows.to_csv(folder / "rows.csv", index=False)
    figure("2 million rows, MB", cost(folder, *predict).megabytes, most=500)
    rows[:1_000_000].to_csv(folder / "rows.csv", index=False)
    pairs = [(cost(folder, *predict, before=SERVER_CORE), cost(folder, *predict)) for _ in range(3)]
    figure("a million rows on two cores, s", statistics.median(two.seconds for _, two in pairs))
    figure(
        "speed over one core's",
        statistics.median(a.seconds / b.seconds for a, b in pairs),
        least=1.5,
    )


def posting(folder: Path) -> None:
    heading("Posted requests")
    rows = jittered(districts(), 100_000, ["latitude", "longitude"])
    peer = servers.valuer(folder)
    with peer.run() as server, httpx.Client(base_url=server.url, timeout=120) as client:

        def seconds(body: str, headers: dict[str, str], query: str = "") -> float:
            answer = client.post(peer.path + query, content=body, headers=headers)
            return answer.raise_for_status().elapsed.total_seconds()

        tables = {count: rows[:count].to_csv(index=False) for count in (10_000, 100_000)}
        seconds(tables[10_000], CSV)  # Starts the process for large requests.
        pairs = [[seconds(body, CSV) / count for count, body in tables.items()] for _ in range(9)]
        figure("a table of 100,000 rows, µs a row", 1e6 * statistics.median(b for _, b in pairs))
        figure("over that of 10,000", statistics.median(b / a for a, b in pairs), most=1.2)
        explained = seconds(rows[:1_000].to_json(orient="records"), JSON, "?explain=true")
        figure("an explanation, ms a row", 1e3 * explained / 1_000, most=5)


def responsiveness(folder: Path) -> None:
    heading("While single rows are sent one after another")
    peer, rows = servers.valuer(folder), jittered(districts(), 100_000, ["latitude"])
    row = peer.singles.read_text().split("\n")[0]
    large = {
        "10,000 JSON rows": (rows[:10_000].to_json(orient="records"), JSON),
        "16 MiB of JSON": (f"[{'0,' * (limits.JSON_BYTES // 2 - 2)}0]", JSON),
        "a table of 100,000 rows": (rows.to_csv(index=False), CSV),
    }
    with (
        peer.run(pinned=False) as server,
        httpx.Client() as client,
        ThreadPoolExecutor() as pool,
    ):
        url = server.url + peer.path
        for name, (body, headers) in large.items():
            sent = pool.submit(httpx.post, url, content=body.encode(), headers=headers, timeout=120)
            waits = []
            while not sent.done():
                waits.append(client.post(url, content=row).raise_for_status().elapsed)
            assert sent.result().status_code in (200, 413)
            figure(f"longest wait beside {name}, ms", 1e3 * max(waits).total_seconds(), most=250)
        store = Store(folder / "models")
        shutil.copytree(store.folder("price"), store.root / "price" / "2")
        store.activate("price", 2)
        started = time.perf_counter()
        while client.post(url, content=row).json()["model"]["version"] != 2:
            time.sleep(0.01)
        figure("a new version is served after, s", time.perf_counter() - started, most=3)


def soak(folder: Path) -> None:
    heading(f"{SOAK_SECONDS} s of load")
    peer = servers.valuer(folder)
    with peer.run() as server:
        server.load(peer.path, peer.singles, 32, 10)
        before = server.megabytes()
        server.load(peer.path, peer.singles, 32, SOAK_SECONDS)
        figure("memory after warm-up, MB", before, most=300)
        figure("its growth, %", 100 * (server.megabytes() / before - 1), most=5)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as markets, tempfile.TemporaryDirectory() as built_in:
        cost(Path(built_in), "train", "--no-report")
        training(Path(markets))
        for benchmark in (scoring, posting, responsiveness, soak):
            benchmark(Path(built_in))
