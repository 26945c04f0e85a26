import json
import os
import shutil
import sys

import pytest

from tests.support.fixtures import ROOT, ROW, california, sales
from tests.support.running import VALUER, serving, succeeds


def test_evaluate_gives_the_stored_test_scores(trained_store, workspace):
    file = workspace.save(california())
    scores = json.loads(trained_store.run("evaluate", file, "--json").out)
    assert (scores["rows"], scores["rmse"]) == (3_000, trained_store.manifest("price").test["rmse"])
    assert "Accuracy" in trained_store.run("evaluate", file, "--model", "class").out
    assert (
        "flatter" in trained_store.run("evaluate", workspace.save(sales()), "--model", "sales").err
    )


def test_list_show_activate_and_report(copied):
    copied.train(sales(40), "--method", "linear")
    copied.train(sales(50), "--method", "linear", "--no-activate")

    def active():
        return [
            line.split()[:2]
            for line in copied.run("models", "list").out.splitlines()
            if "active" in line
        ]

    assert active() == [["cars", "1"], ["price", "1"], ["sales", "1"]]
    assert copied.run("models", "activate", "sales", 2).status == 0
    assert active()[-1] == ["sales", "2"]
    assert (
        json.loads(copied.run("models", "show", "sales", "--json", "--version", 1).out)["version"]
        == 1
    )
    assert "-2.206" in copied.run("models", "show", "cars").out
    assert copied.run("report", "cars", "-o", copied.folder / "r.html").status == 0
    assert (copied.folder / "r.html").read_bytes() == copied.store.report("cars")


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["predict", "absent.csv"], 1, "absent.csv: No such file"),
        (["train", "absent.csv", "--target", "y"], 1, "absent.csv: No such file"),
        (["train", "sales.csv"], 2, "--target"),
        (["train", "--target", "y"], 2, "FILE"),
        (["models", "activate", "cars", 7], 1, "no version 7"),
        (["models", "show", "cart"], 1, "Known models: cars"),
        (["index", "placeless"], 1, "no sale dates"),
        (["update", "cars"], 2, "--from-log"),
        (["report", "cars", "-o", "absent/r.html"], 1, "No such folder"),
    ],
)
def test_failures(trained_store, arguments, status, cause):
    done = trained_store.run(*arguments)
    assert (done.status, done.out) == (status, "")
    assert cause in done.err


def test_a_wheel_trains_and_serves_outside_the_checkout(tmp_path):
    """The dependencies are borrowed from this environment; Valuer itself comes from the wheel."""
    succeeds(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=ROOT)
    shutil.unpack_archive(next(tmp_path.glob("*.whl")), tmp_path / "site", "zip")
    script = "import valuer_cli.main as m; assert '/site/' in m.__file__; m.main()"
    launcher = ["env", f"PYTHONPATH={tmp_path / 'site'}", sys.executable, "-c", script]
    with serving("models", "--log", launcher=launcher, cwd=tmp_path) as server:
        assert 300_000 < server.post("/predict/price", json=ROW).json()["prediction"] < 450_000
        for page in ("/app", "/app/main.js", "/app/leaflet.js", "/app/chart.js"):
            assert server.get(page).status_code == 200
        assert server.post("/predict/price", json=ROW).json()["valuation_id"]
        waiting = server.post("/predict/seattle", json={})
        assert (waiting.status_code, "being trained" in waiting.text) == (503, True)


def test_the_training_script_is_the_train_command(workspace):
    options = ["--target", "price", "--method", "linear", "--no-report"]
    succeeds(
        sys.executable,
        ROOT / "training/train.py",
        workspace.save(sales(40), "My Sales.csv"),
        *options,
        cwd=workspace.folder,
    )
    assert workspace.store.names() == ["my-sales"]


def test_scores_print_on_a_terminal_that_knows_only_ascii(trained_store, workspace):
    arguments = ["evaluate", workspace.save(california()[:50]), "--models", trained_store.models]
    printed = succeeds(*VALUER, *arguments, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert r"R\xb2" in printed


def test_a_version_without_a_report_gets_one_later(workspace):
    workspace.train(sales(60), "--method", "linear")
    assert workspace.run("report", "sales", "-o", workspace.folder / "r.html").status == 0
    assert b"Median error" in workspace.store.report("sales")


@pytest.mark.parametrize(
    "words",
    ["revalue {0} -o {0}", "backtest sales.csv --target price --properties {0} --misses {0}"],
)
def test_a_file_that_is_read_is_not_written_over(workspace, words):
    file = workspace.save(sales(3), "book.xlsx")
    done = workspace.run(*words.format(file).split())
    assert (done.status, "would replace book.xlsx" in done.err) == (2, True)
