"""Tables of very many columns or levels, and a training that is told to stop."""

import sys

import numpy as np
import pytest
from sklearn.linear_model import RidgeCV

from tests.support.fixtures import sales
from tests.support.running import eventually, started
from valuer_training.features.ridge import PENALTIES, ridge

# Its fits never end, so the process can only stop by not waiting for them.
ENDLESS = """
import threading
from valuer_cli.main import main
from valuer_training.fitting import ensemble

def fit(*_, **__):
    print("running", flush=True)
    threading.Event().wait()

ensemble.fit_features = fit
main()
"""


def test_a_ridge_of_more_columns_than_rows_is_the_same_ridge():
    random = np.random.default_rng(0)
    basis = random.normal(size=(40, 300))
    y = basis[:, :3].sum(axis=1) + random.normal(size=40)
    ours, theirs = ridge(basis, y, np.ones(40)), RidgeCV(PENALTIES).fit(basis, y)
    assert ours.weights == pytest.approx(theirs.coef_)


def test_a_linear_fit_has_no_cliff_past_a_hundred_levels(workspace):
    table = sales(606)[["area", "price"]].assign(estate=[f"E{row % 101}x" for row in range(606)])
    table["price"] = 2_000 * table.area + 3_000 * (table.index % 101) + table.price / 50
    workspace.train(table, "--method", "linear", "--categorical", "estate")
    assert workspace.load().evaluate(table).scores["median_ape"] < 0.01


def test_a_table_with_no_field_but_two_dates_gives_a_model_and_a_warning(workspace):
    table = sales(240)[["id", "price"]].assign(date=["2023-03-01", "2023-04-01"] * 120)
    assert "no better than a guess" in workspace.train(table).out


def test_a_signal_does_not_wait_for_running_fits(workspace):
    arguments = [
        "train",
        workspace.save(sales()),
        "--target",
        "price",
        "--models",
        workspace.models,
    ]
    with started([sys.executable, "-c", ENDLESS, *arguments]) as process:
        eventually(lambda: "running" in process.log())
        process.terminate()
        assert process.wait(60) == 130
        assert "Traceback" not in process.log()
