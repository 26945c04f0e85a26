"""A roll is joined to the sales rightly, or refused with the cause."""

import json

import numpy as np
import pandas as pd
import pytest

import valuer
from tests.support.fixtures import deeds, records, roll

ROLL, SALES = roll().iloc[[*range(80), *range(600, 620)]].reset_index(drop=True), deeds()[:80]
OWNERS = [f"Quux{chr(97 + n % 26)} Holdings" for n in range(100)]


def train(workspace, sales=SALES, listed=ROLL, *options, **settings):
    file = workspace.save(listed, "roll.csv")
    return workspace.train(sales, "--properties", file, "--method", "linear", *options, **settings)


def values(model, key="id", names=ROLL.id):
    return [round(result.prediction) for result in model.predict([{key: name} for name in names])]


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    """The values by a model that was given the joined table, and each property's fields."""
    model = valuer.train(
        SALES.merge(ROLL),
        target="price",
        method="linear",
        report=False,
        models=tmp_path_factory.mktemp("joined"),
    )
    return [round(result.prediction) for result in model.predict(records(ROLL))]


def test_the_sales_take_the_rolls_columns_and_unsold_properties_are_known(workspace, expected):
    train(workspace, SALES, ROLL[::-1])
    assert (
        "100 properties, by the columns id, address" in workspace.run("models", "show", "sales").out
    )
    assert values(workspace.load()) == values(workspace.load(), "address", ROLL.address) == expected


def test_python_and_a_spec_take_a_roll_and_a_retraining_keeps_it(workspace, expected):
    model = valuer.train(
        SALES,
        properties=ROLL,
        target="price",
        method="linear",
        report=False,
        models=workspace.models,
        name="frame",
    )
    assert values(model) == expected
    workspace.save(ROLL, "roll.csv")
    spec = workspace.save(
        'properties = "roll.csv"\naddress = "address"\nmethod = "linear"', "spec.toml"
    )
    workspace.train(SALES, "--spec", spec)
    workspace.train(SALES, "--like", "sales", target=None)
    assert (workspace.store.active("sales"), values(workspace.load())) == (2, expected)
    assert "roll.csv" not in json.dumps(workspace.manifest().spec)


def test_identifiers_without_their_zeros_under_another_name_in_another_format(workspace, expected):
    listed = ROLL.assign(id=[f"{7 * n + 1000:08}" for n in range(100)]).rename(
        columns={"id": "PIN"}
    )
    sales = SALES.assign(id=listed.PIN[:80].astype(int)).rename(columns={"id": "parcel"})
    train(
        workspace,
        sales,
        listed.assign(OBJECTID=range(1, 101)).to_csv(index=False, sep=";", decimal=","),
    )
    assert values(workspace.load(), "parcel", listed.PIN) == expected
    assert workspace.load().predict({"parcel": 1000}).subject.id == "00001000"


def test_one_files_decimal_mark_is_not_taken_for_the_others(workspace, expected):
    sales = SALES.assign(price=SALES.price.map("{:,}".format).str.replace(",", ".")).to_csv(
        index=False, sep=";"
    )
    assert "can be read in two ways" in train(workspace, sales, status=1).err
    train(workspace, sales.replace("00\n", "00,00\n", 1))
    assert values(workspace.load()) == expected


def test_sales_with_only_addresses_join_a_roll_that_has_them_in_parts(workspace):
    parts = ROLL.address.str.extract(r"(?P<house_no>\d+) (?P<street>[^,]+)(?:, Apt (?P<unit>\d))?")
    listed = pd.concat(
        [parts[["street", "house_no", "unit"]], ROLL.drop(columns="address")], axis=1
    )
    sales = SALES.drop(columns="id").assign(address=ROLL.address.str.replace(" Rd", " Road"))
    assert "no property in the roll" not in train(workspace, sales, listed).err
    results = workspace.load().predict([{"address": address} for address in ROLL.address])
    assert [result.subject.id for result in results] == list(ROLL.id)


def test_blank_and_repeated_rows_and_unmatched_sales_are_counted_and_listed(workspace):
    listed = pd.concat([ROLL, ROLL[:2]], ignore_index=True).assign(row=range(1, 103))
    listed.loc[[5, 6, 90], "id"], listed.loc[6, "address"] = None, None
    done = train(workspace, SALES, listed)
    assert "2 rows of the roll with a repeat of an earlier row: line 102; line 103" in done.err
    assert "1 row of the roll with neither an identifier nor an address: line 8" in done.err
    assert 'with no property in the roll: line 7 ("P006"); line 8 ("P007")' in done.err
    assert workspace.store.excluded("sales").count(b"no property in the roll") == 2
    assert workspace.load().predict({"address": ROLL.address[90]}).subject.id is None


def test_an_unmatched_sale_with_its_own_fields_is_kept(workspace):
    done = train(workspace, SALES.merge(ROLL), ROLL[1:])
    assert 'Kept 1 row with no property in the roll: line 2 ("P001")' in done.err
    assert workspace.load().predict({"id": "P001"}).subject.record_date == SALES.sold[0]


@pytest.mark.parametrize(
    ("sales", "listed", "cause"),
    [
        (
            SALES,
            pd.concat([ROLL, ROLL[:1].assign(rooms=9)]),
            '"P001", on line 2 and line 102, which differ in "rooms"',
        ),
        (SALES, ROLL.assign(id=[*ROLL.id[:98], "007", "7"]), '"007" or "7"'),
        (
            SALES,
            ROLL.assign(id=["1.71062E+09", *ROLL.id[1:]]),
            'line 2, column "id": "1.71062E+09" has lost its last digits',
        ),
        (
            SALES.assign(id=SALES.id.str.replace("P", "P-")),
            ROLL,
            'sales have "P-001", and the roll has "P001"',
        ),
        (SALES.assign(id=range(1, 81)), ROLL.assign(id=range(1, 101)), "share no identifier"),
        (SALES, "id,area\n", "In the roll: The table has a header but no rows"),
    ],
)
def test_a_roll_that_cannot_be_joined_is_refused(workspace, sales, listed, cause):
    assert cause in train(workspace, sales, listed, status=1).err


def test_no_name_of_a_person_and_no_price_of_the_roll_is_stored(workspace):
    mail = [f"{n} Quux Mailing Rd" for n in range(100)]
    of_people = dict.fromkeys(["OWNER_NAME_1", "Name", "OWNNAME", "Liable Party"], OWNERS)
    of_people |= dict.fromkeys(["owner_address", "MAIL_ADDR1", "Correspondence Address"], mail)
    of_people |= {"Mail City": ["Quuxton", "Quuxham"] * 50, "Mail Zip": [60601, 10001] * 50}
    of_people |= {"Agent": ["Quux", "Quuxley"] * 50}
    others = {"last_sale_price": np.r_[SALES.price, [0] * 20], "owner_occupied": ["Y", "N"] * 50}
    others |= {"PaperlessBilling": ["Y", "N", "N", "Y"] * 25, "Mail State": ["IL", "NY"] * 50}
    listed = pd.concat([pd.DataFrame(of_people | others), ROLL], axis=1)
    sales = SALES.assign(buyer=OWNERS[:80], notary=OWNERS[:80], price=[1, *SALES.price[1:]])
    train(workspace, sales, listed, "--ignore", "Agent,notary", report=True)
    assert not any(
        b"uux" in file.read_bytes() for file in workspace.store.folder("sales").iterdir()
    )
    assert workspace.store.excluded("sales").split()[0] == b"line,reason,id,sold,price"
    schema = workspace.manifest().schema_
    assert schema.address == ("address",)
    assert {*schema.positions} - {*ROLL, "sold"} == {"owner_occupied", "PaperlessBilling"}


@pytest.mark.parametrize(("of_roll", "of_sales"), [("-", ""), ("", "-"), (".", ".")])
def test_long_identifiers_with_their_marks_or_without(workspace, expected, of_roll, of_sales):
    def spelled(mark):
        return [f"{379_350 + n // 9}{mark}{n % 9 + 1:04}" for n in range(100)]

    totals = pd.DataFrame({"id": ["Total"], "area": [ROLL.area.sum()]})
    train(
        workspace,
        SALES.assign(id=spelled(of_sales)[:80]),
        pd.concat([ROLL.assign(id=spelled(of_roll)), totals]),
    )
    assert (
        values(workspace.load(), "id", spelled(""))
        == values(workspace.load(), "id", spelled(" "))
        == expected
    )
    assert workspace.manifest().properties == 100


def test_a_test_file_and_a_backtest_need_only_identifiers_too(workspace):
    later = workspace.save(SALES[60:], "later.csv")
    assert (
        "The roll has 100 properties, of which 60 have a sale."
        in train(workspace, SALES[:60], ROLL, "--test", later).err
    )
    assert (workspace.manifest().evaluation.test_rows, workspace.manifest().properties) == (20, 100)
    assert workspace.manifest().test["r2"] > 0.5
    tested = valuer.backtest(
        SALES, properties=ROLL, target="price", method="linear", origins=1, months=6
    )
    assert tested.overall["r2"] > 0.5


def test_training_again_without_the_roll_draws_a_warning(workspace):
    train(workspace)
    assert (
        "It knows 80 properties, and the version before 100"
        in workspace.train(SALES.merge(ROLL), "--method", "linear").err
    )
    lost = workspace.train(SALES.merge(ROLL).drop(columns="address"), "--method", "linear")
    assert 'no longer knows a property by "address"' in lost.err


def test_a_roll_without_identifiers_is_joined_and_updated_by_address(workspace, expected):
    sales = SALES.drop(columns="id").assign(Address=ROLL.address.str.upper())
    train(workspace, sales, ROLL.drop(columns="id"))
    assert values(workspace.load(), "address", ROLL.address) == expected
    later = workspace.save(
        f"Address,sold,price\n55 alder avenue,2024-01-05,{expected[80]}\n", "later.csv"
    )
    assert "Added 1 row" in workspace.run("update", "sales", later, "--no-report").out
    assert workspace.load().properties("55 Alder Av")[0].last_sale.value == expected[80]
    assert workspace.manifest().properties == 100


def test_the_rolls_ages_are_moved_back_to_each_sale(workspace):
    train(workspace, SALES, ROLL.assign(age=np.arange(100) % 40 + 10))
    result = workspace.load().predict({"id": "P001"}, comparables=20, as_of="2026-01-01")
    assert result.subject.fields["age"] == 13
    for sale in result.comparables:
        assert sale.fields["age"] == (int(sale.id[1:]) - 1) % 40 + 10 - (2023 - int(sale.date[:4]))


def test_an_update_needs_only_identifiers_and_keeps_the_roll(workspace):
    listed = ROLL.assign(kind=[*ROLL.kind[:98], "barn", "mill"])
    listed.loc[97, "area"] = None
    train(workspace, SALES, listed)
    model = workspace.load()
    assert [w.code for w in model.predict({"id": "P620"}).warnings] == ["unknown_category"]
    with pytest.raises(valuer.InputError, match='"area" is required'):
        model.predict({"id": "P618"})
    later = pd.DataFrame({"address": ROLL.address[[80, 98]].str.lower(), "sold": "2024-01-05"})
    file = workspace.save(
        later.assign(price=model.predict(later).prediction.round(-2)), "later.csv"
    )
    assert (
        json.loads(workspace.run("evaluate", file, "--model", "sales", "--json").out)["median_ape"]
        < 0.01
    )
    assert "Added 2 rows" in workspace.run("update", "sales", file, "--no-report").out
    assert "no new sale" in workspace.run("update", "sales", file, "--no-report").out
    barn, mill = workspace.load().predict([{"id": "P619"}, {"id": "P620"}], comparables=1)
    assert ([sale.date for sale in barn.history], mill.subject.fields["kind"]) == (
        ["2024-01-05"],
        "mill",
    )
    assert (
        "barn"
        in workspace.manifest()
        .schema_.fields[workspace.manifest().schema_.positions["kind"]]
        .levels
    )


@pytest.mark.parametrize(
    ("columns", "options", "address"),
    [
        ({"where": "{n} Oak St"}, (), ("where",)),
        ({"Site Address": "{n} Oak", "Unit": "{u}"}, (), ("Site Address", "Unit")),
        ({"street_name": "{s} St", "street_no": "{n}"}, (), ("street_name", "street_no")),
        (
            {"ADRNO": "{n}", "ADRDIR": "{d}", "ADRSTR": "{s}", "ADRSUF": "{k}"},
            (),
            ("ADRNO", "ADRDIR", "ADRSTR", "ADRSUF"),
        ),
        (
            {
                "StreetNumber": "{n}",
                "DirectionPrefix": "{d}",
                "StreetName": "{s}",
                "Street Type": "{k}",
            },
            (),
            ("StreetNumber", "DirectionPrefix", "StreetName", "Street Type"),
        ),
        (
            {"Notice Address": "{n} Far Rd", "PAON": "{n}", "Street": "{s} St"},
            (),
            ("PAON", "Street"),
        ),
        ({"a": "{s} St", "b": "{n}"}, ("--address", "b,a"), ("b", "a")),
        (
            {"street": "{s} St", "mail_address": "{n} Oak St", "email_address": "a{n}@b.test"},
            (),
            (),
        ),
        ({"address": "{n} Oak St"}, ("--ignore", "address"), ()),
    ],
)
def test_the_address_is_found_by_name_and_content(workspace, columns, options, address):
    rows = [{"n": n + 100, "s": ["Oak", "Elm", "Ash"][n % 3], "u": n % 4 or ""} for n in range(80)]
    rows = [
        row | {"d": ["NE", "S"][n % 2], "k": ["AVE", "ST"][n % 2]} for n, row in enumerate(rows)
    ]
    cells = {name: [text.format(**row) for row in rows] for name, text in columns.items()}
    workspace.train(
        SALES.merge(ROLL).drop(columns="address").assign(**cells), "--method", "linear", *options
    )
    assert workspace.manifest().schema_.address == address
    required = {field.name for field in workspace.manifest().schema_.fields if not field.optional}
    assert len(required & {*address}) <= 1  # At most the street.
