"""The servers that are compared: how each is started, and what it is sent."""

import json
import subprocess
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.figures import DATA
from benchmarks.harness import (
    SERVER_CORE,
    VALUER,
    Running,
    districts,
    free_port,
    running,
    write_bodies,
)

Rows = list[dict[str, Any]]


@dataclass(frozen=True)
class ServerSetup:
    folder: Path
    command: list[str]
    port: int
    path: str
    singles: Path  # A body for each of 3,000 rows.
    batch_path: str | None
    batches: Path  # Three bodies of 1,000 rows.

    def run(self, *, pinned: bool = True) -> AbstractContextManager[Running]:
        command, body = SERVER_CORE * pinned + self.command, self.singles.read_text().split("\n")[0]
        return running(command, self.folder, self.port, self.path, body)


def homes() -> pd.DataFrame:
    """Seattle's last 3,000 sales. The built-in model spells their identifiers without the dots."""
    sales = pd.read_csv(DATA / "seattle.csv").sort_values("sale_date")[-3_000:]
    return sales.drop(columns=["sale_id", "sale_price"])


def valuer(
    folder: Path, model: str = "price", *options: str, rows: pd.DataFrame | None = None
) -> ServerSetup:
    port, path = free_port(), f"/predict/{model}"
    if rows is None:
        rows = homes() if model == "seattle" else districts()
    singles, batches = _bodies(folder / model, rows, list)
    command = [*VALUER, "serve", "--port", str(port), *options]
    return ServerSetup(folder, command, port, path, singles, path, batches)


def fastapi(folder: Path, peer: str) -> ServerSetup:
    if peer == "tutorial":
        _fit(sys.executable, folder / "tutorial.joblib", "frame")
    port, (singles, batches) = free_port(), _bodies(folder / "rows", districts(), list)
    uvicorn = [sys.executable, "-m", "uvicorn", f"benchmarks.peers.{peer}:app", "--no-access-log"]
    batch_path = "/batch" if peer == "tutorial" else None
    return ServerSetup(
        folder, [*uvicorn, "--port", str(port)], port, "/predict", singles, batch_path, batches
    )


def mlserver(folder: Path, environment: Path) -> ServerSetup:
    home, port = folder / "mlserver", free_port()
    home.mkdir()
    _fit(str(environment / "bin" / "python"), home / "model.joblib", "array")
    ports = {"http_port": port, "grpc_port": free_port(), "metrics_port": free_port()}
    server = {"parallel_workers": 0, "host": "127.0.0.1", "debug": False, **ports}
    model: dict[str, object] = {"name": "price", "implementation": "mlserver_sklearn.SKLearnModel"}
    model |= {
        "parameters": {"uri": "./model.joblib"},
        "max_batch_size": 32,
        "max_batch_time": 0.005,
    }
    (home / "settings.json").write_text(json.dumps(server))
    (home / "model-settings.json").write_text(json.dumps(model))
    singles, batches = _bodies(folder / "tensors", districts(), _tensor)
    command, path = [str(environment / "bin" / "mlserver"), "start", "."], "/v2/models/price/infer"
    return ServerSetup(home, command, port, path, singles, path, batches)


def _fit(python: str, output: Path, form: str) -> None:
    script = Path(__file__).parent / "peers" / "fit.py"
    table = DATA / "california_housing_train.csv"
    subprocess.run([python, script, table, output, form], check=True)


def _bodies(stem: Path, table: pd.DataFrame, wrap: Callable[[Rows], object]) -> tuple[Path, Path]:
    rows: Rows = json.loads(table.to_json(orient="records"))
    singles = rows if wrap is list else [wrap([row]) for row in rows]
    batches = [wrap(rows[start : start + 1_000]) for start in range(0, len(rows), 1_000)]
    single, batch = stem.with_suffix(".single"), stem.with_suffix(".batch")
    return write_bodies(single, singles), write_bodies(batch, batches)


def _tensor(rows: Rows) -> object:
    data = [value for row in rows for value in row.values()]
    return {"inputs": [{"name": "x", "shape": [len(rows), 8], "datatype": "FP64", "data": data}]}
