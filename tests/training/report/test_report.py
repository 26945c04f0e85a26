import re
from base64 import b64decode
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from tests.support.fixtures import sales, shared
from tests.support.pages import words


def page(workspace, name="sales"):
    return workspace.store.report(name).decode()


def picture_texts(page):
    pictures = [
        ElementTree.fromstring(b64decode(svg)) for svg in re.findall('base64,([^"]+)', page)
    ]
    return {text.strip() for picture in pictures for text in picture.itertext()}


def test_least_squares_on_california_gives_the_reference_values(trained_store):
    report = page(trained_store, "price-linear")
    references = [
        "4,824,523,174", "4,867,205,487", "-3,620,600.9", "40,507.068", "LM = 681.18", "15,559.39",
        "households 37.14", "total_bedrooms 36.97", "median_income 1.74", "207,300.91", "180,400",
        "115,983.76", "rooms per year of house age", "Independent errors fails",
        "Constant variance fails", "Normal errors fails", "No multicollinearity fails",
    ]  # fmt: skip
    assert [text for text in references if text not in words(report)] == []
    assert {"0–10", "200,928", "11–20", "191,312", "over 50", "276,408"} <= picture_texts(report)
    assert re.search(r">median_house_value by (\w+)", report)[1] == "median_income"


def test_cars(trained_store):
    text = words(page(trained_store, "cars"))
    assert "1,000 lb more of wt divides the odds of economical by 9.1." in text
    assert "the boundary is exact" in text


def test_standard_errors_match_published_ones(workspace):
    workspace.train(shared("longley.csv"), "--method", "linear", target="y", report=True)
    assert "x1 15.061872 84.9149" in words(page(workspace))
    assert "x6 1,829.1515 455.478" in words(page(workspace))
    workspace.train(
        shared("admissions.csv"),
        "--penalty",
        "none",
        "--categorical",
        "rank",
        target="admit",
        name="admit",
        report=True,
    )
    assert re.search(r"gpa 0\.8040\d+ 0\.3318", words(page(workspace, "admit")))


def test_markup_stays_text(trained_store):
    report = page(trained_store, "marked")
    assert "<script" not in report
    assert "<img src=//" not in report
    assert {"<img src=//x.test/a> $a_$", "_部屋", "<script>$x^$</script>"} <= picture_texts(report)
    assert "Stochastic gradient descent" in report


def test_a_private_report_shows_no_single_price(trained_store):
    dearest = f"{sales().price.max():,}"
    assert dearest in words(page(trained_store))
    assert dearest not in words(page(trained_store, "private"))


def test_three_classes(trained_store):
    assert "With more than two classes" in page(trained_store, "kinds")


WIDE = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 80))).add_prefix("x")
ODD_TABLES = {
    "four rows": ("x,y\n1,2\n2,3\n3,5\n4,4\n", ["--method", "linear"], "cannot be checked"),
    "four rows, private": ("x,y\n1,a\n2,b\n3,a\n5,b\n", ["--private"], "too few rows"),
    "exact": (WIDE[["x0"]].assign(y=2 * WIDE.x0), ["--method", "linear"], "The fit is exact"),
    "80 columns": (WIDE.assign(y=WIDE.x0 + WIDE.x1**2), [], "needs positive prices"),
    "only categories": (
        sales(60)[["kind", "zip"]].assign(y=sales(60).price),
        [],
        "no number field",
    ),
    "noise": (WIDE[["x0", "x1"]].assign(y=np.exp(WIDE.x2)), [], "Do not rely"),
    "a lone class": (WIDE[["x0", "x1"]].assign(y=["a", "b"] * 99 + ["a", "c"]), [], "truly c"),
}


@pytest.mark.parametrize("case", ODD_TABLES)
def test_odd_tables_get_a_page_that_says_what_does_not_apply(workspace, case):
    table, options, remark = ODD_TABLES[case]
    workspace.train(table, *options, target="y", report=True)
    assert remark in words(page(workspace))
    assert not re.search(r"\b(nan|inf)\b", words(page(workspace)))
    assert len(page(workspace)) <= 3e6


@pytest.mark.parametrize("name", ["price", "class", "marked", "seattle"])
def test_in_a_browser(server, browse, name):
    assert len(server.get(f"/models/{name}/report").content) <= 3e6
    phone = {"width": 375, "height": 800}
    with browse(f"{server.url}/models/{name}/report", viewport=phone) as opened:
        assert "%" in opened.inner_text(".headline")
        drawn = opened.evaluate("[...document.images].map(image => image.naturalWidth > 0)")
        assert len(drawn) > 10
        assert all(drawn)
        assert opened.locator("figure").count() == opened.locator("figcaption").count()
        assert opened.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_units_and_a_verdict_about_this_model(trained_store):
    report = page(trained_store, "seattle")
    assert {"Sale price (dollars)", "Living area (square feet)"} <= picture_texts(report)
    assert "fails" not in words(report.split("<details")[0].split("<body>")[1])
    undated = words(page(trained_store, "price")).lower()
    assert "it knows no dates, so it cannot follow the market" in undated
    assert undated.replace("at market", "").count("market") == 1


def test_a_report_that_fails_leaves_the_model(workspace, monkeypatch):
    monkeypatch.setattr("valuer_training.report.page.render", lambda *_: 1 / 0)
    done = workspace.train(sales(40), "--method", "linear", report=True)
    assert ("valuer report sales" in done.err, workspace.store.active("sales")) == (True, 1)


def opening(store, name):
    return words(page(store, name).split("<details")[0].split("<nav>")[0].split("<body>")[1])


def test_a_weakness_is_named_only_where_it_is_one(trained_store, workspace):
    assert "weak" not in opening(trained_store, "sales") + opening(trained_store, "class")
    town = sales(450)
    noise = np.random.default_rng(1).lognormal(0, 0.3, len(town))
    town["price"] = town.price.where(town.zip != "02139", town.price * noise).round(-2)
    workspace.train(town, report=True)
    assert re.findall(r"In ([^,]*), it is weak", opening(workspace, "sales")) == ['zip "02139"']
    rare = WIDE[["x0"]].assign(y=np.where(WIDE.x0 + WIDE.x1 > 1.5, "rare", "usual"))
    workspace.train(rare, target="y", name="rare", report=True)
    assert "It is weak on rare" in opening(workspace, "rare")


def test_scores_by_district_and_kind_come_unasked(trained_store):
    shown = words(page(trained_store, "seattle"))
    assert all(
        text in shown
        for text in ("by assessment area", "Assessment area 6 ", "by kind of property")
    )


def test_a_classifier_gives_reasons_in_the_users_fields_and_advice(trained_store):
    report = page(trained_store, "class")
    reasons = words(report.split("<h2>What moves the answer</h2>")[1].split("</section>")[0])
    assert re.search(
        r"median_income of [\d.]+, rather than [\d.]+, raises the probability", reasons
    )
    assert not re.search("hedonic|krig", reasons)
    assert "Have a person decide the rest" in opening(trained_store, "class")
