"""`valuer evaluate` and `valuer backtest` as a ratio study."""

import json
import re

import numpy as np
import pandas as pd
import pytest

import valuer
from tests.support.fixtures import ROOT, resales, sales, seattle
from tests.support.pages import words
from valuer.evaluation.ratio_study import outliers, ratio_study

LATER = sales(400, seed=5)


@pytest.fixture
def evaluate(trained_store, workspace):
    def run(table, *options, model="sales"):
        named = ["--model", model] if model else []
        done = trained_store.run("evaluate", workspace.save(table), *named, "--json", *options)
        assert done.status == 0, done.err
        return json.loads(done.out) | {"notes": done.err}

    return run


def assessed(table, level=0.5, noise=0.2):
    """The sales beside a roll that is kept at a fraction of the market's level."""
    errors = np.random.default_rng(3).lognormal(0, noise, len(table))
    return table.assign(roll=(level * table.price * errors).round())


def test_training_sales_are_called_so_beside_the_tested_figure(trained_store, workspace):
    page, tested = workspace.folder / "study.html", trained_store.manifest().test["median_ape"]
    done = trained_store.run("evaluate", workspace.save(sales()), "--model", "sales", "-o", page)
    for opening in (done.out.split("\n")[0], words(page.read_text().split("</p>")[1])):
        assert "These are training sales" in opening
        assert f"median error was {tested:.1%}" in opening
    assert "unseen rows" not in page.read_text()


@pytest.mark.parametrize("columns", [slice(None), ["pinx", "sale_date", "sale_price"]])
def test_training_sales_are_known_however_their_identifiers_are_spelt(evaluate, columns):
    dotted = seattle()[::100].assign(pinx=lambda rows: ".." + rows.pinx)[columns]
    found = evaluate(dotted, model="seattle")
    assert found["trained_on"] == found["rows"] > 425
    assert found["alerts"][0].startswith("These are training sales")


def test_trained_and_screened_sales_change_no_score_and_are_counted(evaluate):
    later, known = LATER.rename(columns={"id": "parcel"}), resales()
    odd = later[:3].assign(parcel=["a", "b", "c"], price=[1, 0, 90_000_000])
    corrected = known[:100].assign(price=lambda rows: rows.price + 500)
    table = pd.concat([corrected, odd, later, known[100:300], later[:2]])
    mixed, clean = (evaluate(rows, model="resales") for rows in (table, later))
    assert (mixed["rows"], mixed["trained_on"], mixed["screened"]) == (400, 300, 5)
    assert (clean["trained_on"], clean["screened"]) == (0, 0)
    assert (mixed["cod"], mixed["rmse"]) == (clean["cod"], clean["rmse"])
    assert {name: s["rows"] for name, s in mixed["subsets"].items()} == {
        "screened out": 5,
        "trained on": 300,
    }
    assert "2 rows with a nominal price: line 102; line 103" in mixed["notes"]


@pytest.mark.parametrize("model", ["sales", "private"])
def test_a_nominal_price_is_screened_from_a_short_table(evaluate, model):
    few = LATER[:6].assign(sold="2024-01-15")
    found = evaluate(few.assign(price=[1, *few.price[1:]]), model=model)
    assert (found["rows"], found["screened"], found["trained_on"]) == (5, 1, 0)


def test_trimming_changes_the_ratio_study_alone(evaluate, workspace):
    wild = LATER.assign(price=LATER.price * np.r_[[0.5] * 6, [0.75] * 10, np.ones(384)])
    misses = workspace.folder / "misses.csv"
    whole, trimmed = (
        evaluate(wild),
        evaluate(wild, "--trim", "3", "--misses", misses, "--by", "kind"),
    )
    rows = pd.read_csv(misses).sort_values("line")
    assert rows.trimmed.tolist() == outliers(rows.ratio.to_numpy(), 3).tolist()
    kept = rows[~rows.trimmed]
    expected = ratio_study(kept.estimate.to_numpy(), kept.price.to_numpy())
    assert {name: trimmed[name] for name in expected} == pytest.approx(expected)
    assert (whole["trimmed"], trimmed["rows"], trimmed["rmse"]) == (0, 400, whole["rmse"])
    assert whole["by_trim"]["3"] == pytest.approx(expected | {"trimmed": trimmed["trimmed"]})
    assert 6 <= trimmed["trimmed"] < whole["by_trim"]["1.5"]["trimmed"]
    assert sum(group["scores"]["trimmed"] for group in trimmed["groups"]) == trimmed["trimmed"]


def test_the_misses_are_every_row_worst_first(evaluate, workspace):
    table = LATER.astype({"price": object}).assign(ratio="=own")
    table.loc[[7, 8, 9], "price"] = [table.price[7] * 2, "call us", 1]
    evaluate(table, "--misses", misses := workspace.folder / "misses.csv")
    rows = pd.read_csv(misses)
    assert (len(rows), rows.line.tolist()[:2], rows.line.iloc[-1]) == (400, [11, 9], 10)
    assert rows.left_out.dropna().tolist() == ["a nominal price", "a target that cannot be read"]
    assert np.log(rows.ratio[:-1]).abs().is_monotonic_decreasing
    assert set(rows.ratio_input) == {"'=own"}


def test_each_by_gives_groups_and_only_a_biased_one_differs(evaluate):
    table = LATER.assign(ward=np.arange(400) % 20 + 1)
    table.loc[table.ward == 6, "price"] *= 2
    groups = pd.DataFrame(
        evaluate(table, "--by", "ward", "--by", "kind", "--by", "decile")["groups"]
    )
    assert groups.by.tolist() == ["ward"] * 20 + ["kind"] * 3 + ["decile"] * 10
    assert groups[groups.by != "decile"].query("differs").group.tolist() == ["6"]
    assert set(groups[groups.by == "decile"].rows) == {40}


def test_codes_are_groups_and_measures_are_ranges(evaluate):
    rows = np.arange(400)
    table = LATER.assign(Nbhd=10 * (rows % 250), year_built=1900 + rows % 30, slope=rows / 7)
    table["kind"] = table.kind.where(rows % 2 == 0, table.kind.str.upper())
    by = ["Nbhd", "year_built", "slope", "area", "rooms", "kind", "sold"]
    groups = pd.DataFrame(evaluate(table, *(f"--by={name}" for name in by))["groups"])
    assert groups.groupby("by", sort=False).size().tolist() == [
        250,
        5,
        5,
        5,
        table.rooms.nunique(),
        3,
        24,
    ]
    years = groups[groups.by == "year_built"]
    assert (years.group.iloc[0], years.rows.iloc[0]) == (
        "under 1905",
        (table.year_built < 1905).sum(),
    )


def test_a_column_wins_over_a_built_in_name(evaluate):
    found = evaluate(LATER.assign(grade=[7, 8] * 200), "--by", "grade", "--by", "confidence_grade")
    assert [group["group"] for group in found["groups"]][:3] == ["7", "8", "high"]
    assert "--by confidence_grade" in found["notes"]


def test_a_field_of_the_record_can_group_bare_sales(evaluate):
    bare = pd.DataFrame(
        {"id": [f"P{n}" for n in range(601, 700)], "sold": "2024-01-10", "price": 300_000}
    )
    found = evaluate(bare, "--by", "kind", model="listed")
    assert [group["group"] for group in found["groups"]] == ["flat", "house", "villa"]


def test_as_of_moves_prices_along_the_index(evaluate, trained_store, workspace):
    misses = workspace.folder / "misses.csv"
    found = evaluate(LATER, "--as-of", "2023-12-01", "--no-own-sales", "--misses", misses)
    rows = pd.read_csv(misses, dtype={"zip": str})
    years = (pd.Timestamp("2023-12-01") - pd.to_datetime(rows.sold)).dt.days / 365
    assert np.log(rows.adjusted_price / rows.price).tolist() == pytest.approx(0.1 * years, abs=0.04)
    valued = trained_store.load().predict(rows[LATER.columns], as_of="2023-12-01")
    assert rows.estimate.tolist() == pytest.approx(valued.prediction.tolist())
    assert (found["as_of"], found["median_ratio"]) == ("2023-12-01", pytest.approx(1, abs=0.02))


def test_without_own_sales_a_resale_is_valued_worse(trained_store):
    again = resales()[500:].assign(sold="2026-09-01")
    model = trained_store.load("resales")
    with_own, without = (
        model.evaluate(again, own_sales=own).scores["cod"] for own in (True, False)
    )
    assert with_own < 0.8 * without


def test_estimates_are_studied_beside_the_model_or_alone(evaluate, workspace):
    table = assessed(LATER).astype({"roll": object})
    table.loc[[0, 1, 2], "roll"] = [None, 0, "exempt"]
    page = workspace.folder / "study.html"
    both = evaluate(table, "--estimates", "roll", "--by", "kind", "--trim", "1.5", "-o", page)
    alone = evaluate(table, "--estimates", "roll", "--target", "price", "--trim", "1.5", model=None)
    rival = both["estimates"]
    assert (both["rows"], rival["rows"], alone["rows"], len(rival["groups"])) == (397, 397, 397, 3)
    assert both["cod"] == evaluate(LATER[3:], "--trim", "1.5")["cod"]
    assert (rival["cod"], rival["mki"]) == (alone["cod"], alone["mki"])
    assert alone["median_ratio"] == pytest.approx(0.5, abs=0.02)
    assert "Left out 3 rows with no usable estimate" in both["notes"]
    shown = words(page.read_text())
    ours, theirs = (side["by_trim"]["none"]["cod"] for side in (both, rival))
    assert f"Valuer clearly beats “roll”: COD {ours:.1f} against {theirs:.1f}, untrimmed" in shown
    for part in (
        "MKI",
        "0.95 to 1.05",
        "By decile",
        "By zip",
        "trimmed at 1.5 × IQR (used on this page)",
    ):
        assert part in shown


def test_a_roll_at_a_fraction_of_the_market_can_still_beat_the_model(evaluate):
    found = evaluate(assessed(LATER, 0.1, 0.02), "--estimates", "roll")
    assert found["estimates"]["model_is"] == "worse"


@pytest.mark.parametrize(
    "dated", [lambda days: days.str[:7], lambda days: days.str[:8] + "15", lambda _: ""]
)
def test_training_sales_are_known_though_another_source_dates_them(evaluate, dated):
    found = evaluate(resales()[:500].assign(sold=lambda rows: dated(rows.sold)), model="resales")
    assert found["trained_on"] == found["rows"] == 500


def test_what_harms_or_flatters_a_study_draws_a_note(evaluate):
    assert (
        "400 rows drew the warning unknown_category"
        in evaluate(LATER.assign(kind="castle"))["notes"]
    )
    assert '"area" is also a field' in evaluate(LATER, "--estimates", "area")["notes"]
    moved = evaluate(LATER.assign(sold="2026-01-01"), "--as-of", "2027-01-01")["notes"]
    assert "multiplied by 1.000 to 1.000" in moved
    assert "leaves out 400 of the sales and 2027-01-01" in moved


def test_a_study_says_how_far_a_forecast_moves_the_prices(evaluate):
    def factors(sold):
        notes = evaluate(LATER.assign(sold=sold), "--as-of", "2024-06-01")["notes"]
        return [float(least) for least in re.findall(r"(\d\.\d{3}) to \d\.\d{3}", notes)]

    (whole, forecast), (later_whole, later_forecast) = factors("2022-06-01"), factors("2024-01-01")
    assert whole > 1.1 * forecast
    assert later_whole == later_forecast == pytest.approx(forecast, abs=0.002)
    assert abs(forecast - 1) > 0.005


def test_a_wild_price_that_the_column_foresaw_counts_against_the_model(evaluate):
    table = assessed(LATER.assign(price=[20 * LATER.price[0], *LATER.price[1:]]))
    assert (evaluate(table)["screened"], evaluate(table, "--estimates", "roll")["screened"]) == (
        1,
        0,
    )
    assert evaluate(table[1:4], "--estimates", "roll")["estimates"]["model_is"] is None


def test_a_study_with_no_model_has_months_and_doubts_a_perfect_roll(evaluate, workspace):
    table, page = assessed(LATER, 0.4, 0.005), workspace.folder / "study.html"
    table.loc[0, "price"] = 3_000
    options = (
        "--estimates",
        "roll",
        "--target",
        "price",
        "--by",
        "month",
        "--by",
        "sold",
        "-o",
        page,
    )
    found = evaluate(pd.concat([table, table[1:3]]), *options, model=None)
    assert (found["screened"], len(found["groups"])) == (1, 48)
    assert all(text in found["notes"] for text in ("stands at 40.0%", "still counted: 2 rows"))
    assert "values chased sales" in words(page.read_text())


def test_a_zero_among_any_amounts_leaves_the_study_standing(evaluate):
    table = pd.DataFrame({"rent": [0, *range(11, 40)], "guess": range(11, 41)})
    found = evaluate(table, "--estimates", "guess", "--target", "rent", model=None)
    assert (found["rows"], found["screened"], found["median_ratio"]) == (29, 1, 26 / 25)


def test_a_backtest_does_not_learn_from_the_estimates(tmp_path):
    table, options = (
        assessed(sales(500), 1, 0.01),
        {"target": "price", "origins": 2, "method": "linear"},
    )
    found = valuer.backtest(
        table, estimates="roll", trim=3, by=["kind", "month"], misses=tmp_path / "m.csv", **options
    )
    assert found.overall["rmse"] == valuer.backtest(sales(500), **options).overall["rmse"]
    assert found.overall["estimates"]["cod"] < 1
    assert {group.by for group in found.groups} == {"kind", "month"}
    assert pd.read_csv(tmp_path / "m.csv").ratio.count() == sum(o.test_rows for o in found.origins)


def test_the_page_lists_all_of_many_districts_only_when_asked(workspace):
    town, later = (
        sales(1_500, seed).assign(zip=lambda rows: "Z" + (rows.lon * 400).astype(int).astype(str))
        for seed in (0, 1)
    )
    workspace.train(town, "--method", "linear")
    page, listed = workspace.folder / "study.html", []
    for by in ("kind", "ZIP"):
        workspace.run("evaluate", workspace.save(later), "--model", "sales", "--by", by, "-o", page)
        listed.append(len(set(re.findall(r"Z5\d{3}", words(page.read_text())))))
    assert 30 <= listed[0] < 35
    assert listed[1] == later.zip.nunique() >= 60


def test_a_backtests_page_names_a_weak_district_unasked(workspace):
    town = sales(2_000).assign(district=lambda rows: (rows.lon * 40).astype(int) - 515)
    noise = np.random.default_rng(1).lognormal(0, 0.3, len(town))
    town["price"] = town.price.where(town.district != 7, town.price * noise).round(-2)
    page = workspace.folder / "b.html"
    options = (
        "--target",
        "price",
        "--ignore",
        "zip",
        "--strata",
        "kind",
        "--origins",
        "2",
        "-o",
        page,
    )
    assert workspace.run("backtest", workspace.save(town), *options).status == 0
    shown = words(page.read_text())
    assert shown.count("it is weak") == shown.count('In district "7", it is weak') == 1
    assert all(text in shown for text in ("By kind", "district 5"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--model sales --trim 2", "--trim is 1.5 or 3"),
        ("--model sales --by knd", 'The nearest are "kind"'),
        ("--model sales --estimates rol", 'No column is named "rol"'),
        ("--model sales --estimates price", "the prices themselves"),
        ("--model sales --estimates kind", 'No sale has a usable estimate in "kind"'),
        ("--model sales --as-of 1/2/24", "write the date as"),
        ("--model placeless --as-of 2024-01-01", "without sale dates"),
        ("--model kinds --estimates area", "picks a class"),
        ("--model kinds --trim 3", "needs positive prices"),
        ("--model sales --estimates area --target price", "--target"),
        ("--estimates area --target price --by grade", "needs a model"),
        ("--estimates area", "the prices as --target"),
        ("--model sales --misses m.csv -o m.csv", "would replace"),
    ],
)
def test_a_study_that_cannot_be_made_says_why(trained_store, options, message):
    done = trained_store.run("evaluate", ROOT / "docs/sales.csv", *options.split())
    assert done.status in (1, 2)
    assert message in done.err


def test_no_message_advises_an_option_that_a_study_lacks(trained_store, workspace, evaluate):
    done = trained_store.run(
        "evaluate", workspace.save(LATER.drop(columns="area")), "--model", "sales"
    )
    assert done.err.endswith("Add what is missing.\n")
    kept = LATER.assign(valid=["Y", "N"] * 200)
    workspace.train(kept, "--method", "linear", "--keep", "valid=Y")
    notes = workspace.run("evaluate", workspace.save(kept), "--model", "sales").err
    assert ("Left out 200 rows" in notes, "--keep" in notes) == (True, False)
