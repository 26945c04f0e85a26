import json
import shutil

import pandas as pd
import pytest

import valuer
from tests.compatibility.record import ROLES, answers, homes, key_of
from tests.compatibility.surface import HERE, SURFACES, lacking
from tests.support.fixtures import records, sales
from tests.support.running import serving
from valuer.model.components.bias_curves import BiasCurves
from valuer.model.components.kernel_ridge import KernelRidgeComponent
from valuer.model.components.linear import Linear
from valuer.model.components.stretch import Stretch
from valuer.model.components.trees import TreeEnsemble
from valuer.schemas.manifest import FORMAT
from valuer.store.versions import Store

OWN_SALE = "own_sale_as_comparable"


@pytest.mark.parametrize("name", SURFACES)
def test_programs_keep_working(name):
    promised, now = json.loads((HERE / "snapshots" / f"{name}.json").read_text()), SURFACES[name]()
    assert lacking(promised, now) == [], "A promise is broken."
    assert lacking(now, promised) == [], "To promise this too: python -m tests.compatibility.record"


def test_a_loss_is_noticed_and_an_addition_is_not():
    assert lacking({"a": [1, {"b": 2}]}, {"a": [{"b": 2, "c": 3}, 1], "d": 4}) == []
    assert lacking({"a": [1, 2], "b": None}, {"a": [1]}) == ["/a/2", "/b"]


def assert_holds(given, kept, path=""):
    """Every kept key has its value, but for a last digit and for wording. New keys may appear."""
    if isinstance(kept, dict):
        for key in kept.keys() - {"message", "text"}:
            assert_holds(given[key], kept[key], f"{path}/{key}")
    elif isinstance(kept, list):
        for place, pair in enumerate(zip(given, kept, strict=True)):
            assert_holds(*pair, f"{path}/{place}")
    else:
        nearly = pytest.approx(kept, rel=1e-9, abs=1e-9) if isinstance(kept, float) else kept
        assert given == nearly, path


@pytest.mark.parametrize("folder", sorted(path.name for path in HERE.glob("format-*")))
def test_stored_models_keep_their_answers(folder):
    store = HERE / folder
    kept = json.loads((store / "answers.json").read_text())
    assert sorted(kept["answers"]) == Store(store).names()
    for name, given in kept["answers"].items():
        now = answers(name, store, kept["rows"])
        for row, answer in zip(kept["rows"], now, strict=True):
            if folder < "format-3" and not row.get("parcel"):  # It may have gained this warning.
                answer["warnings"] = [w for w in answer["warnings"] if w["code"] != OWN_SALE]
        assert_holds(now, given, name)


def test_an_older_model_warns_of_an_unnamed_resale_and_says_that_it_has_no_register():
    model, home = valuer.load("blend", models=HERE / "format-2"), records(homes(60)[:1])[0]
    home = {name: value for name, value in home.items() if name not in ("sold", "price")}
    rows = [home, home | {"parcel": None}, home | {"parcel": None, "lat": home["lat"] + 1e-4}]
    results = model.predict(rows)
    assert [OWN_SALE in {w.code for w in r.warnings} for r in results] == [False, True, False]
    assert [result.subject for result in results] == [None] * 3
    with pytest.raises(valuer.InputError, match="Train it again"):
        model.predict({"parcel": home["parcel"]})
    with pytest.raises(valuer.StoreError, match="Train it again"):
        model.properties(home["parcel"])


@pytest.mark.parametrize("number", [1, 2])
def test_the_stored_blend_has_every_part_of_the_format(number):
    artifact = Store(HERE / f"format-{number}").load("blend").artifact
    kinds = {type(component) for component in artifact.estimator.components}
    assert kinds == {Linear, TreeEnsemble, KernelRidgeComponent}
    later = ["kriging", "segments", "own_sales"] * (number > 1)
    assert list(artifact.estimator.features.spans) == ["columns", "hedonic", "rings", *later]
    assert all([artifact.price_index, artifact.properties, artifact.consistency]) == (number > 1)


def test_the_stored_models_of_format_3_have_the_parts_that_it_added():
    town, blend = Store(HERE / "format-3-roll").load("town"), Store(HERE / "format-3").load("blend")
    artifact, sales = town.artifact, town.artifact.sales
    assert {BiasCurves, Stretch} <= {type(component) for component in artifact.estimator.components}
    assert "quick_resale" in blend.artifact.estimator.features.spans
    assert all([town.schema.strata, artifact.typical, artifact.price_index.moves.groupings])
    assert (town.manifest.properties, len(set(sales.excluded_reasons)) > 3) == (400, True)
    assert all(map(any, [sales.deeds, sales.fixed_ids, sales.given_at, sales.date_doubts]))


def test_the_stored_keys_admit_their_roles():
    with serving(HERE / "format-3-roll") as server:
        roles = {n: server.get("/caller", headers=key_of(n)).json().get("role") for n in ROLES}
    assert roles == ROLES | {"gone": None}


@pytest.mark.parametrize("number", [1, 2])
def test_an_older_model_revalues_and_is_studied_but_cannot_move_prices(number, tmp_path):
    model, rows = valuer.load("blend", models=HERE / f"format-{number}"), homes(90)
    summary = model.revalue(rows, loan="price", report=tmp_path / "summary.html").summary
    valued = model.predict(rows, as_of=summary.as_of)
    assert summary.total_value == pytest.approx(valued.prediction.sum())
    assert model.evaluate(rows, trim=3).scores["mki"] > 0
    with pytest.raises(valuer.ValuerError, match="Train it again"):
        model.evaluate(rows, as_of="2024-01-01")


def test_a_format_2_model_knows_its_sales_and_takes_more(workspace):
    shutil.copytree(HERE / "format-2-other/public-linear", workspace.models / "town")
    done = workspace.run("update", "town", workspace.save(homes(60)), "--no-report")
    assert "no new sale" in done.out
    resold = homes(60)[-5:].assign(sold="2026-01-05", price=lambda rows: rows.price + 5_000)
    later = pd.concat([homes(60)[60:], resold])
    done = workspace.run("update", "town", workspace.save(later), "--no-report")
    assert "Added 5 rows, and passed over 60" in done.out
    assert (workspace.manifest("town").format, workspace.manifest("town").rows) == (FORMAT, 125)


def test_a_format_1_model_evaluates_and_retrains_and_says_what_it_lacks(workspace):
    shutil.copytree(HERE / "format-1/blend", workspace.models / "blend")
    file = workspace.save(sales(120, seed=2))
    assert json.loads(workspace.run("evaluate", file, "--model", "blend", "--json").out)["r2"] > 0.8
    assert "Train it again" in workspace.run("index", "blend").err
    assert "whole table" in workspace.run("update", "blend", file).err
    workspace.train(file, "--like", "blend", target=None, name="blend")
    assert (workspace.store.active("blend"), workspace.manifest("blend").format) == (2, FORMAT)


@pytest.mark.parametrize(
    ("folder", "models"),
    [
        ("log-1", "format-2"), ("log-1-other", "format-2"),
        ("log-2", "format-3"), ("log-2-other", "format-3"), ("log-2-roll", "format-3-roll"),
    ],
)  # fmt: skip
def test_a_stored_log_opens_whole(tmp_path, folder, models):
    shutil.copy(HERE / folder / "valuer.db", tmp_path)
    kept = json.loads((HERE / folder / "answers.json").read_text())
    with serving(HERE / models, "--log", cwd=tmp_path) as server:
        server.headers.update(key_of("rita") if models.endswith("roll") else {})
        for path, answer in kept.items():
            assert_holds(server.get(path).json(), answer, path)


def test_a_sale_of_the_first_log_is_known_and_can_be_corrected_and_withdrawn(tmp_path):
    shutil.copy(HERE / "log-1" / "valuer.db", tmp_path)
    with serving(HERE / "format-2", "--log", cwd=tmp_path) as server:
        path = "/models/blend/sales"
        old = server.get(path).json()["items"]
        again = server.post(path, json=[sale["row"] for sale in old]).json()
        assert (again["duplicates"], again["sale_ids"]) == (2, [sale["sale_id"] for sale in old])
        correction = {"sale_id": old[0]["sale_id"], "price": 123_000}
        assert server.post(f"{path}?replace=true", json=correction).json()["replaced"] == 1
        server.delete(f"{path}/{old[1]['sale_id']}").raise_for_status()
        assert [sale["value"] for sale in server.get(path).json()["items"]] == [123_000]


def test_the_first_releases_client_reads_every_result_column_of_a_frame_as_a_number(server):
    table = sales(2).rename_axis("(line)").to_csv()
    scored = server.post("/predict/sales", content=table, headers={"Content-Type": "text/csv"})
    assert scored.text.splitlines()[0].endswith(",price,prediction,low,high,warnings,error")
