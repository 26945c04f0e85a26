"""`--vertical-equity`, on a town where much of a home's value shows in no field."""

import numpy as np
import pytest

from tests.support.fixtures import records, sales
from tests.support.running import Workspace


def town(rows, seed):
    table = (
        sales(rows, seed).rename(columns={"id": "parcel"}).assign(parcel=lambda t: "P" + t.parcel)
    )
    hidden = np.random.default_rng(seed + 100).lognormal(0, 0.17, rows)
    return table.assign(price=(table.price * hidden).round(-2))


SALES, UNSEEN = town(3_000, 1), town(4_000, 2)
EARLIER = SALES[SALES.sold < "2023-10"]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    store = Workspace(tmp_path_factory.mktemp("equity"))
    store.train(EARLIER, name="plain")
    store.printed = store.train(EARLIER, "--vertical-equity", name="fair").err
    return store


def test_it_levels_cheap_and_dear_homes_and_says_at_what_cost(store):
    plain, fair = (store.load(n).evaluate(UNSEEN, trim=1.5) for n in ("plain", "fair"))
    assert plain.scores["prb"] < -0.05
    assert abs(fair.scores["prb"]) < 0.02
    assert fair.scores["cod"] < plain.scores["cod"] + 0.7
    assert 0.87 < fair.scores["interval_coverage"] < 0.93
    assert "it took PRB from -0.0" in store.printed
    assert f"stretched by {store.manifest('fair').fit['stretch']:.3f}" in store.printed


@pytest.mark.parametrize("day", ["2022-01-15", "2023-09-15"])
def test_it_moves_no_dates_level(store, day):
    plain, fair = (store.load(n).predict(UNSEEN, as_of=day).prediction for n in ("plain", "fair"))
    assert (fair / plain).median() == pytest.approx(1, abs=0.004)


def test_intervals_reasons_and_adjustments_follow_the_corrected_value(store):
    row = records(UNSEEN.nlargest(40, "area").tail(1))[0]
    plain, fair = (
        store.load(name).predict(row, explain=True, comparables=20) for name in ("plain", "fair")
    )
    assert fair.prediction > 1.02 * plain.prediction
    assert fair.interval.low * fair.interval.high == pytest.approx(fair.prediction**2)
    amounts = [part.amount for part in fair.explanation.contributions]
    assert fair.explanation.base + sum(amounts) == pytest.approx(fair.prediction)

    def adjusted(answer):
        """Each comparable's adjustments in logs, but for the market's change."""
        return [
            np.log(
                sale.adjusted_value
                / (
                    sale.value
                    + sum(a.amount for a in sale.adjustments if a.factor == "market change")
                )
            )
            for sale in answer.comparables
        ]

    stretch = store.manifest("fair").fit["stretch"]
    assert adjusted(fair) == pytest.approx(stretch * np.array(adjusted(plain)), abs=2e-3)


def test_a_refresh_keeps_the_correction(store):
    store.train(EARLIER, "--vertical-equity", name="kept")
    done = store.run(
        "update", "kept", store.save(SALES[SALES.sold >= "2023-10"], "new.csv"), "--json"
    )
    assert '"mode": "refresh"' in done.out
    last = UNSEEN.assign(sold="2023-12-31")
    logs = [np.log(store.load(name).predict(last).prediction) for name in ("fair", "kept")]
    assert np.polyfit(*logs, 1)[0] == pytest.approx(1, abs=0.025)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (sales(100), ["--method", "linear"], "needs --method auto"),
        (
            sales(100).assign(price=lambda rows: rows.area - 80),
            ["--ignore", "area"],
            "needs prices",
        ),
    ],
)
def test_it_is_refused_where_it_has_no_meaning(workspace, table, options, message):
    assert message in workspace.train(table, "--vertical-equity", *options, status=1).err
