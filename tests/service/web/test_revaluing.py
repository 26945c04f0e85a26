"""A loan book over HTTP and in the web app; and the printing of the pages that commands write."""

import base64
import io
import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.support.fixtures import ROOT
from tests.support.pages import Printed, assert_accessible, press, words

BOOK = pd.read_csv(ROOT / "docs/book.csv")


@pytest.mark.parametrize("copies", [1, 30])
def test_the_route_gives_the_summary_that_python_does(site, trained_store, copies):
    book, asked = (
        pd.concat([BOOK] * copies),
        {"loan": "balance", "fall": [10, 20], "by": ["branch", "kind"]},
    )
    answer = site.post(
        "/predict/listed/revalue", params=asked, files={"file": book.to_csv(index=False)}
    ).json()
    expected = trained_store.load("listed").revalue(book, **asked).summary
    assert answer["summary"] == expected.model_dump(mode="json")
    table = pd.read_csv(io.BytesIO(base64.b64decode(answer["content"])))
    logged = site.get(f"/valuations/{table.valuation_id[0]}").json()
    assert (logged["reference"], logged["result"]["as_of"]) == ("L-1001", expected.as_of)


@pytest.mark.parametrize(
    "path",
    [
        "listed/revalue?loan=nope",
        "listed/revalue?fall=5",
        "listed/file?loan=balance",
        "kinds/revalue",
    ],
)
def test_a_bad_choice_is_refused(site, path):
    assert (
        site.post(f"/predict/{path}", files={"file": BOOK.to_csv(index=False)}).status_code == 422
    )


def test_the_app_offers_the_columns_and_shows_the_summary(app, tmp_path):
    marked = BOOK.assign(branch="<img src=x onerror=alert(1)>")
    marked.to_excel(file := tmp_path / "book.xlsx", index=False, engine="xlsxwriter")
    with app("models/listed/file") as page:
        page.locator("[type=file]").set_input_files(file)
        press(page, "Value the file")
        expect(page.locator(".status")).to_contain_text("give a valuation date")
        page.get_by_label("Revalue a loan book").check()
        page.get_by_label("Previous value").select_option("last_value")
        page.get_by_label("Loan", exact=True).select_option("balance")
        page.get_by_label("Sum up by").select_option("branch")
        press(page, "Value the file")
        expect(page.locator(".headline")).to_contain_text("Valued 199 of 200 rows at 2023-12-28")
        expect(page.get_by_role("rowheader", name=marked.branch[0])).to_be_visible()
        expect(page.get_by_role("columnheader", name="After a fall of 20%")).to_have_count(2)
        drawn = page.locator(".summary img").evaluate_all("all => all.map(i => i.naturalWidth > 0)")
        assert drawn == [True, True]
        assert_accessible(page)
        with page.expect_download() as download:
            press(page, "Download book-valued.xlsx")
        sheets = pd.read_excel(download.value.path(), None, engine="calamine")
        assert (list(sheets), sheets["predictions"].ltv.count()) == (
            ["predictions", "summary"],
            198,
        )
        with page.expect_download() as download:
            press(page, "Download book-summary.html")
        assert "Rows that need a person" in download.value.path().read_text()
        page.locator("[type=file]").set_input_files(ROOT / "docs/later-sales.csv")
        page.get_by_label("Previous value").select_option("assessed")
        expect(page.get_by_label("Loan", exact=True)).to_have_value("")


@pytest.fixture(scope="module")
def pages(trained_store, tmp_path_factory):
    """A revaluation with a table too wide for paper, a ratio study, and two models' reports."""
    folder, model = tmp_path_factory.mktemp("pages"), trained_store.load("listed")
    asked = {"previous": "last_value", "loan": "balance", "fall": [*range(5, 55, 5)]}
    model.revalue(BOOK, **asked, report=folder / "book.html")
    study = (
        ROOT / "docs/later-sales.csv",
        "--estimates",
        "assessed",
        "--trim",
        "1.5",
        "--as-of",
        "2024-01-01",
    )
    trained_store.run("evaluate", *study, "--model", "listed", "-o", folder / "study.html")
    for name in ("seattle", "class"):
        (folder / f"{name}.html").write_bytes(trained_store.store.report(name))
    return folder


@pytest.mark.parametrize("paper", ["A4", "Letter"])
@pytest.mark.parametrize("name", ["book", "study", "seattle", "class"])
def test_every_word_of_a_page_prints(pages, browse, tmp_path, name, paper):
    file = pages / f"{name}.html"
    with browse(file.as_uri()) as page:
        printed = Printed(page, tmp_path, paper)
    body = re.sub("<nav>.*</nav>", "", file.read_text().split("<body>")[1], flags=re.DOTALL)
    on_paper = "".join(word[0] for sheet in printed.words for word in sheet)
    lacking = {word for word in words(body).split() if word not in on_paper}
    assert not lacking
    assert (
        max(word[3] for sheet in printed.words for word in sheet)
        < {"A4": 596, "Letter": 612}[paper] - 35
    )
