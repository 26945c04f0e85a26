"""However a sale reaches the log and the model, each has it once."""

import random

import pandas as pd
import pytest

from tests.support.cycle import Cycle
from tests.support.fixtures import DECEMBER, EARLIER, NOVEMBER, records, sales

ROWS = records(NOVEMBER)


def by_id(ids, rows):
    return [
        {"valuation_id": each, "price": row["price"]} for each, row in zip(ids, rows, strict=True)
    ]


def triples(rows):
    return sorted((row["parcel"], row["sold"], row["price"]) for row in rows)


@pytest.mark.parametrize("as_of", ["2023-10-15", None])
def test_the_true_date_replaces_a_guess(cycle, as_of):
    first = cycle.post(by_id(cycle.value(ROWS, as_of=as_of), ROWS))
    assert ("unknown" if as_of is None else "valuation date stands") in first.notes[0]
    assert (cycle.update(log=True)["added"], cycle.update(log=True)["version"]) == (len(ROWS), None)
    cycle.value(ROWS)
    again = cycle.post(ROWS)
    assert (again.accepted, again.duplicates, again.sale_ids) == (0, len(ROWS), first.sale_ids)
    assert sorted(sale["date"] for sale in cycle.listed()) == sorted(NOVEMBER.sold)
    assert (cycle.update(log=True)["corrected"], cycle.scored()) == (len(ROWS), len(ROWS))
    assert cycle.sales() == triples(records(EARLIER) + ROWS)


@pytest.mark.parametrize("as_of", ["2023-10-15", None])
def test_a_file_and_then_the_log_add_each_sale_once(cycle, as_of):
    cycle.post(by_id(cycle.value(ROWS, as_of=as_of), ROWS))
    cycle.update(NOVEMBER)
    assert cycle.update(log=True)["version"] is None


def test_a_sale_is_scored_only_against_a_version_that_had_not_seen_it(cycle):
    trained = records(EARLIER[:40])
    cycle.post(by_id(cycle.value(trained[:20]), trained[:20]))
    cycle.value(trained[20:])
    cycle.post(trained[20:])
    assert cycle.scored() == 0
    ids = cycle.value(ROWS[:10])
    cycle.update(NOVEMBER)
    cycle.post([*by_id(ids, ROWS[:10]), *by_id(cycle.value(ROWS[10:20]), ROWS[10:20]), *ROWS[20:]])
    assert (cycle.scored(), len(cycle.listed())) == (10, 40 + len(ROWS))


@pytest.mark.parametrize("as_of", ["2023-10-15", None])
def test_a_wrong_price_by_id_is_corrected_by_a_whole_row(cycle, as_of):
    cycle.post(by_id(cycle.value(ROWS[:1], as_of=as_of), [{"price": 999_000}]))
    assert "?replace=true" in cycle.post(ROWS[:1]).errors[0]
    assert cycle.post(ROWS[:1], replace=True).replaced == 1
    assert [(s["date"], s["value"]) for s in cycle.listed()] == [triples(ROWS[:1])[0][1:]]


def test_a_mistyped_date_is_corrected_by_the_sales_id(cycle):
    (sale_id,) = cycle.post([ROWS[0] | {"sold": "2023-10-02"}]).sale_ids
    cycle.update(log=True)
    correction = [{"sale_id": sale_id, "price": ROWS[0]["price"], "sold": ROWS[0]["sold"]}]
    assert "on 2023-10-02" in cycle.post(correction).errors[0]
    assert (cycle.post(correction, replace=True).replaced, cycle.update(log=True)["corrected"]) == (
        1,
        1,
    )
    assert cycle.sales() == triples([*records(EARLIER), ROWS[0]])


def test_two_prices_for_one_sale_in_one_post_are_refused(cycle):
    receipt = cycle.post([ROWS[0], ROWS[0] | {"price": 999_000}, ROWS[0]], replace=True)
    assert (receipt.accepted, receipt.duplicates, receipt.errors[0][:21]) == (
        1,
        1,
        "row 1: an earlier row",
    )


def test_the_log_does_not_undo_a_later_file(cycle):
    cycle.post([ROWS[0] | {"price": 999_000}])
    cycle.update(log=True)
    assert cycle.update(NOVEMBER[:1])["corrected"] == 1
    assert cycle.update(log=True)["version"] is None


def test_months_in_any_order_by_file_or_log_give_the_sales_of_one_file(new_cycle):
    later = pd.concat([NOVEMBER, DECEMBER])
    later = later.assign(price=later.price.where(later.index % 10 > 0, 100))
    whole, by_file, by_log = (new_cycle() for _ in range(3))
    whole.update(later)
    parts = [part for _, part in later.groupby(later.sold.str[:9])]
    for part in random.Random(0).sample(parts, len(parts)):
        by_file.update(part)
        by_log.post(records(part))
        by_log.update(log=True)
    assert (
        whole.sales()
        == by_file.sales()
        == by_log.sales()
        == triples(records(pd.concat([EARLIER, later])))
    )
    ids = [sorted(each.active.artifact.sales.sale_ids) for each in (whole, by_file, by_log)]
    assert (ids[0] == ids[1] == ids[2], whole.active.manifest.rows) == (
        True,
        by_log.active.manifest.rows,
    )


def test_twin_flats_are_corrected_and_withdrawn_by_their_ids(workspace):
    flats = sales(400).drop(columns="id").round({"lat": 2, "lon": 2})
    workspace.train(flats, "--method", "linear")
    cycle, twin = Cycle(workspace), records(flats)[0] | {"sold": "2024-01-05"}
    one, other = cycle.post([twin, twin]).sale_ids
    assert (cycle.update(log=True)["added"], cycle.post([twin, twin]).duplicates) == (2, 2)
    cycle.post([{"sale_id": other, "price": twin["price"] + 500}], replace=True)
    cycle.update(log=True)
    cycle.withdraw(one)
    cycle.update(log=True)
    assert [price for _, day, price in cycle.sales() if day == twin["sold"]] == [
        twin["price"] + 500
    ]
    cycle.log.close()


@pytest.mark.parametrize("seed", range(4))
def test_random_posts_corrections_withdrawals_and_updates_agree_with_a_plain_list(cycle, seed):
    draw, homes = random.Random(seed), {row["parcel"]: row for row in ROWS[:8]}
    logged, ids, scored, modelled = (
        {},
        {},
        set(),
        {},
    )  # Each by parcel. The first and last hold prices.
    for _ in range(45):
        parcel = draw.choice(sorted(homes))
        price = homes[parcel]["price"] + draw.choice([0, 0, 1_000, 2_000])
        step = draw.choice(["post", "post", "post by id", "correct", "withdraw", "update"])
        if step == "update":
            done = cycle.update(log=True)
            corrected = sum(modelled.get(each, price) != price for each, price in logged.items())
            assert (done["added"], done["corrected"]) == (len(logged.keys() - modelled), corrected)
            assert (done["version"] is None) == (logged == modelled)
            modelled = dict(logged)
            assert {each: price for each, _, price in cycle.sales() if each in homes} == logged
        elif step == "withdraw":
            assert bool(cycle.withdraw(ids.get(parcel, "none"))) == (parcel in logged)
            logged.pop(parcel, None)
        else:
            row, fresh = homes[parcel] | {"price": price}, parcel not in logged
            if step == "post by id":
                row = by_id(cycle.value([row]), [row])[0] | {"sold": row["sold"]}
            elif fresh and parcel in ids:
                cycle.value([row])  # Or the row would be set against some earlier valuation.
            receipt = cycle.post([row], replace=step == "correct")
            same = logged.get(parcel) == price
            replaces = step == "correct" and not (fresh or same)
            counts = receipt.accepted, receipt.duplicates, receipt.replaced, len(receipt.errors)
            assert counts == (fresh, same, replaces, not (fresh or same or replaces))
            if fresh or replaces:
                logged[parcel] = price
                assert ids.setdefault(parcel, receipt.sale_ids[0]) == receipt.sale_ids[0]
            if fresh:
                (scored.discard if parcel in modelled else scored.add)(parcel)
        assert {sale["row"]["parcel"]: sale["value"] for sale in cycle.listed()} == logged
        assert cycle.scored() == len(scored & logged.keys())
