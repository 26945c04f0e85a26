"""Columns and rows as registers and listings publish them. Each model must score its own file."""

import numpy as np
import pandas as pd
import pytest

from tests.support.fixtures import resales, sales, shared
from tests.support.intake import TOWN, cycled
from valuer.batch.scoring import chunk_tasks, read_chunk
from valuer.schemas.options import Options
from valuer.tables.formats.reading import read_table
from valuer.tables.frames import frame_table
from valuer.tables.table import Expected, ReadOptions
from valuer_training.data.spec import Spec
from valuer_training.intake.prepare import prepare

PLAIN, DAYS = TOWN[["area", "price"]], pd.to_datetime(TOWN.sold)
RANDOM = np.random.default_rng(0)
GERMAN = "Januar Februar März April Mai Juni Juli August September Oktober November Dezember"


def trained(workspace, table, *options, target="price"):
    """What training printed, the schema, and the same file scored."""
    done = workspace.train(table, "--method", "linear", *options, target=target)
    scored = workspace.run("predict", workspace.save(table), "--model", "sales").table
    assert set(scored.error) == {""}
    return done.err, workspace.manifest().schema_, scored


def excluded(workspace):
    assert workspace.run("report", "sales", "--excluded", workspace.folder / "x.csv").status == 0
    return pd.read_csv(workspace.folder / "x.csv")


def test_codes_with_a_letter_are_categories(workspace):
    _, schema, _ = trained(workspace, PLAIN.assign(house=cycled("7", "12", "12A", "30", "41C")))
    assert schema.fields[1].levels == ("12", "12A", "30", "41C", "7")


def test_a_range_is_its_midpoint_and_a_word_a_blank(workspace):
    table = PLAIN.assign(floor=cycled("1 - 3", "4 - 6", "7"), fee=cycled(80, 95, 120, "Included"))
    _, schema, _ = trained(workspace, table)
    assert (schema.fields[1].low, schema.fields[1].high, schema.fields[2].optional) == (2, 7, True)


@pytest.mark.parametrize(
    "spelling",
    [
        lambda p: f"Preis {p:,} €".replace(",", " "),
        lambda p: f"${p / 1e3:g}K",
        lambda p: f"₹{p / 1e5:g} Lakh" if p < 4e5 else f"₹{p / 1e7:g} Cr",
        lambda p: f"{p / 1e4:g}万円",
    ],
)
def test_prices_with_words_are_numbers(workspace, spelling):
    rooms = TOWN.rooms.map("{} BHK".format)
    _, schema, _ = trained(workspace, PLAIN.assign(price=TOWN.price.map(spelling), rooms=rooms))
    assert workspace.store.load("sales").artifact.sales.prices == pytest.approx(TOWN.price)
    assert schema.fields[1].kind == "number"


def test_money_that_cannot_be_read_is_quoted(workspace):
    table = PLAIN.assign(price=TOWN.price.map("€{} or 3 x 50".format))
    assert f'"€{TOWN.price[0]} or 3 x 50"' in workspace.train(table, status=1).err


@pytest.mark.parametrize(
    "columns",
    [
        {"when": DAYS.dt.strftime("%Y-%m")},
        {"when": [f"Q{day.quarter} {day.year}" for day in DAYS]},
        {"when": [f"{day.year}年第{day.quarter}四半期" for day in DAYS]},
        {"when": [f"{day.day}. {GERMAN.split()[day.month - 1]} {day.year}" for day in DAYS]},
        {"Date of sale": (DAYS - pd.Timestamp("1899-12-30")).dt.days},
        {"Yr Sold": DAYS.dt.year, "Mo Sold": DAYS.dt.month},
    ],
)
def test_periods_and_parts_are_the_sale_date(workspace, columns):
    _, _, scored = trained(workspace, PLAIN.assign(**columns))
    assert (pd.to_datetime(scored.as_of) - DAYS).abs().max().days < 50


def test_a_year_with_its_sign_is_a_number(workspace):
    _, schema, _ = trained(workspace, PLAIN.assign(built=cycled("1985年", "1990年", "2004年")))
    assert (schema.fields[1].low, schema.date) == (1985, None)


def test_a_viewing_is_not_the_sale_date(workspace):
    table = PLAIN.assign(open_house=TOWN.sold.where(TOWN.index % 4 == 0))
    assert trained(workspace, table)[1].date is None


def test_scoring_counts_the_undated(workspace):
    file = workspace.save(PLAIN.assign(sold=TOWN.sold.where(TOWN.index % 4 > 0)))
    trained(workspace, file)
    assert "40 rows had no date" in workspace.run("predict", file, "--model", "sales").err


@pytest.mark.parametrize("names", [("Latittude", "Longitute"), ("c1", "c2")])
def test_coordinates_by_near_names_or_by_values(workspace, names):
    table = PLAIN.assign(**dict(zip(names, (TOWN.lat, TOWN.lon), strict=True)))
    _, schema, _ = trained(workspace, table)
    assert (schema.latitude, schema.longitude) == names


def test_no_coordinates_draw_a_note_and_a_mistyped_one_is_a_blank(workspace):
    assert "--latitude and --longitude, or --x and --y" in trained(workspace, PLAIN)[0]
    (workspace.models / "sales/active").unlink()
    notes, schema, _ = trained(workspace, TOWN.assign(lat=[5205.1, *TOWN.lat[1:]]))
    assert (schema.latitude, 'line 2, column "lat"' in notes) == ("lat", True)


@pytest.mark.parametrize(
    ("names", "options", "unit"),
    [(("Easting", "Northing"), "", 1), (("a", "b"), "--x a --y b --xy-unit ft", 0.3048)],
)
def test_projected_coordinates(workspace, names, options, unit):
    east, north = (400_000 + RANDOM.integers(9_000, size=len(TOWN)) for _ in range(2))
    table = PLAIN.assign(**dict(zip(names, (east, north), strict=True)))
    trained(workspace, table, *options.split())
    row = {"area": 80, names[0]: 404_000, names[1]: 404_000}
    [sale] = workspace.load().predict(row, comparables=1).comparables
    apart = np.hypot(*(sale.fields[name] - 404_000 for name in names))
    assert sale.distance_km == pytest.approx(apart * unit / 1e3)


@pytest.mark.parametrize(
    ("file", "target", "roles"),
    [
        ("seattle.csv", "sale_price", ("pinx", "sale_date", "latitude")),
        ("milwaukee.csv", "Sale_price", ("Taxkey", "Sale_date", None)),
        ("singapore.csv", "resale_price", (None, "month", "latitude")),
    ],
)
def test_real_registers_get_their_roles_and_every_row_can_be_scored(file, target, roles):
    table, reading = read_table(shared(file), Expected([target]), ReadOptions()), ReadOptions()
    schema = prepare(table, Spec(target=target), reading).data.schema
    assert (schema.id, schema.date, schema.latitude) == roles
    [task] = chunk_tasks(lambda: [table], schema, Options(), reading)
    assert read_chunk(schema, task).errors == {}


def test_the_propertys_identifier_is_told_from_the_sales(workspace):
    table = resales(100).assign(sale_id=[f"S{row}" for row in range(200)])
    assert trained(workspace, table.iloc[:, ::-1])[1].id == "parcel"


def test_contacts_are_left_out_and_what_follows_a_sale_is_optional(workspace):
    table = PLAIN.assign(
        days_on_mls=RANDOM.permutation(len(TOWN)) * 3, agent=cycled("Ada", "Bo", "Cy"),
        contact=cycled("a@x.test", "b@x.test"), link=cycled("https://x.test/1", "https://x.test/2"),
        location=cycled("north", "south", "east", "west", "centre"), lat=TOWN.lat, lon=TOWN.lon,
    )  # fmt: skip
    notes, schema, _ = trained(workspace, table)
    optional = {field.name: field.optional for field in schema.fields[:4]}
    assert optional == {"area": False, "days_on_mls": True, "agent": True, "location": False}
    assert "unknown at valuation" in notes
    explained = workspace.load().predict(schema.example, explain=True).explanation
    assert {"location", "map position"} <= {part.factor for part in explained.contributions}


def test_a_wild_cell_does_not_set_the_accepted_range(workspace):
    notes, _, scored = trained(workspace, PLAIN.assign(rooms=[33, *TOWN.rooms[1:]]))
    assert '"33" is not near the other values' in notes
    assert "out_of_range" in scored.warnings[0]


def test_a_workbooks_percentage_is_not_misread(workspace):
    trained(workspace, PLAIN.assign(tax=cycled("12%", "18%", "20%")))
    PLAIN.assign(tax=0.18).to_excel(book := workspace.folder / "a.xlsx", engine="xlsxwriter")
    assert "percentage" in workspace.run("predict", book, "--model", "sales").table.error[0]


def test_sales_that_are_not_at_market_are_listed_with_their_lines(workspace):
    table = TOWN.assign(price=[0] * 40 + [1, 900_000_000, *TOWN.price[42:]])
    totals = pd.DataFrame([{"id": "Total", "price": table.price.sum()}])
    done = workspace.train(pd.concat([table, table[-1:], totals]), "--method", "linear")
    listed = excluded(workspace)
    assert listed.line.tolist() == [*range(2, 44), 162, 163]
    assert listed.reason[-4:].tolist() == [
        "a nominal price", "a wild price", "a repeat of an earlier row", "a row of totals",
    ]  # fmt: skip
    assert "1. Left out 41 rows with a nominal price" in done.err
    assert "do not cover the 44 rows" in done.out
    workspace.train(table, "--method", "linear", "--keep-all-sales", name="all")
    assert workspace.manifest("all").rows == len(table)


def test_a_mansion_and_a_target_that_is_no_price_are_kept(workspace):
    mansion = PLAIN.assign(area=[1_500, *TOWN.area[1:]], price=[3_500_000, *TOWN.price[1:]])
    claims = PLAIN.assign(claim=TOWN.price.where(TOWN.index % 3 > 0, 0)).drop(columns="price")
    for table, target in ((mansion, "price"), (claims, "claim")):
        workspace.train(table, "--method", "linear", target=target, name=target)
        assert workspace.manifest(target).rows == len(TOWN)


def test_a_test_file_is_scored_whole_as_well(workspace):
    test = workspace.save(sales(60, seed=1).assign(price=lambda t: [1, *t.price[1:]]), "test.csv")
    workspace.train(TOWN, "--method", "linear", "--test", test)
    manifest = workspace.manifest()
    assert (manifest.evaluation.test_rows, manifest.subsets["market sales"]["rows"]) == (60, 59)


def test_one_deeds_parcels_do_not_flatter_the_scores(workspace):
    deed = np.arange(len(TOWN)) // 2
    table = TOWN[["area"]].assign(deed_id=[f"D{n}" for n in deed], price=TOWN.price[deed].values)
    table.insert(0, "parcel_id", TOWN.id)
    assert "one deed's price on several parcels: line 2" in workspace.train(table).err
    assert workspace.manifest().test["r2"] < 0.3


@pytest.mark.parametrize("name", ["id_mutation", "Deed No", "transactionID"])
@pytest.mark.parametrize("spelling", ["2023-{}", "{}/2023", "D{}", "70{}"])
def test_a_few_deeds_of_many_parcels_are_no_dates_or_categories(name, spelling):
    deed = np.arange(len(TOWN)) % 12
    rows = TOWN[["id", "area"]].assign(price=TOWN.price[deed].values)
    rows[name] = [spelling.format(number + 1) for number in deed]
    prepared = prepare(frame_table(rows), Spec(target="price"), ReadOptions())
    assert list(prepared.data.schema.positions) == ["area"]
    assert len(set(prepared.data.groups)) == 12
    assert any("160 rows carry one deed's price" in note.template for note in prepared.notes)


@pytest.mark.parametrize("name", ["REF_DATE", "month_id"])
def test_months_under_a_name_that_also_says_code_are_the_sale_date(name):
    rows = PLAIN.assign(**{name: cycled("2023-01", "2023-02", "2023-03")})
    assert prepare(frame_table(rows), Spec(target="price"), ReadOptions()).data.schema.date == name


def test_leaks_that_hold_in_most_rows_or_by_a_sum(workspace):
    per_area = (TOWN.price / TOWN.area).round(2) * np.where(TOWN.index % 5, 1, 1.3)
    assert list(trained(workspace, PLAIN.assign(per_m2=per_area))[1].positions) == ["area"]
    fees = RANDOM.integers(1_000, 30_000, len(TOWN))
    summed = trained(workspace, PLAIN.assign(fees=fees, total=TOWN.price + fees))[0]
    assert 'Left out "total"' in summed


def test_an_estimate_that_no_price_can_have_and_a_date_before_training(workspace):
    trained(workspace, TOWN[["area", "sold", "price"]])
    result = workspace.load().predict({"area": -200, "sold": "2019-01-01"})
    assert result.prediction < 0
    assert {("implausible", "price"), ("out_of_range", "sold")} <= {
        (warning.code, warning.field) for warning in result.warnings
    }


def test_a_long_row_is_named_and_spares_the_rest(workspace):
    file = workspace.save(PLAIN.to_csv(index=False) + "80,300000,oops\n")
    assert "line 162 has 3 cells" in workspace.train(file, "--method", "linear").err
    errors = workspace.run("predict", file, "--model", "sales").table.error
    assert [row for row, error in enumerate(errors) if error] == [160]


def test_a_file_without_a_header(workspace):
    text = TOWN[["sold", "kind", "area", "price"]].to_csv(index=False, header=False)
    assert "--columns" in workspace.train(text, status=1).err
    assert len(trained(workspace, text, "--columns", "sold,kind,area,price")[2]) == len(TOWN)


def test_an_encoding_is_asked_for_and_then_remembered(workspace):
    korean = PLAIN.set_axis(["면적", "가격"], axis=1).to_csv(index=False).encode("cp949")
    assert "--encoding" in workspace.train(korean, target="가격", status=1).err
    assert trained(workspace, korean, "--encoding", "cp949", target="가격")[1].encoding == "cp949"


def test_several_files_are_one_table(workspace):
    TOWN[:80].to_csv(workspace.folder / "a.csv", index=False, sep=";", decimal=",")
    TOWN[80:].iloc[:, ::-1].to_excel(workspace.folder / "b.xlsx", index=False, engine="xlsxwriter")
    workspace.train(workspace.folder / "a.csv", workspace.folder / "b.xlsx", "--method", "linear")
    workspace.train(TOWN, "--method", "linear", name="whole")
    assert workspace.manifest().data_sha256 == workspace.manifest("whole").data_sha256


def test_like_and_a_spec_file_are_merged_field_by_field(workspace):
    for name, options in (("area", ()), ("rooms", ("--like", "sales"))):
        spec = workspace.save(f'[fields.{name}]\nunit = "of {name}"', "spec.toml")
        workspace.train(
            TOWN[["area", "rooms", "price"]], "--method", "linear", "--spec", spec, *options
        )
    assert [field.unit for field in workspace.manifest().schema_.fields] == ["of area", "of rooms"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--above 300000", "divided at"),
        ("--above 250000 --categorical rooms", '"rooms" is a category'),
        ("--above 250000 --ignore rooms", "lone tensor"),
    ],
)
def test_changes_that_break_callers_are_held_back(workspace, options, cause):
    table = TOWN[["area", "rooms", "price"]]
    workspace.train(table, "--above", 250_000)
    assert cause in workspace.train(table, *options.split()).out
    assert workspace.store.active("sales") == 1


def test_a_thousand_columns_get_their_roles_and_the_leak_among_them_is_found():
    wide = pd.DataFrame(RANDOM.lognormal(size=(60, 1_000))).add_prefix("c")
    table = frame_table(wide.assign(y=wide.c3 * wide.c700))
    schema = prepare(table, Spec(target="y"), ReadOptions()).data.schema
    assert {*wide} - {*schema.positions} in ({"c3"}, {"c700"})


def test_fractions_and_open_ends_are_numbers(workspace):
    _, schema, _ = trained(workspace, PLAIN.assign(baths=cycled("1 1/2", "2", "3", "5+")))
    assert (schema.fields[1].low, schema.fields[1].high, schema.fields[1].blanks) == (1.5, 5, ())


@pytest.mark.parametrize("cells", [("0.5 acres", "9,794 sqft"), ("$67 per year", "$50 per month")])
def test_mixed_units_draw_a_note(workspace, cells):
    table = PLAIN.assign(other=cycled(*cells, *(cell.replace("5", "8") for cell in cells)))
    assert '"other" mixes' in trained(workspace, table)[0]


def test_an_area_in_another_unit_is_not_scored(workspace):
    trained(workspace, PLAIN.assign(area=TOWN.area.map("{} sqm".format)))
    errors = workspace.load().predict(pd.DataFrame({"area": ["90 m2", "90", "900 sq. ft"]})).error
    assert [bool(error) for error in errors] == [False, False, True]


def test_placeholders_for_a_place_and_a_date_are_blanks(workspace):
    table = TOWN.copy()
    table.loc[::5, ["sold", "lat", "lon"]] = "1900-01-01", 0, 0
    _, schema, scored = trained(workspace, table)
    assert (schema.fields[schema.positions["lat"]].low >= 52, scored.as_of[0][:4]) == (True, "2023")
