"""Speed, memory and start-up beside the peers. The argument is MLServer's environment."""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import servers
from benchmarks.figures import figure, heading
from benchmarks.harness import ENVIRONMENT
from benchmarks.servers import ServerSetup
from valuer.store.versions import Store

ROUNDS, SECONDS = 5, 4
PAIRS = 25
LEAST_OVER_CONSTANT = {"price": 2.0, "class": 1.5, "seattle": 1.8}
PEERS = ("MLServer", "tutorial")

Round = dict[str, dict[str, float]]  # By server, then by measure.


def measure(peer: ServerSetup) -> dict[str, float]:
    with peer.run() as server:
        server.load(peer.path, peer.singles, 32, 1)
        busy = server.load(peer.path, peer.singles, 32, SECONDS)
        measured = {
            "requests a second": busy.rate,
            "p99 at 32 connections, ms": busy.p99,
            "p50 at one connection, ms": server.load(peer.path, peer.singles, 1, 2).p50,
        }
        if peer.batch_path:
            measured["1,000 rows, ms"] = server.load(peer.batch_path, peer.batches, 1, 2).p50
        return measured | {"memory, MB": server.megabytes(), "start, s": server.start_seconds}


def report(rounds: list[Round]) -> None:
    for name, measures in rounds[0].items():
        heading(f"{name}: medians of {len(rounds)} rounds")
        for what in measures:
            figure(what, statistics.median(measured[name][what] for measured in rounds))

    def ratio(ours: str, what: str, *others: str, **target: float) -> None:
        each = (
            measured[ours][what] / min(measured[other][what] for other in others)
            for measured in rounds
        )
        figure(
            f"{ours} over {' or '.join(others)}: {what.split(', ')[0]}",
            statistics.median(each),
            **target,
        )

    heading("Median ratios")
    for model in LEAST_OVER_CONSTANT:
        ratio(model, "requests a second", "MLServer", least=3.5)
    ratio("price, logged", "requests a second", "price", least=0.5)
    ratio("price", "p50 at one connection, ms", *PEERS, most=1 / 15)
    ratio("price", "p99 at 32 connections, ms", "MLServer", most=1 / 5)
    ratio("price", "1,000 rows, ms", "MLServer", most=0.6)
    ratio("price", "1,000 rows, ms", *PEERS, most=0.5)
    ratio("price", "memory, MB", "MLServer", most=1.2)
    ratio("price", "start, s", "MLServer", most=1.2)
    ratio("price", "start, s", "tutorial", most=1.5)


def over_constant(setups: dict[str, ServerSetup]) -> None:
    """A shared machine's speed changes from minute to minute, so these ratios are of runs that
    follow each other at once."""
    heading(f"Requests a second over the constant route's: medians of {PAIRS} pairs of seconds")
    constant = setups["constant"]
    for model, least in LEAST_OVER_CONSTANT.items():
        with setups[model].run() as ours, constant.run() as theirs:
            ratios = [
                ours.load(setups[model].path, setups[model].singles, 32, 1).rate
                / theirs.load(constant.path, constant.singles, 32, 1).rate
                for _ in range(PAIRS)
            ]
        figure(model, statistics.median(ratios), least=least)


def main(folder: Path, mlserver: Path) -> None:
    setups = {model: servers.valuer(folder, model) for model in ("price", "class", "seattle")}
    setups["price, logged"] = servers.valuer(folder, "price", "--log")
    setups |= {peer: servers.fastapi(folder, peer) for peer in ("constant", "tutorial")}
    setups["MLServer"] = servers.mlserver(folder, mlserver)
    ENVIRONMENT.update(NUMBA_CACHE_DIR=str(folder / "kernels"), MPLCONFIGDIR=str(folder / "fonts"))
    heading("An empty store and no compiled kernel, on both cores")
    with setups["price"].run(pinned=False) as server:
        figure("to the first price, s", server.start_seconds)
        while Store(folder / "models").pending():
            time.sleep(0.5)
    report([{name: measure(peer) for name, peer in setups.items()} for _ in range(ROUNDS)])
    over_constant(setups)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), Path(sys.argv[1]).absolute())
