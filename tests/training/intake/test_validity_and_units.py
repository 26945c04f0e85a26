"""Columns that say whether a sale counts, or what unit another column is in."""

import numpy as np
import pytest

import valuer
from tests.support.fixtures import records
from tests.support.intake import TOWN, cycled, field, notes, prepared, role
from tests.support.running import serving
from valuer.errors import InputError

PLAIN = TOWN[["sold", "area", "kind", "price"]]
IS_CHEAP = TOWN.index % 4 == 0
MIXED = PLAIN.assign(price=np.where(IS_CHEAP, PLAIN.price * 0.6, PLAIN.price))
IN_LAKHS = PLAIN.assign(
    price=np.where(PLAIN.price < 3e5, PLAIN.price / 1e4, PLAIN.price / 1e6),
    price_unit=np.where(PLAIN.price < 3e5, "Lac", "Cr"),
)


@pytest.mark.parametrize(
    ("name", "valid", "other"),
    [
        ("qualified", "Y", "N"),
        ("Valid Sale", True, False),
        ("non_arms_length", "no", "yes"),
        ("sale_type", "Arm's length", "Non-arm's length"),
        ("SALE_QUAL", "Q", "U"),
    ],
)
def test_a_plain_flag_picks_the_sales(name, valid, other):
    table = MIXED.assign(**{name: np.where(IS_CHEAP, other, valid)})
    done = prepared(table)
    assert (done.excluded.listed, role(done, name)) == (list(TOWN.index[IS_CHEAP]), "left out")
    assert "give --keep or --keep-all-sales" in notes(done)
    everything = prepared(table, keep_all_sales=True)
    assert (len(everything.data), field(everything, name).optional) == (len(table), True)


def test_codes_are_not_guessed_at_but_the_cheap_one_is_named():
    table = MIXED.assign(validity=np.where(IS_CHEAP, 7, cycled(1, 1, 2)))
    done = prepared(table)
    assert (field(done, "validity").levels, field(done, "validity").optional) == (
        ("1", "2", "7"),
        True,
    )
    assert 'Where "validity" is "7", in 40 rows' in notes(done)
    assert "--keep validity=1,2" in notes(done)
    assert "--keep" not in notes(prepared(table.assign(price=PLAIN.price)))


@pytest.mark.parametrize("keep", ["Code=01,", ["code=1", "code="], {"code": [1.0, ""]}])
def test_keep_in_each_form_takes_a_blank_for_a_value(keep):
    done = prepared(PLAIN.assign(code=cycled("1", "", "2", "3")), keep=keep)
    assert (len(done.data), role(done, "code")) == (80, "left out")


@pytest.mark.parametrize(
    ("keep", "message"),
    [("kind", "takes COLUMN=A,B"), ("knd=flat", "nearest"), ("kind=hut", 'It has "flat", ')],
)
def test_a_keep_that_cannot_work(keep, message):
    with pytest.raises(InputError, match=message):
        prepared(PLAIN, keep=keep)


def test_evaluate_update_and_retraining_keep_the_same_sales(workspace):
    table = MIXED.assign(code=np.where(IS_CHEAP, 7, 1))
    workspace.train(table[:120], "--method", "linear", "--keep", "code=1")
    later, model = workspace.save(table[120:], "later.csv"), workspace.load()
    assert (workspace.manifest().rows, model.evaluate(later).rows) == (90, 30)
    assert 'no column "code"' in " ".join(model.evaluate(PLAIN[120:]).notes)
    done = workspace.run("update", "sales", later, "--refit", "--no-report")
    assert (done.status, workspace.manifest().rows) == (0, 120)
    assert "10 rows with a value that is not among those kept" in done.err
    assert workspace.run("report", "sales", "-o", workspace.folder / "r.html").status == 0
    again = valuer.train(table, like="sales", models=workspace.models, report=False)
    assert again.evaluate(table).rows == 120


def test_multipliers_in_their_own_column_make_one_scale(workspace):
    done = prepared(IN_LAKHS)
    assert done.data.target == pytest.approx(PLAIN.price * 10)
    assert role(done, "price_unit") == "left out"
    workspace.train(IN_LAKHS[:120], "--method", "linear")
    later = workspace.save(IN_LAKHS[120:], "later.csv")
    assert workspace.load().evaluate(later).scores["median_ape"] < 0.2
    assert workspace.load().revalue(later, previous="price").table.change.abs().max() < 1
    bare = workspace.load().evaluate(PLAIN[120:].assign(price=PLAIN.price * 10))
    assert 'no column "price_unit"' in " ".join(bare.notes)
    assert workspace.run("update", "sales", later, "--refit", "--no-report").status == 0
    assert workspace.manifest().schema_.target.unit_column == "price_unit"


@pytest.mark.parametrize(
    ("name", "units"),
    [
        ("currency", ("USD", "MXN")),
        ("moneda", ("S/", "Dólares")),
        ("price unit", ("total", "per month")),
    ],
)
def test_units_that_cannot_be_converted_are_refused_by_name(name, units):
    table = PLAIN.assign(price=PLAIN.price * cycled(1, 20), **{name: cycled(*units)})
    with pytest.raises(InputError, match=f'"{name}" gives "price" in .* not one scale'):
        prepared(table)
    assert len(prepared(table, keep={name: units[0]}).data) == 80
    near = prepared(table.assign(price=PLAIN.price))
    assert (role(near, name), "nothing is converted" in notes(near)) == ("left out", True)


def test_a_currency_s_code_among_signs_draws_a_note():
    prices = [
        f"{code} {price}" for code, price in zip(cycled("MN", "USD"), PLAIN.price, strict=True)
    ]
    assert '"price" mixes mn, usd' in notes(prepared(PLAIN.assign(price=prices)))


def test_a_blank_may_be_the_code_of_a_valid_sale():
    done = prepared(MIXED.assign(**{"Non Use Code": np.where(IS_CHEAP, "14 - Foreclosure", "")}))
    assert "--keep 'Non Use Code='" in notes(done)


def test_a_price_that_names_its_currency_has_no_other():
    table = PLAIN.rename(columns={"price": "price_usd"}).assign(currency=cycled("USD", "ARS"))
    assert role(prepared(table, target="price_usd"), "currency") == "category"


def test_a_flat_s_unit_is_no_unit_of_the_price():
    assert role(prepared(PLAIN.assign(unit=cycled("B", "K", "L", "M"))), "unit") == "category"


def test_areas_in_two_units_draw_a_note():
    table = PLAIN.assign(area=PLAIN.area * cycled(1, 10.76), measure=cycled("sqm", "Sq. Ft."))
    assert 'By "measure", an area mixes m², sq ft' in notes(prepared(table))


def test_spaces_round_a_sign_make_no_other_level():
    done = prepared(
        PLAIN.assign(wall=cycled("Brick / Frame", "Brick/Frame", "brick /frame", "Log"))
    )
    assert np.bincount(done.data.raw_features[:, -1].astype(int)).tolist() == [120, 40]


def test_posted_sales_are_kept_and_scaled_as_in_training(workspace):
    table = IN_LAKHS.assign(code=np.where(IS_CHEAP, 7, 1))
    workspace.train(table[:120], "--method", "linear", "--keep", "code=1")
    url = f"sqlite:///{workspace.folder}/log.db"
    with serving(workspace.models, log_url=url) as server:
        text, headers = table[120:140].to_csv(index=False), {"content-type": "text/csv"}
        receipts = [
            server.post("/models/sales/sales", content=text, headers=headers).json(),
            server.post("/models/sales/sales", json=records(table[140:150])).json(),
        ]
        values = [sale["value"] for sale in server.get("/models/sales/sales").json()["items"]]
    assert [receipt["accepted"] for receipt in receipts] == [15, 7]
    assert receipts[0]["errors"][0].startswith('line 2: "code" is "7", and sales keeps only')
    assert sorted(values) == pytest.approx(sorted(10 * PLAIN.price[120:150][~IS_CHEAP[120:150]]))
    later = workspace.save(table[150:], "later.csv")
    done = workspace.run("update", "sales", later, "--from-log", "--log-url", url, "--no-report")
    assert (done.status, workspace.manifest().rows) == (0, 120)


def test_a_row_in_another_unit_of_area_is_refused_as_a_tables_is(workspace):
    town = TOWN[["area", "price"]]
    spec = workspace.save('method = "linear"\nfields.area.unit = "m²"', "spec.toml")
    workspace.train(town.assign(area="ca. " + town.area.astype(str) + " m²"), "--spec", spec)
    model = workspace.load()
    assert model.predict({"area": "80 m²"}).prediction == model.predict({"area": 80}).prediction
    with pytest.raises(valuer.InputError, match="nothing is converted"):
        model.predict({"area": "860 sq ft"})
