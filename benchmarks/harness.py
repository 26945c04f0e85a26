"""Runs a server on one core, and puts load on it from the other."""

import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import httpx
import numpy as np
import pandas as pd
import psutil

from benchmarks.figures import DATA

SERVER_CORE, LOAD_CORE = (
    ["taskset", "-c", str(core)] for core in sorted(os.sched_getaffinity(0))[:2]
)
VALUER = [sys.executable, "-m", "valuer_cli"]
ENVIRONMENT = os.environ | {
    "OMP_NUM_THREADS": "1",
    "OTEL_SDK_DISABLED": "true",
    "PYTHONPATH": str(Path(__file__).parents[1]),
}
JSON = {"Content-Type": "application/json"}


@dataclass(frozen=True)
class Load:
    rate: float
    p50: float  # Milliseconds.
    p99: float


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    cpu_seconds: float


def cost(folder: Path, *command: object) -> Cost:
    """Run a command. GNU time reports the peak, since a child of this process would inherit its."""
    timed = ["time", "-f", "%e %M %U %S", *map(str, command)]
    printed = subprocess.run(timed, cwd=folder, capture_output=True, text=True, check=True).stderr
    seconds, kilobytes, user, system = map(float, printed.split()[-4:])
    return Cost(seconds, kilobytes * 1024 / 1e6, user + system)


def jittered(table: pd.DataFrame, rows: int, columns: list[str]) -> pd.DataFrame:
    """As many different rows as are needed."""
    many = table.sample(rows, replace=True, random_state=0)
    noise = np.random.default_rng(0).normal(0, 0.004, (rows, len(columns)))
    many[columns] = (many[columns] + noise).round(4)
    return many


@dataclass(frozen=True)
class Running:
    url: str
    pid: int
    start_seconds: float

    def megabytes(self) -> float:
        process = psutil.Process(self.pid)
        return sum(p.memory_info().rss for p in [process, *process.children(recursive=True)]) / 1e6

    def load(self, path: str, bodies: Path, connections: int, seconds: int, key: str = "") -> Load:
        """A `path` that ends in `=` gets the number of each body there."""
        script = Path(__file__).with_name("load.lua")
        wrk = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "--timeout=10s", f"-s{script}"]
        wrk += [f"-HX-API-Key: {key}"] * bool(key)
        printed = subprocess.check_output([*LOAD_CORE, *wrk, self.url + path, "--", str(bodies)])
        measured = json.loads(printed.splitlines()[-1])
        assert not measured.pop("failed"), f"Requests to {path} failed."
        return Load(**measured)


def districts() -> pd.DataFrame:
    """California's 3,000 test rows, without their value."""
    return pd.read_csv(DATA / "california_housing_test.csv").drop(columns="median_house_value")


def write_bodies(path: Path, bodies: Sequence[object]) -> Path:
    path.write_text("".join(f"{json.dumps(body)}\n" for body in bodies))
    return path


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


@contextmanager
def running(
    command: Sequence[str], folder: Path, port: int, path: str, body: str
) -> Iterator[Running]:
    """A server has started once it answers a prediction."""
    url = f"http://127.0.0.1:{port}"
    with httpx.Client(headers=JSON, timeout=60) as client, (folder / "log").open("a") as log:
        started = time.perf_counter()
        with subprocess.Popen(
            command, cwd=folder, env=ENVIRONMENT, stdout=log, stderr=log
        ) as server:
            try:
                while not _answers(client, url + path, body):
                    assert server.poll() is None, (folder / "log").read_text()
                    time.sleep(0.02)
                yield Running(url, server.pid, time.perf_counter() - started)
            finally:
                server.terminate()


def _answers(client: httpx.Client, url: str, body: str) -> bool:
    with suppress(httpx.TransportError):
        return client.post(url, content=body).is_success
    return False
