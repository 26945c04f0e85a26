"""`python -m tests.compatibility.record` adds to the snapshots. With `--release`, it also stores
models and logs of a format that is about to be released.

It never takes from a snapshot, nor writes over stored models or logs.
"""

import json
import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import valuer
from tests.compatibility.surface import HERE, SURFACES, lacking
from tests.support.fixtures import records, resales
from tests.support.running import Workspace, serving
from valuer.schemas.manifest import FORMAT
from valuer.store.versions import Store

LOG_SCHEMA = 2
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


# Kinds that hold their sales in other ways than those above, each with the columns that it lacks.
OTHER_SPECS = {
    "private-blend": ('private = true\nlearners = ["kriging", "residual_trees"]', []),
    "undated": ('learners = ["kriging", "residual_surface"]', ["sold"]),
    "placeless": ('learners = ["kriging", "residual_surface"]', ["lat", "lon"]),
    "nameless": ('learners = ["hedonic", "kriging"]\nincreasing = ["area"]', ["parcel"]),
    "public-linear": ('method = "linear"', []),
    "private-placeless": ('method = "linear"\nprivate = true', ["lat", "lon", "sold"]),
}


def answers(name, store, rows):
    model = valuer.load(name, models=store)
    private = Store(store).manifest(name).spec["private"]
    asked = {"level": 0.8, "explain": True, "comparables": 0 if private else 2}
    return [result.model_dump() for result in model.predict(rows, allow_missing=True, **asked)]


def homes(count):
    """Resales with a field that is a part of another, so that a model has all its parts."""
    table = resales(count)
    return table.assign(heated=(table.area * (0.7 + table.lon % 0.01 * 25)).round())


def store_models(store, specs, further=()):
    """Train `specs`, each with the columns to leave out, and keep their answers to a few rows."""
    rows = records(homes(60)[:2].assign(sold="2026-03-01"))
    rows.append(rows[0] | {"area": 900, "rooms": None, "kind": "barn", "lat": 53, "sold": None})
    rows += [rows[1] | changes for changes in further]
    with tempfile.TemporaryDirectory() as scratch:
        workspace = Workspace(Path(scratch))
        for name, (spec, absent) in specs.items():
            file = workspace.save(spec, "spec.toml")
            target = None if "target" in spec else "price"
            workspace.train(
                homes(60).drop(columns=absent), "--spec", file, target=target, name=name
            )
        given = {name: answers(name, workspace.models, rows) for name in specs}
        write(workspace.models / "answers.json", {"rows": rows, "answers": given})
        shutil.copytree(workspace.models, store)


def price_traffic(server):
    """Values two homes and closes two sales. Returns the paths that tell of them."""
    rows = records(homes(3)[:3])
    asked = [{name: row[name] for name in row if name != "price"} for row in rows[:2]]
    first, _ = server.post("/predict/blend?comparables=1", json=asked).json()
    closed = [{"valuation_id": first["valuation_id"], "price": rows[0]["price"]}, rows[2]]
    assert server.post("/models/blend/sales", json=closed).json()["accepted"] == 2
    return ["/valuations", "/models/blend/accuracy?by=month"]


def other_traffic(server):
    """The same for classifiers and a private model, by a posted table and with options."""
    table, names = homes(4)[:4], ["two-classes", "three-classes", "linear"]
    for name in names:
        query = "?explain=true" + "&as_of=2024-01-01" * (name != "linear")
        files = {"file": ("homes.csv", table[:2].to_csv(index=False))}
        assert server.post(f"/predict/{name}{query}", files=files).status_code == 200
        assert server.post(f"/models/{name}/sales", json=records(table)).json()["accepted"] == 4
    return ["/valuations", *(f"/models/{name}/accuracy?by=version" for name in names)]


def store_log(folder, traffic):
    """A database with valuations and sales, and what the service says of them."""
    folder.mkdir()
    with serving(HERE / f"format-{FORMAT}", "--log", cwd=folder) as server:
        write(folder / "answers.json", {path: server.get(path).json() for path in traffic(server)})
    with closing(sqlite3.connect(folder / "valuer.db")) as database:
        database.execute("PRAGMA journal_mode = DELETE")  # So that it is one file.


def store_release():
    """Keep models and logs of the current format and schema, unless some are kept already."""
    if not (store := HERE / f"format-{FORMAT}").exists():
        store_models(store, {name: (spec, []) for name, spec in SPECS.items()})
    if not (store := HERE / f"format-{FORMAT}-other").exists():
        store_models(store, OTHER_SPECS, [{"parcel": None}, {"sold": "2023-03-01"}])
    for ending, traffic in (("", price_traffic), ("-other", other_traffic)):
        if not (log := HERE / f"log-{LOG_SCHEMA}{ending}").exists():
            store_log(log, traffic)


def write(path, content):
    path.write_text(json.dumps(content, indent=1) + "\n")


if __name__ == "__main__":
    if "--release" in sys.argv:
        store_release()
    for name, surface in SURFACES.items():
        snapshot = HERE / "snapshots" / f"{name}.json"
        if snapshot.exists() and (lost := lacking(json.loads(snapshot.read_text()), surface())):
            raise SystemExit(f"This would break programs that rely on {lost}")
        write(snapshot, surface())
