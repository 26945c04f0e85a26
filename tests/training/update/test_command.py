"""The monthly cycle on the command line."""

import json

import pandas as pd
import pytest

from tests.support.fixtures import records, sales
from valuer_training.promotion import judge, promote

TOWN = sales(700)
OLD, NEW = TOWN[TOWN.sold < "2023-10"], TOWN[TOWN.sold >= "2023-10"]


@pytest.fixture
def town(workspace):
    workspace.train(OLD, "--method", "linear")
    return workspace


def updated(workspace, table, *options):
    return workspace.run(
        "update", "sales", workspace.save(table, "new.csv"), "--no-report", *options
    )


def test_new_sales_are_added_once(town):
    done = updated(town, TOWN[TOWN.sold >= "2023-09"])
    assert (done.status, town.store.active("sales"), town.manifest().rows) == (0, 2, 700)
    assert f"Added {len(NEW)} rows" in done.out
    assert "neither was fitted on" in done.out
    assert "no new sale" in updated(town, NEW).out
    history = json.loads(town.run("models", "history", "sales", "--json").out)
    assert [each["reason"] for each in history] == ["trained", f"updated with {len(NEW)} rows"]
    assert "700" in town.run("models", "list").out


def test_prices_in_thousands_are_held_back_unless_forced(town):
    thousands = NEW.assign(price=NEW.price / 1_000)
    done = updated(town, thousands)
    assert (done.status, "another unit" in done.out, town.store.active("sales")) == (3, True, 1)
    assert (updated(town, thousands, "--force").status, town.store.active("sales")) == (0, 2)


def test_only_the_prices_in_another_unit_are_said_to_be(town):
    month = NEW[:60].assign(
        sold="2023-10-15", price=NEW.price[:60] * ([0.001] * 25 + [1] * 34 + [10])
    )
    assert "25 of 60 new prices are about 0.00" in updated(town, month).out


def test_prices_far_too_high_and_far_too_low_count_together(town):
    month = NEW[:60].assign(price=NEW.price[:60] * ([0.001] * 12 + [1] * 38 + [1_000] * 10))
    done = updated(town, month)
    assert (done.status, "12 of 60 new prices" in done.out) == (3, True)


def test_a_worse_candidate_is_held_back(workspace):
    def signed(rows):  # The gate knows little of a target that is no price.
        return rows.assign(price=rows.price - 300_000)

    workspace.train(signed(OLD[:100]), "--method", "linear")
    noise = sales(600, seed=1).assign(sold="2023-10-01", price=sales(600, seed=2).price)
    true = sales(600, seed=3).assign(sold="2023-10-02")
    done = updated(workspace, signed(pd.concat([noise, true])))
    assert (done.status, "clearly worse" in done.out) == (3, True)


def test_a_private_model_asks_for_the_whole_table(workspace):
    workspace.train(OLD, "--method", "linear", "--private")
    assert "--like sales" in updated(workspace, NEW).err


def test_like_on_one_month_activates_but_warns_and_compare_shows_it(town):
    done = town.train(NEW[:40].assign(area=OLD.area[:40].values), "--like", "sales", target=None)
    assert "WARNING: It was trained on 40 rows" in done.err
    assert "valuer models activate sales 1" in done.err
    file = town.save(sales(200, seed=1))
    assert (
        json.loads(town.run("models", "compare", "sales", 1, 2, file, "--json").out)["verdict"]
        == "worse"
    )


def test_a_field_in_another_unit_is_held_back(town):
    done = updated(town, NEW.assign(area=NEW.area * 10.76))
    assert (done.status, '"area" is about' in done.out) == (3, True)


def test_past_4000_rows_an_honest_month_is_activated_with_all_its_trees(workspace):
    city = sales(4_400).sort_values("sold")
    spec = workspace.save('learners = ["residual_trees"]', "spec.toml")
    workspace.train(city[:4_200], "--spec", spec)
    trees = workspace.manifest().fit["blend"]["residual_trees"]["trees"]
    done = updated(workspace, city[4_200:])
    assert (done.status, workspace.manifest().rows) == (0, 4_400)
    assert workspace.manifest().fit["blend"]["residual_trees"]["trees"] == trees == 110
    assert "On 100 new sales that neither was fitted on" in done.out


def test_a_screened_sale_is_not_new_a_second_time(town):
    month = NEW.assign(price=[1, *NEW.price[1:]])
    assert f"Added {len(NEW) - 1} rows, screened out 1" in updated(town, month).out
    assert "no new sale" in updated(town, month).out
    sales = town.store.load("sales").artifact.sales
    assert (len(sales), sales.excluded_reasons[-1], town.manifest().rows) == (
        700,
        "a nominal price",
        699,
    )


def test_a_sale_that_was_left_out_stays_so_but_is_not_listed_again(workspace):
    workspace.train(OLD.assign(price=[1, *OLD.price[1:]]), "--method", "linear")
    done = updated(workspace, NEW.assign(price=[2, *NEW.price[1:]]))
    assert "Left out 1 row with a nominal price: line 2 (2)" in done.err
    assert b"version 1" not in workspace.store.excluded("sales", 2)
    assert (workspace.manifest().rows, len(workspace.store.load("sales").artifact.sales)) == (
        698,
        700,
    )


def test_another_price_for_a_known_sale_replaces_the_old_one(town):
    row = OLD[:1].assign(price=lambda rows: rows.price + 5_000)
    (day,), now, before = row.sold, row.price.item(), OLD.price.iloc[0]
    assert f"line 2 ({now:,} on {day}, for {before:,} on {day})" in updated(town, row).err
    history = town.load().predict(records(row)[0], comparables=1).history
    assert [sale.value for sale in history] == [row.price.item()]


def test_two_prices_for_one_sale_are_pointed_out_and_a_third_replaces_both(town):
    rows = [OLD[:1].assign(price=OLD.price.iloc[0] + rise) for rise in (0, 5_000, 9_000)]
    assert "gives the same sale differently: line 3" in updated(town, pd.concat(rows[:2])).err
    assert "no new sale" in updated(town, pd.concat(rows[:2])).out
    assert "corrected 1, took out 1" in updated(town, rows[2]).out
    history = town.load().predict(records(rows[2])[0], comparables=1).history
    assert [sale.value for sale in history] == [rows[2].price.item()]


def test_another_date_under_a_sales_own_identifier_replaces_it(workspace):
    deeds = OLD.assign(sale_id=[f"D-{number}" for number in range(len(OLD))])
    workspace.train(deeds, "--method", "linear")
    row = deeds[:1].assign(sold="2023-09-30")
    assert "Replaced 1 of the known sales" in updated(workspace, row).err
    history = workspace.load().predict(records(row)[0], comparables=1).history
    assert ([sale.date for sale in history], workspace.manifest().rows) == (
        ["2023-09-30"],
        len(OLD),
    )


def test_twin_flats_are_two_sales_and_the_same_file_twice_adds_nothing(workspace):
    flats = TOWN.drop(columns="id").assign(lat=TOWN.lat.round(2), lon=TOWN.lon.round(2))
    old, twins = flats.loc[OLD.index], flats.loc[NEW.index[[0, 0]]]
    file = workspace.save(pd.concat([old, twins]))
    workspace.train(file, file, "--method", "linear")
    assert workspace.manifest().rows == len(old) + 2
    assert "no new sale" in updated(workspace, twins).out
    updated(workspace, pd.concat([twins, twins[:1]]))
    assert workspace.manifest().rows == len(old) + 3


def test_a_deed_on_several_parcels_is_left_out_as_in_training(workspace):
    deeds = TOWN.assign(sale_id=[f"D-{number}" for number in range(700)])
    workspace.train(deeds.loc[OLD.index], "--method", "linear")
    month = deeds.loc[NEW.index].copy()
    month.loc[month.index[:3], ["sale_id", "price"]] = "D-9999", 300_000
    updated(workspace, month)
    sales = workspace.store.load("sales").artifact.sales
    assert (workspace.manifest().rows, sales.sale_ids[0]) == (697, f"D-{OLD.index[0]}")


def test_activating_by_hand_warns_of_a_breaking_change_but_is_never_blocked(town):
    town.train(OLD, "--method", "linear", "--features", "area")
    done = town.run("models", "activate", "sales", 1)
    assert (done.status, town.store.active("sales")) == (0, 1)
    assert 'it requires "rooms", which is new' in done.err


@pytest.mark.parametrize(
    ("times", "active", "said"), [(1.2, 2, ""), (5, 2, "Check the unit"), (50, 1, "")]
)
def test_a_table_of_larger_prices_warns_and_then_blocks(town, times, active, said):
    done = town.train(OLD.assign(price=OLD.price * times), "--like", "sales", target=None)
    assert (town.store.active("sales"), "WARNING" in done.err) == (active, bool(said))
    assert said in done.err


@pytest.mark.parametrize("force", [False, True])
def test_no_verdict_outlives_another_activation(town, force):
    verdict = judge(town.store, "sales", town.manifest(), active=1)
    for options in ([], ["--no-activate"]):
        town.train(OLD, "--like", "sales", *options, target=None)
    held_back = promote(town.store, "sales", 3, verdict, "trained", force=force)
    assert (held_back, town.store.active("sales")) == (
        ["another version was activated meanwhile"],
        2,
    )


def test_a_month_in_which_most_deeds_are_not_kept_is_not_held_back(workspace):
    workspace.train(OLD.assign(valid="Y"), "--method", "linear", "--keep", "valid=Y")
    gifts = sales(200, seed=3).assign(valid="N")
    done = updated(workspace, pd.concat([NEW.assign(valid="Y"), gifts]))
    assert (done.status, workspace.manifest().rows) == (0, len(TOWN))


def test_a_sale_whose_id_has_a_comma_is_removed_in_quotes(workspace):
    deeds = [f"Book {number // 9}, page {number}" for number in range(len(OLD))]
    workspace.train(OLD.assign(sale_id=deeds), "--method", "linear")
    done = workspace.run("update", "sales", "--remove", f'"{deeds[3]}","{deeds[4]}"', "--no-report")
    assert (done.status, workspace.manifest().rows) == (0, len(OLD) - 2)


def test_like_can_ignore_the_column_of_kinds(workspace):
    workspace.train(OLD, "--method", "linear", "--strata", "kind")
    workspace.train(OLD, "--like", "sales", "--ignore", "kind", "--name", "plain", target=None)
    assert "kind" not in workspace.manifest("plain").schema_.positions


def test_compare_knows_training_sales_that_are_dated_a_little_later(town):
    town.train(OLD, "--method", "linear", "--seed", 1)
    later = OLD[:60].assign(sold=(pd.to_datetime(OLD.sold[:60]) + pd.Timedelta(days=9)).astype(str))
    done = town.run("models", "compare", "sales", 1, 2, town.save(later))
    assert "Version 2 was trained on 60 of these rows" in done.err
