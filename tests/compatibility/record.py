"""`python -m tests.compatibility.record` adds to the snapshots, and stores models in a new format.

It never takes from a snapshot, nor writes over the models of a format that has some.
"""

import json
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import valuer
from tests.compatibility.surface import HERE, SURFACES, lacking
from tests.support.fixtures import records, resales
from tests.support.running import Workspace, serving
from valuer.schemas.manifest import FORMAT

LOG_SCHEMA = 1
SPECS = {
    "blend": """target = "price"
        show = ["zip"]
        learners = ["kriging", "residual_surface", "residual_trees"]
        ratios = { "room size" = ["area", "rooms"] }""",
    "linear": """target = "price"
        method = "linear"
        degree = 2
        features = ["area", "kind", "garden"]
        private = true""",
    "two-classes": """target = "price"
        above = "median"
        comparables = true""",
    "three-classes": 'target = "kind"',
}


def answers(name, store, rows):
    model = valuer.load(name, models=store)
    asked = {"level": 0.8, "explain": True, "comparables": 0 if name == "linear" else 2}
    return [result.model_dump() for result in model.predict(rows, allow_missing=True, **asked)]


def homes(count):
    """Resales with a field that is a part of another, so that a model has all its parts."""
    table = resales(count)
    return table.assign(heated=(table.area * (0.7 + table.lon % 0.01 * 25)).round())


def store_models(store):
    rows = records(homes(60)[:2].assign(sold="2026-03-01"))
    rows.append(rows[0] | {"area": 900, "rooms": None, "kind": "barn", "lat": 53, "sold": None})
    with tempfile.TemporaryDirectory() as scratch:
        workspace = Workspace(Path(scratch))
        for name, spec in SPECS.items():
            file = workspace.save(spec, "spec.toml")
            workspace.train(homes(60), "--spec", file, target=None, name=name)
        given = {name: answers(name, workspace.models, rows) for name in SPECS}
        write(workspace.models / "answers.json", {"rows": rows, "answers": given})
        shutil.copytree(workspace.models, store)


def store_log(folder):
    """A database with valuations and sales, and what the service says of them."""
    folder.mkdir()
    rows, paths = records(homes(3)[:3]), ["/valuations", "/models/blend/accuracy?by=month"]
    with serving(HERE / f"format-{FORMAT}", "--log", cwd=folder) as server:
        asked = [{name: row[name] for name in row if name != "price"} for row in rows[:2]]
        first, _ = server.post("/predict/blend?comparables=1", json=asked).json()
        closed = [{"valuation_id": first["valuation_id"], "price": rows[0]["price"]}, rows[2]]
        assert server.post("/models/blend/sales", json=closed).json()["accepted"] == 2
        write(folder / "answers.json", {path: server.get(path).json() for path in paths})
    with closing(sqlite3.connect(folder / "valuer.db")) as database:
        database.execute("PRAGMA journal_mode = DELETE")  # So that it is one file.


def write(path, content):
    path.write_text(json.dumps(content, indent=1) + "\n")


if __name__ == "__main__":
    if not (store := HERE / f"format-{FORMAT}").exists():
        store_models(store)
    if not (log := HERE / f"log-{LOG_SCHEMA}").exists():
        store_log(log)
    for name, surface in SURFACES.items():
        snapshot = HERE / "snapshots" / f"{name}.json"
        if snapshot.exists() and (lost := lacking(json.loads(snapshot.read_text()), surface())):
            raise SystemExit(f"This would break programs that rely on {lost}")
        write(snapshot, surface())
