"""`python -m tests.promises.record` adds to the snapshots, and stores models in a new format.

It never takes from a snapshot, nor writes over the models of a format that has some.
"""

import json
import shutil
import tempfile
from pathlib import Path

import valuer
from tests.promises.surface import HERE, SURFACES, lacking
from tests.support.running import Workshop
from tests.support.world import records, sales
from valuer.manifest import FORMAT

SPECS = {
    "blend": """target = "price"
        show = ["zip"]
        learners = ["hedonic", "residual_surface", "residual_trees"]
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


def store_models(store):
    rows = records(sales(2, seed=1))
    rows.append(rows[0] | {"area": 900, "rooms": None, "kind": "barn", "lat": 53, "sold": None})
    with tempfile.TemporaryDirectory() as scratch:
        shop = Workshop(Path(scratch))
        for name, spec in SPECS.items():
            shop.train(sales(120), "--spec", shop.save(spec, "spec.toml"), target=None, name=name)
        given = {name: answers(name, shop.models, rows) for name in SPECS}
        write(shop.models / "answers.json", {"rows": rows, "answers": given})
        shutil.copytree(shop.models, store)


def write(path, content):
    path.write_text(json.dumps(content, indent=1) + "\n")


if __name__ == "__main__":
    if not (store := HERE / f"format-{FORMAT}").exists():
        store_models(store)
    for name, surface in SURFACES.items():
        snapshot = HERE / "snapshots" / f"{name}.json"
        if snapshot.exists() and (lost := lacking(json.loads(snapshot.read_text()), surface())):
            raise SystemExit(f"This would break programs that rely on {lost}")
        write(snapshot, surface())
