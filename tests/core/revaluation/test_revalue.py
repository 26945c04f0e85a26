"""`valuer revalue` and `Model.revalue`, on the manual's book."""

import io
import json
import re
from base64 import b64decode
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import valuer
from tests.support.fixtures import ROOT, roll, sales, seattle
from tests.support.pages import words

BOOK = pd.read_csv(ROOT / "docs/book.csv")
COLUMNS = "--previous", "last_value", "--loan", "balance"
ASKED = {"previous": "last_value", "loan": "balance"}


@pytest.fixture
def revalue(trained_store, workspace):
    def run(table, *options, model="listed"):
        file, output = (
            [] if table is None else [workspace.save(table)],
            workspace.folder / "out.csv",
        )
        done = trained_store.run(
            "revalue", *file, "--model", model, "-o", output, "--json", *options
        )
        assert done.status == 0, done.err
        return pd.read_csv(output), json.loads(done.out)

    return run


@pytest.fixture(scope="module")
def model(trained_store):
    return trained_store.load("listed")


def test_every_row_is_valued_at_one_date_and_never_at_its_own(revalue, model):
    junk = BOOK.assign(sold=["01/02/2022", "long ago"] * 100)
    for options, day in (([], "2023-12-28"), (["--as-of", "2023-06-30"], "2023-06-30")):
        table, summary = revalue(junk, *options)
        assert {summary["as_of"]} == set(table.as_of.dropna()) == {day}
        expected = model.predict(BOOK[["id"]], as_of=day).prediction
        assert table.prediction.tolist() == pytest.approx(expected.tolist(), nan_ok=True)


def test_predict_says_when_it_values_at_many_dates(trained_store):
    predict = "predict", ROOT / "docs/book.csv", "--model", "listed"
    assert re.search(r"\d+ different dates.*give --as-of", trained_store.run(*predict).err)
    assert "different dates" not in trained_store.run(*predict, "--as-of", "2023-12-01").err


def test_the_summary_is_what_a_spreadsheet_makes_of_the_table(revalue):
    table, summary = revalue(
        BOOK, *COLUMNS, "--fall", "20, 12.5%", "--by", "branch", "--by", "kind"
    )
    ratios = ["change", "ltv", "ltv_high", "ltv_fall_12.5", "ltv_fall_20"]
    assert list(table)[-7:] == ["matched_by", *ratios, "needs_review"]
    valued = table[table.error.isna()].assign(loan=pd.to_numeric(table.balance, errors="coerce"))
    value, loan = valued.prediction, valued.loan
    expected = [value / valued.last_value - 1, loan / value, loan / valued.low]
    expected += [loan / (0.875 * value), loan / (0.8 * value)]
    np.testing.assert_allclose(valued[ratios].T, expected)
    totals = {
        "rows": 200, "failed": 1, "total_value": value.sum(), "total_loan": loan.sum(),
        "total_previous": valued.last_value.sum(), "median_change": valued.change.median(),
        "ltv": loan.sum() / value[loan > 0].sum(), "failed_loan": float(BOOK.balance[57]),
        "total_change": value[valued.last_value > 0].sum() / valued.last_value.sum() - 1,
        "needs_review": table.needs_review.count(),
    }  # fmt: skip
    assert {key: summary[key] for key in totals} == pytest.approx(totals)
    assert summary["grades"] == {"low": 0} | valued.grade.value_counts().to_dict()
    assert [band["fall"] for band in summary["ltv_bands"]] == [0] * 7 + [12.5] * 7 + [20] * 7
    for band in summary["ltv_bands"]:
        ltv = valued[f"ltv_fall_{band['fall']}" if band["fall"] else "ltv"]
        inside = loan[(ltv > band["above"]) & (ltv <= (band["up_to"] or np.inf))]
        assert (band["rows"], band["loan"]) == (len(inside), pytest.approx(inside.sum()))
    valued["kind"] = valued.id.map(roll().set_index("id").kind)  # The book has no such column.
    assert len(summary["groups"]) == 6
    for group in summary["groups"]:
        its = valued[valued[group["by"]] == group["group"]]
        figures = group["rows"], group["total_value"], group["median_change"]
        assert figures == pytest.approx((len(its), its.prediction.sum(), its.change.median()))


def test_an_unusable_amount_leaves_its_ratios_blank_and_is_counted(revalue):
    odd = ["", "0", "repaid", "-5", "n/a", "1e999", "nan", "1e-320", "(1,000)", "$200,000.00"]
    table, summary = revalue(
        BOOK[:10].assign(balance=odd, last_value=odd[::-1]), *COLUMNS, "--fall", "10"
    )
    assert table.prediction.count() == 10
    assert table[["ltv", "ltv_high", "ltv_fall_10"]].count().tolist() == [1, 1, 1]
    assert (table.change.count(), summary["without_loan"], summary["without_previous"]) == (1, 9, 9)
    assert summary["total_loan"] == summary["total_previous"] == 200_000
    _, nothing = revalue(BOOK[:10].assign(balance="", last_value="new"), *COLUMNS, "--fall", "10")
    assert (nothing["total_loan"], nothing["ltv"], nothing["median_change"]) == (0, None, None)


def test_late_rows_settle_how_early_loans_are_read(revalue):
    book = "id;balance\n" + "P001;120.000\n" * 31_000 + "P002;1.000,50\n" * 32_000
    table, summary = revalue(book, "--loan", "balance")
    assert table.ltv[0] * table.prediction[0] == pytest.approx(120_000)
    assert "named again in 62,998 rows" in " ".join(summary["notes"])


@pytest.mark.parametrize("loan", ["120.000", "120,000"])
def test_a_mark_before_three_digits_groups_thousands(revalue, loan):
    assert revalue(f"id;balance\nP001;{loan}\n", "--loan", "balance")[1]["total_loan"] == 120_000


@pytest.mark.parametrize("options", [[], ["--allow-missing"]])
def test_the_books_own_totals_are_not_counted(revalue, options):
    totals = pd.DataFrame({"reference": ["Subtotal", "TOTAL:"], "balance": [9e6, 4e7]})
    table, summary = revalue(
        pd.concat([BOOK[:90], totals[:1], BOOK[90:], totals[1:]]), *COLUMNS, *options
    )
    _, clean = revalue(BOOK, *COLUMNS, *options)
    assert summary | {"notes": None} == clean | {"notes": None}
    assert (len(table), table.error[201]) == (
        202,
        "line 203: a row of totals, which is not counted",
    )


def test_a_borrower_called_total_is_no_row_of_totals(model):
    book = BOOK[:2].assign(reference=["Smith", "Total Homes Ltd"])
    assert model.revalue(book).table.prediction.count() == 2


@pytest.mark.parametrize("spelling", ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y"])
def test_dates_give_years_however_they_are_spelt(model, spelling):
    book = BOOK.assign(bought=pd.to_datetime(BOOK.sold).dt.strftime(spelling))
    assert [group.group for group in model.revalue(book, by="bought").summary.groups] == [
        "2022",
        "2023",
    ]


def test_a_column_of_multipliers_is_read_but_a_stray_one_is_worded(model):
    for loans, total in (
        (["$170K", "1.2 million", "5000"] * 2 + ["2k"], 2_752_000),
        (["170k", "1", "2"], 3),
    ):
        book = BOOK[: len(loans)].assign(balance=loans)
        assert model.revalue(book, loan="balance").summary.total_loan == total


def test_loans_on_one_property_are_also_taken_together(model):
    value, other = model.predict(roll()[:2]).prediction
    book = pd.DataFrame(
        {"id": ["P001", "P002", "p001"], "balance": [0.7 * value, 0.5 * other, 0.4 * value]}
    )
    [note] = model.revalue(book, loan="balance").summary.notes
    assert f"the loans are {book.balance.sum() / (value + other):.1%} of the value" in note
    assert "1 of the 1 properties with several loans owe more" in note


def test_a_column_that_only_shares_a_fields_name_is_named(model):
    notes = model.revalue(BOOK.assign(area=[1, 2, 3, 4] * 50)).summary.notes
    assert [note for note in notes if "rename" in note] == [notes[-1]]
    assert 'rows, "area" is unlike' in notes[-1]


def test_an_age_beside_a_purchase_date_draws_a_note(trained_store):
    notes = trained_store.load("seattle").revalue(seattle()[:3]).summary.notes
    assert any(note.startswith('"age" counts years') for note in notes)


def test_a_book_whose_identifiers_have_another_name_is_told_which(model):
    with pytest.raises(valuer.InputError, match='needs only a column named "id"'):
        model.revalue(BOOK.rename(columns={"id": "Parcel"}))


def test_a_column_in_thousands_draws_a_note(revalue):
    _, summary = revalue(BOOK.assign(last_value=BOOK.last_value / 1_000), *COLUMNS)
    assert [note.split()[0] for note in summary["notes"] if "thousands" in note] == ['"last_value"']


def test_each_row_that_needs_a_person_says_why(model):
    book = roll()[:6].assign(last_value=np.nan, balance=1_000.0)
    book["last_value"] = model.predict(book).prediction * [1, 0.6, 1.6, 1, 1, 1]
    book.loc[3, "balance"], book.loc[4, "area"], book.loc[5, "lat"] = 9e6, 9_000, 500
    table, summary = model.revalue(book, **ASKED)
    moved = "rose by over a half or fell by over a third"
    assert table.needs_review.tolist()[:4] == ["", moved, moved, "loan above the estimate"]
    assert table.needs_review[4].endswith("low confidence; drew a warning")
    assert (table.needs_review[5], summary.needs_review) == ("could not be valued", 5)


def test_a_books_own_ltv_gives_way(model):
    table, _ = model.revalue(BOOK.assign(LTV="old"), **ASKED)
    assert (table.LTV_input[0], table.ltv.dtype) == ("old", float)


def test_groups_are_codes_ranges_or_years(model):
    book = BOOK.assign(office=["north ", "NORTH", "", "7"] * 50)
    groups = model.revalue(
        book, **ASKED, by=["office", "sold", "area", "balance", "grade"]
    ).summary.groups
    names = pd.DataFrame(map(dict, groups)).groupby("by").group.agg(list)
    assert (names["office"], names["sold"]) == (["7", "north", "(blank)"], ["2022", "2023"])
    assert (len(names["area"]), names["balance"][-1], names["grade"][0]) == (5, "(blank)", "high")
    assert names["area"][0].startswith("under ")


def test_without_a_file_the_register_is_valued(revalue, model):
    table, summary = revalue(None, "--by", "kind")
    assert table.id.tolist() == roll().id.tolist()
    assert table.prediction.tolist() == pytest.approx(
        model.predict(table[["id"]]).prediction.tolist()
    )
    assert (summary["rows"], summary["failed"], summary["total_loan"]) == (900, 0, None)
    assert model.revalue(by="kind").summary.model_dump(mode="json")["groups"] == summary["groups"]


def test_python_and_a_folder_of_parts_give_what_the_file_does(
    revalue, model, trained_store, tmp_path
):
    table, whole = revalue(BOOK, *COLUMNS, "--by", "branch")
    for rows in (BOOK, ROOT / "docs/book.csv"):
        theirs, summary = model.revalue(rows, **ASKED, by="branch")
        assert summary.model_dump(mode="json") == whole
        np.testing.assert_allclose(theirs.ltv, table.ltv)
    (tmp_path / "parts").mkdir()
    for part in range(3):
        BOOK[70 * part : 70 * part + 70].to_csv(tmp_path / f"parts/{part}.csv", index=False)
    options = "--model", "listed", "--by", "branch", "--json", "--report", tmp_path / "s.html"
    done = trained_store.run(
        "revalue", tmp_path / "parts", *COLUMNS, *options, "-o", f"{tmp_path}/out/"
    )

    def rounded(text):
        return json.loads(text, parse_float=lambda number: float(f"{float(number):.9g}"))

    assert rounded(done.out) == rounded(json.dumps(whole))
    assert "(0.csv, line 59)" in (tmp_path / "s.html").read_text()


def test_the_page_and_the_second_sheet_have_the_same_tables(trained_store, workspace):
    marked = BOOK.assign(
        branch=np.where(BOOK.id.map(roll().set_index("id").lat) > 52.05, "=SUM(A:A)", "<b>bold")
    )
    page, output = workspace.folder / "s.html", workspace.folder / "v.xlsx"
    options = *COLUMNS, "--fall", "10", "--by", "branch", "--report", page, "-o", output
    assert (
        trained_store.run("revalue", workspace.save(marked), "--model", "listed", *options).status
        == 0
    )
    rows, sheet = pd.read_excel(output, None, engine="calamine", header=None).values()
    tables = re.findall(r'class="wide table[^>]*>\s*<h3>(.*?)</h3>', html := page.read_text())
    assert (
        {"Loans in each band", "The largest rises", "Totals by branch", "Which"}
        <= {*tables}
        <= {*sheet[0]}
    )
    figures = sheet.drop_duplicates(0).set_index(0)[1]
    total = rows[list(rows.loc[0]).index("prediction")][1:].sum()
    assert figures["Total value"] == pytest.approx(total)
    assert figures["=SUM(A:A)"] + figures["<b>bold"] == 199
    assert "<b>" not in html
    assert f"Total value {total:,.0f}" in words(html)
    assert re.search(
        r"L-1058, P999 \(line 59\).{,60} Could not be valued. No property has", words(html)
    )
    _, on_map = (
        ElementTree.fromstring(b64decode(svg)) for svg in re.findall('base64,([^"]+)', html)
    )
    north, south = (next(t for t in on_map if t.text == name) for name in ("=SUM(A:A)", "<b>bold"))
    assert float(north.get("y")) < float(south.get("y"))


@pytest.mark.parametrize("name", ["placeless", "private", "curved"])
def test_any_regression_gets_a_page(trained_store, tmp_path, name):
    book = sales(30, seed=3).assign(balance=100_000)
    for rows in (book, book[:1], book.assign(area="x")):
        trained_store.load(name).revalue(
            rows, previous="price", loan="balance", by="area", report=tmp_path / "s.html"
        )
        assert not re.search(r"\b(nan|inf|None)\b", words((tmp_path / "s.html").read_text()))


def test_with_no_output_the_rows_are_printed(trained_store):
    done = trained_store.run("revalue", ROOT / "docs/book.csv", "--model", "listed", *COLUMNS)
    assert pd.read_csv(io.StringIO(done.out)).ltv.count() == 198
    assert "Valued 199 of 200 rows at 2023-12-28" in done.err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("BOOK --model listed --loan balanse", 'The nearest are "balance"'),
        ("BOOK --model listed --by brunch", "is no column, nor a field"),
        ("BOOK --model listed --fall 10", "name their column with --loan"),
        ("BOOK --model listed --loan balance --fall 0.1", "from 1 to 99"),
        ("BOOK --model listed --loan balance --fall 100", "from 1 to 99"),
        ("BOOK --model listed --loan balance --fall ten", "fall"),
        ("BOOK --model listed --report s.pdf", "is HTML"),
        ("BOOK --model listed --report s.html -o s.html", "would replace"),
        ("BOOK --model listed --report /no/folder/s.html", "No such folder"),
        ("BOOK --model kinds", "picks a class"),
        ("--model listed --previous assessed", "give your own file"),
        ("--model private", "is private"),
    ],
)
def test_a_revaluation_that_cannot_be_made_says_why(trained_store, workspace, options, message):
    done = trained_store.run("revalue", *options.replace("BOOK", str(workspace.save(BOOK))).split())
    assert (done.status > 0, done.out) == (True, "")
    assert message in done.err


def test_a_list_of_rows_is_refused(model):
    with pytest.raises(valuer.InputError, match="DataFrame or a file"):
        model.revalue([{"id": "P001"}])


def test_a_borrower_called_total_is_valued_at_the_end_of_a_chunk(revalue, monkeypatch):
    book = sales(12).drop(columns=["id", "price"])
    book.insert(0, "borrower", [f"Total Homes {n}" if n == 5 else "Ann" for n in range(12)])
    monkeypatch.setattr("valuer.tables.layout.CHUNK_CELLS", 6 * len(book.columns))
    assert revalue(book, model="sales")[1]["failed"] == 0
