"""A refresh, and the cases in which an update fits everything again."""

import json

import numpy as np
import pandas as pd
import pytest

import valuer
from tests.support.cycle import Cycle
from tests.support.fixtures import DECEMBER, EARLIER, NOVEMBER, deeds, records, roll, sales

HOMES = DECEMBER.drop(columns=["price", "sold"])


def values(cycle, **options):
    return valuer.Model(cycle.active).predict(HOMES, **options)


def test_a_refresh_keeps_the_learners_and_hardly_moves_earlier_values(cycle):
    before, trees = values(cycle, as_of="2023-10-31"), cycle.active.artifact.estimator.components[1]
    done = cycle.update(NOVEMBER)
    moves = np.log(values(cycle, as_of="2023-10-31").prediction / before.prediction)
    assert done | {"moved": None} == {
        "version": 2, "activated": True, "mode": "refresh", "added": len(NOVEMBER), "corrected": 0,
        "repeated": 0, "screened": 0, "reasons": [], "moved": None,
    }  # fmt: skip
    assert np.quantile((moves - moves.median()).abs(), 0.95) < 0.005
    assert done["moved"]["median"] == pytest.approx(moves.abs().median(), abs=0.002)
    np.testing.assert_equal(vars(cycle.active.artifact.estimator.components[1]), vars(trees))


def test_the_date_the_index_and_the_values_follow_the_market(cycle):
    before = values(cycle, as_of="2023-11-30").prediction
    cycle.update(NOVEMBER.assign(price=(NOVEMBER.price * 1.08).round()))
    after, index = values(cycle), cycle.active.index().points
    assert (after.as_of[after.index[0]], index[-1].date) == (NOVEMBER.sold.max(), "2023-11-01")
    assert 1.02 < (after.prediction / before).median() < 1.1
    assert index[-1].value / index[-3].value > 1.02


def test_intervals_widen_when_the_new_errors_are_larger(cycle):
    noisy = sales(300, seed=3).rename(columns={"id": "parcel"}).assign(sold="2023-11-15")
    usual = valuer.Model(cycle.active).predict(noisy.drop(columns="price")).prediction
    before = cycle.active.artifact.intervals.quantile(0.9)
    prices = usual * np.random.default_rng(0).lognormal(0, 0.16, 300)
    assert cycle.update(noisy.assign(price=prices.round()))["mode"] == "refresh"
    assert cycle.active.artifact.intervals.quantile(0.9) > 1.15 * before


def test_bias_curves_learn_what_changed_from_their_own_day_on(cycle):
    rows = sales(440, seed=3).rename(columns={"id": "parcel"}).assign(sold="2023-11-15")
    usual = valuer.Model(cycle.active).predict(rows.drop(columns="price")).prediction
    rise = np.where(rows.lon > 13.075, 1.1, 1) * np.random.default_rng(0).lognormal(0, 0.05, 440)
    before = values(cycle, as_of="2023-11-14").prediction
    assert cycle.update(rows.assign(price=(usual * rise).round()))["mode"] == "refresh"
    gains = []
    for day in ("2023-11-14", "2023-11-15"):
        moves = np.log(values(cycle, as_of=day).prediction / before)
        gains.append(moves[HOMES.lon > 13.1].mean() - moves[HOMES.lon < 13.05].mean())
    assert (abs(gains[0]) < 0.001, 0.015 < gains[1] < np.log(1.1)) == (True, True)
    *_, curves = cycle.active.artifact.estimator.components
    east = curves.features == cycle.active.artifact.estimator.features.names.index("lon")
    assert curves.weights[east].sum() > 0.005
    explained = valuer.Model(cycle.active).predict(records(HOMES)[0], explain=True, comparables=3)
    parts = explained.explanation
    assert parts.base + sum(f.amount for f in parts.contributions) == pytest.approx(
        explained.prediction
    )


def test_this_years_homes_are_not_valued_as_the_lots_that_they_were_last_year(workspace):
    built = np.random.default_rng(0).choice([1990, 2010, 2023, 2024], len(EARLIER))
    workspace.train(
        EARLIER.assign(built=built, price=EARLIER.price * np.where(built > 2023, 0.5, 1))
    )
    cycle = Cycle(workspace)
    cycle.update(NOVEMBER.assign(built=1990))

    def worth(built, day):
        rows = [HOMES.assign(built=year) for year in (built, 1990)]
        new, old = (workspace.load().predict(each, as_of=day).prediction for each in rows)
        return (new / old).median()

    ratios = [worth(2024, "2023-12-15"), worth(2024, "2024-01-15"), worth(2025, "2024-01-15")]
    assert ratios == pytest.approx([0.5, 1, 0.5], abs=0.08)


def test_a_new_level_is_kept_through_a_refresh_and_a_refit(cycle):
    month = NOVEMBER.assign(zip=["99999", *NOVEMBER.zip[1:]])
    for tables, options, mode in (([month], [], "refresh"), ([], ["--refit"], "refit")):
        assert cycle.update(*tables, options=options)["mode"] == mode
        (sale,) = cycle.history(records(month)[0] | {"sold": "2023-12-01"})
        known = cycle.active.artifact.sales
        assert (
            known.describe([*known.sale_ids].index(sale.sale_id), cycle.active.schema)["fields"][
                "zip"
            ]
            == "99999"
        )
    assert cycle.update(month, options=["--refit"])["version"] is None


@pytest.mark.parametrize(
    ("month", "why"),
    [
        (NOVEMBER.assign(sold="2024-11-15", price=NOVEMBER.price * 1.1), "a year old"),
        (sales(500, seed=4).rename(columns={"id": "parcel"}), "grown by a quarter"),
        (NOVEMBER.assign(kind=["barn", *NOVEMBER.kind[1:]]), '"barn" is a new kind'),
        (EARLIER[:200].assign(price=EARLIER.price[:200] + 100), "have changed or gone"),
    ],
)
def test_it_refits_by_itself_and_says_why(cycle, month, why):
    done = cycle.workspace.run("update", "sales", cycle.workspace.save(month), "--no-report")
    assert (done.status, why in done.out, cycle.active.manifest.update.mode) == (0, True, "refit")


def test_a_refresh_that_tests_clearly_worse_gives_way_to_a_refit(cycle):
    rows = (
        sales(400, seed=3)
        .rename(columns={"id": "parcel"})
        .assign(sold=["2023-11-10", "2023-11-11"] * 200)
    )
    usual = valuer.Model(cycle.active).predict(rows.drop(columns="price")).prediction
    file = cycle.workspace.save(rows.assign(price=(usual * ([1.07, 0.95] * 200)).round()))
    assert (
        "a refresh tests clearly worse"
        in cycle.workspace.run("update", "sales", file, "--no-report").out
    )


def test_learners_a_year_old_by_the_clock_are_refitted(cycle):
    file = cycle.workspace.store.folder("sales") / "manifest.json"
    file.write_text(
        json.dumps(json.loads(file.read_text()) | {"trained_at": "2020-01-01T00:00:00+00:00"})
    )
    assert [cycle.update(month)["mode"] for month in (NOVEMBER, DECEMBER)] == ["refit", "refresh"]


def test_the_same_update_twice_makes_one_version(cycle):
    for _ in range(2):
        done = cycle.update(NOVEMBER, options=["--no-activate"])
        assert (done["version"], done["activated"], cycle.active.version) == (2, False, 1)
    assert (cycle.update(NOVEMBER)["version"], cycle.active.version) == (2, 2)
    again = cycle.update(NOVEMBER)
    assert (again["version"], again["repeated"]) == (None, len(NOVEMBER))
    assert cycle.workspace.store.versions("sales") == [1, 2]


def test_an_update_says_that_it_passes_over_a_waiting_version(cycle):
    cycle.update(NOVEMBER, options=["--no-activate"])
    done = cycle.workspace.run("update", "sales", cycle.workspace.save(DECEMBER), "--no-report")
    assert "Version 2 is not active" in done.err


def test_a_screened_sale_with_a_level_of_its_own_can_become_evidence(workspace):
    deeds = EARLIER.assign(sale_id=[f"D-{number}" for number in range(len(EARLIER))])
    pair = deeds[:2].assign(sale_id="D-X", price=300_000, zip=["02134", "99999"])
    workspace.train(pd.concat([pair, deeds[2:]]))
    file = workspace.save(pair[:1].assign(price=deeds.price.iloc[0]))
    done = workspace.run("update", "sales", file, "--no-report")
    assert (done.status, "(now evidence)" in done.err) == (0, True)
    assert workspace.manifest().rows == len(deeds)


def test_a_removed_sale_never_comes_back(cycle):
    row = records(EARLIER)[0] | {"sold": "2023-12-01"}
    (sale,) = cycle.history(row)
    assert cycle.update(options=["--remove", sale.sale_id])["activated"]
    for options in ([], ["--refit"]):
        cycle.update(NOVEMBER, EARLIER[:1], options=options)
        assert cycle.update(EARLIER[:1].assign(price=123_400))["version"] is None
        assert not cycle.history(row)
    assert cycle.update(options=["--remove", sale.sale_id])["version"] is None
    assert 'no sale "nothing"' in cycle.workspace.run("update", "sales", "--remove", "nothing").err


def test_a_correction_keeps_the_sales_id(cycle):
    wrong, row = (
        NOVEMBER.assign(price=NOVEMBER.price * [3, *[1] * (len(NOVEMBER) - 1)]),
        records(NOVEMBER)[0],
    )
    assert cycle.update(wrong)["activated"]
    (before,) = cycle.history(row)
    assert cycle.update(NOVEMBER)["corrected"] == 1
    (after,) = cycle.history(row)
    assert (before.value, after.value, after.sale_id) == (
        3 * row["price"],
        row["price"],
        before.sale_id,
    )


@pytest.mark.parametrize("typed", ["2032-11-05", "2024-11-05", "1023-11-05", None])
def test_one_mistyped_or_blank_date_moves_nothing(cycle, typed):
    month = NOVEMBER.assign(sold=[typed, *NOVEMBER.sold[1:]])
    assert (cycle.update(month)["mode"], cycle.update(month)["version"]) == ("refresh", None)
    assert values(cycle).as_of.max() <= "2023-11-30"


def test_a_refreshed_version_has_the_report_of_its_fit(cycle):
    cycle.workspace.store.add_report("sales", 1, "<h1>A report</h1>")
    for month in (NOVEMBER, DECEMBER):
        cycle.workspace.run("update", "sales", cycle.workspace.save(month))
    page = cycle.workspace.store.report("sales").decode()
    assert (page.count("was refreshed"), "<h1>A report</h1><p" in page, "Version 3" in page) == (
        1,
        True,
        True,
    )


def test_a_new_roll_replaces_the_old_unless_it_is_spoiled(workspace):
    workspace.train(deeds(), "--properties", workspace.save(roll(), "roll.csv"))
    cycle, home = Cycle(workspace), roll().id.iloc[-1]

    def replaced(table):
        return cycle.update(options=["--properties", workspace.save(table, "next.csv")])

    assert replaced(roll())["version"] is None
    assert "new roll moves" in replaced(roll().assign(area=roll().area * 10.76))["reasons"][0]
    for broken in (roll()[:700], roll().drop(columns="area")):
        assert "have no value" in replaced(broken)["reasons"][-1]
    before = workspace.load().predict({"id": home}).prediction
    built = roll()[-1:].assign(id="NEW-1", area=2 * roll().area.iloc[-1])
    assert replaced(pd.concat([roll(), built]))["mode"] == "refresh"
    old, new = (workspace.load().predict({"id": each}).prediction for each in (home, "NEW-1"))
    assert (old, new > 1.2 * old) == (pytest.approx(before, rel=0.005), True)
    sold = pd.DataFrame({"id": ["NEW-1"], "sold": [deeds().sold.max()], "price": [round(new)]})
    assert cycle.update(sold)["added"] == 1
