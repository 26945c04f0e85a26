"""`python -m tests.compatibility.record` adds to the snapshots. With `--release`, it also stores
models and logs of a format that is about to be released.

It never takes from a snapshot, nor writes over stored models or logs.
"""

import json
import secrets
import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path
from unittest import mock

import pandas as pd

import valuer
from tests.compatibility.surface import HERE, SURFACES, lacking
from tests.support.fixtures import ROOT, deeds, records, resales, roll
from tests.support.running import Workspace, serving
from valuer.schemas.manifest import FORMAT
from valuer.store.keys import KEY_PREFIX, LOCK, KeyFile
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

ROLES = {"ann": "value", "rita": "review", "adam": "admin", "gone": "admin"}


def key_of(name):
    """The header with a caller's key to the store that has a roll."""
    return {"X-API-Key": KEY_PREFIX + name.ljust(43, "0")}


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


def store_with_roll(store):
    """A model with a roll, addresses, deeds and vertical equity; its refresh; and named keys."""
    homes = pd.concat([roll()[:300], roll()[600:700]])
    later = pd.read_csv(ROOT / "docs/later-sales.csv").drop(columns="assessed")
    sold = pd.concat([deeds()[:300], later[later.id.isin(homes.id)][:40]], ignore_index=True)
    sold = sold.assign(deed_number=[f"D-{row}" for row in sold.index], valid="Y")
    sold.loc[5, "price"], sold.loc[6, "valid"], sold.loc[339, "sold"] = 1, "N", None
    new = pd.concat([sold[300:], sold[7:8].assign(price=sold.price[7] + 5_000)])
    rows = [
        {"id": "P001"}, {"id": "P008"}, {"id": "P001", "sold": "2023-03-01", "area": 120},
        {"address": homes.address.iloc[-1]}, {"id": sold.id[300]}, {"id": sold.id[339]},
        {"area": 90, "kind": "flat", "lat": 52.05, "lon": 13.1},
    ]  # fmt: skip
    with tempfile.TemporaryDirectory() as scratch:
        workspace = Workspace(Path(scratch))
        options = "--vertical-equity", "--keep", "valid=Y", "--strata", "kind", "--properties"
        workspace.train(sold[:300], *options, workspace.save(homes, "roll.csv"), name="town")
        done = workspace.run("update", "town", workspace.save(new), "--remove", "D-8")
        assert done.status == 0, done.err
        keys = KeyFile(workspace.models)
        for name, role in ROLES.items():
            with mock.patch.object(secrets, "token_urlsafe", return_value=name.ljust(43, "0")):
                keys.add(name, role)
        keys.revoke("gone")
        given = {"town": answers("town", workspace.models, rows)}
        write(workspace.models / "answers.json", {"rows": rows, "answers": given})
        shutil.copytree(workspace.models, store, ignore=shutil.ignore_patterns(LOCK, "*.html"))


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


def review_traffic(server):
    """Callers, references and reviews; and sales that are undated, replaced and withdrawn."""
    server.headers.update(key_of("adam"))
    asked = [{"id": f"P{number}"} for number in range(100, 104)]
    path, sales = "/predict/town?reference=LN-1&exclude_sales=D-0", "/models/town/sales"
    valued = server.post(path, json=asked, headers=key_of("ann")).json()
    ids = [answer["valuation_id"] for answer in valued]
    override = {"decision": "override", "value": 250_000, "reason": "The roof is new."}
    for row, review in ((0, {"decision": "refer"}), (0, override), (1, {"decision": "accept"})):
        path = f"/valuations/{ids[row]}/reviews"
        server.post(path, json=review, headers=key_of("rita")).raise_for_status()
    closed = [
        {"valuation_id": answer["valuation_id"], "price": round(answer["prediction"], -4)}
        | ({"sold": "2024-04-02"} if row else {})
        for row, answer in enumerate(valued)
    ]
    _, replaced, withdrawn, _ = server.post(sales, json=closed).json()["sale_ids"]
    correction = {"sale_id": replaced, "price": closed[1]["price"] + 1_000}
    assert server.post(f"{sales}?replace=true", json=correction).json()["replaced"] == 1
    server.delete(f"{sales}/{withdrawn}").raise_for_status()
    found = "", "?reference=ln-1&decision=override", "?caller=ann&decision=none"
    scored = (f"/models/town/accuracy?by={by}" for by in ("decision", "caller"))
    return [*(f"/valuations{query}" for query in found), sales, f"{sales}?withdrawn=true", *scored]


def store_log(folder, models, traffic):
    """A database with valuations and sales, and what the service says of them."""
    folder.mkdir()
    with serving(models, "--log", cwd=folder) as server:
        write(folder / "answers.json", {path: server.get(path).json() for path in traffic(server)})
    with closing(sqlite3.connect(folder / "valuer.db")) as database:
        database.execute("PRAGMA journal_mode = DELETE")  # So that it is one file.


def store_release():
    """Keep models and logs of the current format and schema, unless some are kept already."""
    if not (store := HERE / f"format-{FORMAT}").exists():
        store_models(store, {name: (spec, []) for name, spec in SPECS.items()})
    if not (store := HERE / f"format-{FORMAT}-other").exists():
        store_models(store, OTHER_SPECS, [{"parcel": None}, {"sold": "2023-03-01"}])
    if not (store := HERE / f"format-{FORMAT}-roll").exists():
        store_with_roll(store)
    for ending, models, traffic in (
        ("", HERE / f"format-{FORMAT}", price_traffic),
        ("-other", HERE / f"format-{FORMAT}", other_traffic),
        ("-roll", store, review_traffic),
    ):
        if not (log := HERE / f"log-{LOG_SCHEMA}{ending}").exists():
            store_log(log, models, traffic)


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
