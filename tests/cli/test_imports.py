"""Which libraries each job needs."""

import re
from importlib.metadata import packages_distributions

import pytest

from tests.support.fixtures import ROOT, ROW, deeds, records, roll, sales
from tests.support.running import VALUER, serving, started, succeeds


@pytest.fixture
def only_serving(tmp_path):
    """Runs the command, and its workers, without the packages that the serving image lacks."""
    listed = re.search(r"uninstall --yes (.*?)\n\n", (ROOT / "Dockerfile").read_text(), re.DOTALL)
    owners = packages_distributions().items()
    absent = [name for name, packages in owners if {*packages} & {*listed[1].split()}]
    assert {"lightgbm", "sklearn", "scipy", "pandas", "matplotlib"} <= {*absent}
    (tmp_path / "site").mkdir()
    hide = f"import sys; sys.modules.update(dict.fromkeys({absent}))"
    (tmp_path / "site/sitecustomize.py").write_text(hide)
    return ["env", f"PYTHONPATH={tmp_path / 'site'}", *VALUER]


def test_the_serving_image_has_all_that_the_routes_need(only_serving, trained_store, tmp_path):
    book = {"file": ("book.csv", roll().to_csv(index=False))}
    with serving(trained_store.models, "--log", launcher=only_serving, cwd=tmp_path) as server:
        for answer in (
            server.post("/predict/price?explain=true&comparables=3", json=[ROW] * 2),
            server.post("/predict/class", json=[ROW] * 2_000),
            server.post("/predict/listed?comparables=3", json={"address": "55 Alder Avenue"}),
            server.post("/predict/listed", files=book),
            server.post("/predict/listed/revalue?by=kind", files=book),
            server.post("/models/listed/sales", json=records(deeds().assign(sold="2024-02-01"))),
            *map(server.get, ["/models/listed/accuracy?by=kind", "/models/listed/index"]),
            *map(server.get, ["/models/sales/report", "/valuations", "/metrics", "/openapi.json"]),
        ):
            answer.raise_for_status()


def test_the_serving_image_says_that_it_cannot_train(only_serving, tmp_path):
    with started([*only_serving, "train"], cwd=tmp_path) as process:
        assert process.wait() == 1
        assert "The image that only serves lacks it" in process.log()


def test_a_regression_is_trained_and_reported_without_the_slowest_imports(workspace):
    train = "train", workspace.save(sales()), "--target", "price", "--models", workspace.models
    listing = "import atexit, sys; atexit.register(lambda: print(*sys.modules))"
    script = f"{listing}; from valuer_cli.main import main; main()"
    imported = set(succeeds(VALUER[0], "-c", script, *train).split())
    assert {"lightgbm", "matplotlib"} <= imported
    assert not {"sklearn", "scipy.stats"} & imported
