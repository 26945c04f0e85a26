"""How a running service bears large requests, a browser, steady load and a long log."""

import shutil
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import httpx
from playwright.sync_api import sync_playwright

from benchmarks import servers
from benchmarks.figures import figure, heading
from benchmarks.harness import JSON, VALUER, cost, districts, jittered
from valuer.base import limits
from valuer.store.versions import Store
from valuer.valuation_log.db import VALUATIONS
from valuer.valuation_log.entries import Entry, new_ids
from valuer.valuation_log.repository import ValuationLog

SOAK_SECONDS = 300
CSV = {"Content-Type": "text/csv"}


def posting(folder: Path) -> None:
    heading("Posted requests")
    rows = jittered(districts(), 100_000, ["latitude", "longitude"])
    peer = servers.valuer(folder)
    with peer.run() as server, httpx.Client(base_url=server.url, timeout=120) as client:

        def seconds(body: str, headers: dict[str, str]) -> float:
            answer = client.post(peer.path, content=body, headers=headers)
            return answer.raise_for_status().elapsed.total_seconds()

        tables = {count: rows[:count].to_csv(index=False) for count in (10_000, 100_000)}
        seconds(tables[10_000], CSV)  # Starts the process for large requests.
        pairs = [[seconds(body, CSV) / count for count, body in tables.items()] for _ in range(9)]
        figure("a table of 100,000 rows, µs a row", 1e6 * statistics.median(b for _, b in pairs))
        figure("over that of 10,000", statistics.median(b / a for a, b in pairs), most=1.2)
        homes = servers.valuer(folder, "seattle").batches.read_text().split("\n")[0]
        detailed = "/predict/seattle?explain=true&comparables=5"
        spent = min(
            client.post(detailed, content=homes).raise_for_status().elapsed for _ in range(2)
        )
        figure(
            "seattle, an explanation and five comparables, ms a row", spent.total_seconds(), most=5
        )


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


def browsing(folder: Path) -> None:
    heading("The web app for `seattle`, in Chromium with an empty cache")
    with servers.valuer(folder, "seattle").run(pinned=False) as server, sync_playwright() as driver:
        browser, spent = driver.chromium.launch(executable_path=shutil.which("chromium")), []
        for _ in range(9):
            with browser.new_page() as page:
                page.goto(f"{server.url}/app#/models/seattle", wait_until="commit")
                drawn = "document.querySelector('form .leaflet-pane canvas') && performance.now()"
                spent.append(page.wait_for_function(f"() => {drawn}").json_value())
    figure("until the form and its map of sales are drawn, ms", statistics.median(spent), most=1e3)


def soak(folder: Path) -> None:
    heading(f"{SOAK_SECONDS} s of load")
    peer = servers.valuer(folder)
    with peer.run() as server:
        server.load(peer.path, peer.singles, 32, 10)
        before = server.megabytes()
        server.load(peer.path, peer.singles, 32, SOAK_SECONDS)
        figure("memory after warm-up, MB", before, most=300)
        figure("its growth, %", 100 * (server.megabytes() / before - 1), most=5)


def long_log(folder: Path) -> None:
    heading("A log of a million valuations and 20,000 closed sales, in SQLite, ms")
    peer = servers.valuer(folder, "seattle", "--log")
    homes = peer.batches.read_text().split("\n")[0]
    with peer.run() as server, httpx.Client(base_url=server.url, timeout=120) as client:
        client.post(peer.path, content=homes).raise_for_status()
        with closing(ValuationLog(f"sqlite:///{folder}/valuer.db")) as log:
            with log.transaction() as connection:
                real = [Entry(*row) for row in connection.execute(VALUATIONS.select())][:1_000]
            for turn in range(1_000):
                ids = new_ids(len(real))
                pairs = zip(ids, real, strict=True)
                log.record([entry._replace(id=new) for new, entry in pairs])
                if turn < 20:
                    sold = [{"valuation_id": new, "sale_price": 500_000 + turn} for new in ids]
                    client.post("/models/seattle/sales", json=sold).raise_for_status()
        for what, path, most in (
            ("a look-up", f"/valuations/{ids[0]}", 50),
            ("a page of a model", "/valuations?model=seattle", 50),
            ("a page of a property", f"/valuations?model=seattle&property={real[5].property}", 50),
            ("/metrics", "/metrics", 100),
        ):
            spent = statistics.median(
                client.get(path).raise_for_status().elapsed.total_seconds() for _ in range(9)
            )
            figure(what, 1e3 * spent, most=most)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as built_in:
        cost(Path(built_in), *VALUER, "train", "--no-report")
        for benchmark in (posting, responsiveness, browsing, soak, long_log):
            benchmark(Path(built_in))
