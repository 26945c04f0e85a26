import copy
import errno
import json
import multiprocessing
import random
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest

import valuer
from tests.support.fixtures import ROOT, ROW, sales
from valuer.base.records import FormatError
from valuer.schemas.manifest import FORMAT
from valuer.store.format import ARTIFACT_RECORD
from valuer.store.migrations import migrate_artifact

CAR = {"wt": 2.6, "qsec": 18}
STORING_FOR_EVER = """
from valuer.store.versions import Store
store = Store(root)
cars = store.load("cars")
ready.set()
while True:
    store.activate("cars", store.add("cars", cars.manifest, cars.artifact, "x" * 500_000))
"""


def test_an_artifact_holds_only_built_in_types_and_arrays(trained_store):
    def leaves(node):
        if type(node) in (dict, list, tuple):
            for child in node.values() if isinstance(node, dict) else node:
                yield from leaves(child)
        else:
            yield type(node)

    for name in trained_store.store.names():
        kinds = set(leaves(joblib.load(trained_store.store.folder(name) / "model.joblib")))
        assert kinds <= {str, bool, int, float, type(None), np.ndarray}, name


@pytest.mark.parametrize("damage", [lambda b: b[: len(b) // 2], lambda b: b[:-9] + b"x" + b[-8:]])
def test_a_damaged_artifact_is_never_unpickled(copied, monkeypatch, damage):
    cars = copied.store.load("cars")
    copied.store.activate("cars", copied.store.add("cars", cars.manifest, cars.artifact))
    path = copied.models / "cars/2/model.joblib"
    path.write_bytes(damage(path.read_bytes()))
    assert copied.load("price").predict(ROW).prediction > 0
    monkeypatch.setattr(joblib, "load", lambda _: pytest.fail("It was unpickled."))
    with pytest.raises(valuer.StoreError, match=r"2 of cars is damaged.*models activate cars 1"):
        copied.load("cars")


def test_a_newer_format_asks_for_an_upgrade(copied):
    path = copied.models / "cars/1/manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": FORMAT + 1, "novel": 1}))
    with pytest.raises(valuer.StoreError, match="Upgrade Valuer"):
        copied.load("cars")


@pytest.mark.parametrize("name", ["../models/cars", "/etc", "Cars", "", "cars/1", "cars\n"])
def test_a_name_cannot_leave_the_store(copied, name):
    with pytest.raises(valuer.StoreError, match="not a model name"):
        copied.load(name)
    assert (
        copied.run("train", copied.save(sales(40)), "--target", "price", "--name", name).status == 2
    )


def test_writers_at_once_get_different_numbers(copied):
    cars = copied.store.load("cars")
    with ThreadPoolExecutor(8) as pool:
        numbers = pool.map(
            lambda _: copied.store.add("cars", cars.manifest, cars.artifact), range(24)
        )
        assert sorted(numbers) == list(range(2, 26))


def test_a_full_disk_leaves_the_store_as_it_was(copied, monkeypatch):
    def fill(_, path):
        path.write_bytes(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patched:
        patched.setattr(joblib, "dump", fill)
        assert (
            "No space left"
            in copied.train(sales(40), "--method", "linear", name="cars", status=1).err
        )
    assert sorted(path.name for path in (copied.models / "cars").iterdir()) == [
        "1",
        "active",
        "history.jsonl",
    ]


def test_the_store_is_whole_after_kills_in_the_midst_of_storing(copied):
    """Training touches the store only at its end, so that is where every kill is aimed."""
    expected, moments = copied.load("cars").predict(CAR).probabilities, random.Random(0)
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["valuer.store.versions"])  # So that each writer starts at once.
    for _ in range(20):
        known = {"root": copied.models, "ready": context.Event()}
        (writer := context.Process(target=exec, args=(STORING_FOR_EVER, known))).start()
        assert known["ready"].wait(60)
        time.sleep(moments.uniform(0, 0.05))
        writer.kill()
        writer.join()
        assert copied.load("cars").predict(CAR).probabilities == expected
    for version in copied.store.versions("cars")[1:]:
        assert (
            len(copied.store.excluded("cars", copied.store.load("cars", version).version))
            == 500_000
        )
    copied.train(sales(40), "--method", "linear", name="cars")
    assert len(copied.store.versions("cars")) > 10


def dicts_in(node):
    if isinstance(node, dict):
        yield node
    for child in node.values() if isinstance(node, dict) else node * (type(node) in (list, tuple)):
        if type(child) in (dict, list, tuple):
            yield from dicts_in(child)


@pytest.fixture(params=["format-1", "format-2", "current"])
def blend(request, trained_store, workspace):
    """A copy of a version with every part, in each format."""
    released = ROOT / "tests/compatibility" / request.param / "blend"
    source = trained_store.models / "resales" if request.param == "current" else released
    return shutil.copytree(source, workspace.models / "blend") / "1"


def test_every_missing_or_unknown_key_of_an_artifact_is_refused(blend, workspace):
    stored, manifest = joblib.load(blend / "model.joblib"), workspace.manifest("blend")

    def load():
        return ARTIFACT_RECORD.load(migrate_artifact(copy.deepcopy(stored), manifest), "artifact")

    shown = [record["shown"] for record in dicts_in(stored) if "shown" in record]
    for record in [record for record in dicts_in(stored) if record is not shown[0]]:
        for key in list(record):
            value = record.pop(key)
            with pytest.raises((FormatError, KeyError), match=key):
                load()
            record[key] = value
        record["novel"] = 1
        with pytest.raises(FormatError, match='unknown key "novel"'):
            load()
        del record["novel"]
    assert load().estimator


def test_a_renamed_key_is_named(blend, workspace):
    path = blend / "manifest.json"
    path.write_text(path.read_text().replace('"positive"', '"negative"', 1))
    with pytest.raises(valuer.StoreError, match='lacks the key "positive" and has the unknown key'):
        workspace.load("blend")


def test_an_activation_after_a_line_that_was_cut_short_is_kept(copied):
    with (copied.models / "cars" / "history.jsonl").open("a") as history:
        history.write('{"time": "2026')
    copied.store.activate("cars", 1, "again")
    assert [each.reason for each in copied.store.history("cars")] == ["trained", "again"]
