"""Nothing that is served under a private model's name gives a sale away."""

import pandas as pd

from tests.support.fixtures import records, resales
from tests.support.running import serving

TOWN = resales(100)
HOME = records(TOWN.drop(columns=["price", "sold"]))[0]


def test_no_answer_depends_on_a_homes_own_sale(workspace):
    def uses_own_sales():
        model, days = workspace.load(), pd.date_range("2022-01-01", "2026-06-01", freq="QS").date
        return any(
            model.predict(HOME, as_of=day).prediction
            != model.predict(HOME, as_of=day, own_sales=False).prediction
            for day in days
        )

    workspace.train(TOWN)
    assert uses_own_sales()
    workspace.train(TOWN, "--private")
    assert workspace.run("models", "activate", "sales", 2).status == 0
    assert not uses_own_sales()


def test_neither_an_open_version_nor_a_note_shows_a_sale(workspace):
    town = TOWN.assign(price=TOWN.price.mask(TOWN.index == 20, 45_000_000))
    workspace.train(town, "--method", "linear")
    assert "45,000,000" in " ".join(workspace.manifest().notes)
    workspace.train(town, "--method", "linear", "--private")
    assert workspace.run("models", "activate", "sales", 2).status == 0
    with serving(workspace.models) as server:
        earlier = server.post("/predict/sales?version=1&comparables=20", json=HOME)
        assert (earlier.is_client_error, "private" in earlier.text) == (True, True)
        notes = " ".join(server.get("/models/sales").json()["notes"])
        assert ("1 row" in notes, "45,000,000" in notes, "line" in notes) == (True, False, False)
