"""A model with a roll of a million invented properties, beside the same model without one."""

import json
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import httpx
import numpy as np
import pandas as pd

from benchmarks.comparison import MARKETS
from benchmarks.figures import figure, heading
from benchmarks.harness import SERVER_CORE, VALUER, cost, free_port, jittered, running
from valuer.store.versions import Store

PROPERTIES, SALES, STREETS, QUERIES = 1_000_000, 40_000, 8_000, 500
SYLLABLES = "al ber cam dor el fair glen har ing kin lake mar nor oak pen ridge stan ton view wood"


def invented_roll() -> pd.DataFrame:
    """Seattle's homes drawn again, each with a parcel number and an address of its own."""
    random = np.random.default_rng(0)
    roll = jittered(MARKETS["Seattle"].table, PROPERTIES, ["latitude", "longitude"])
    names = ["".join(random.choice(SYLLABLES.split(), 3)).upper() for _ in range(STREETS)]
    names[::10] = [f"{number}TH" for number in range(4, 4 + len(names[::10]))]
    streets = [
        f"{random.choice([*'NSEW'])} {name} {random.choice(['ST', 'AV', 'RD'])}" for name in names
    ]
    streets = list(dict.fromkeys(streets))
    lots = random.choice(len(streets) * 2_000, PROPERTIES, replace=False)
    addresses = [f"{lot % 2_000 + 1} {streets[lot // 2_000]}" for lot in lots.tolist()]
    parcels = [f"{parcel:010}" for parcel in random.choice(10**10, PROPERTIES, replace=False)]
    return roll.drop(columns="sale_id").assign(pinx=parcels, address=addresses)


def slowest_ms(ask: Callable[[str], httpx.Response], texts: Sequence[str]) -> float:
    """The 95th percentile of the time to an answer over HTTP."""
    seconds = []
    for text in texts:
        started = time.perf_counter()
        assert ask(text).status_code in (200, 422)
        seconds.append(time.perf_counter() - started)
    return 1_000 * float(np.quantile(seconds, 0.95))


def requests(client: httpx.Client, homes: pd.DataFrame) -> None:
    def search(text: str) -> httpx.Response:
        return client.get("/models/city/properties", params={"q": text})

    ids, addresses = list(homes["pinx"]), [text.lower() for text in homes["address"]]
    misspelt = [text[:8] + text[9:] for text in addresses]
    for name, ask, texts in (
        ("a value by identifier", lambda t: client.post("/predict/city", json={"pinx": t}), ids),
        (
            "a value by address",
            lambda t: client.post("/predict/city", json={"address": t}),
            addresses,
        ),
        (
            "a refusal with candidates",
            lambda t: client.post("/predict/city", json={"address": t}),
            misspelt,
        ),
        ("a search for a whole address", search, addresses),
        (
            "for its first 1 to 15 letters",
            search,
            [t[: n % 15 + 1] for n, t in enumerate(addresses)],
        ),
        ("for one with a letter lost", search, misspelt),
        ("for the start of an identifier", search, [t[: n % 10 + 1] for n, t in enumerate(ids)]),
    ):
        figure(f"{name}, ms at the 95th percentile", slowest_ms(ask, texts), most=10)
    offered = ([item["id"] for item in search(text).json()["items"][:5]] for text in misspelt)
    found = [wanted in five for wanted, five in zip(ids, offered, strict=True)]
    figure("with a letter lost, among the first five", float(np.mean(found)))


def main(folder: Path) -> None:
    roll, sold = invented_roll(), ["sale_date", "sale_price"]
    roll.drop(columns=sold).to_csv(folder / "roll.csv", index=False)
    roll[:SALES].to_csv(folder / "sales.csv", index=False)
    heading(f"A roll of {len(roll):,} properties, and {SALES:,} sales")
    megabytes, body = {}, json.dumps({"pinx": roll["pinx"].iloc[0]})
    for store, options in (("plain", []), ("listed", ["--properties", "roll.csv"])):
        train = "train sales.csv --target sale_price --name city --no-report --models"
        trained = cost(folder, *VALUER, *train.split(), store, *options)
        figure(f"training {'with' if options else 'without'} the roll, s", trained.seconds)
        figure("its memory, MB", trained.megabytes)
        port = free_port()
        serve = [*SERVER_CORE, *VALUER, "serve", "--models", store, "--port", str(port)]
        with running(serve, folder, port, "/predict/city", body) as server:
            with httpx.Client(base_url=server.url) as client:
                if options:
                    requests(client, roll.sample(QUERIES, random_state=0))
            megabytes[store] = server.megabytes()
    figure(
        "a worker's memory, MB more than without the roll",
        megabytes["listed"] - megabytes["plain"],
        most=400,
    )
    Store(folder / "plain").load("city").warm_up()  # Loads the kernels.
    started = time.perf_counter()
    Store(folder / "listed").load("city").warm_up()
    figure("loading, s", time.perf_counter() - started, most=3)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
