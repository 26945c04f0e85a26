"""The web app in Chromium, against a real server with the log on."""

import os
import re
import shutil
import time

import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.support.fixtures import records, sales, seattle
from tests.support.pages import assert_accessible, enter_key, find, press, upload
from tests.support.running import serving


def test_the_first_page_lists_the_models(app, trained_store):
    with app() as page:
        assert sorted(page.locator(".card h2").all_inner_texts()) == trained_store.store.names()
        assert_accessible(page)
        page.locator(".card", has_text="Seattle").get_by_role("link", name="Report").click()
        page.get_by_role("link", name="Value a property").click()
        expect(page.get_by_role("button", name="Use an example")).to_be_visible()


@pytest.mark.parametrize(
    ("name", "shown", "settings"),
    [
        ("seattle", "Value over time", {"viewport": {"width": 375, "height": 800}}),
        ("price", "Adjusted value", {"color_scheme": "dark"}),
        ("cars", "the threshold", {}),
        ("placeless", "Adjusted value", {}),
        ("marked", "<img src=//x.test/a>", {}),
    ],
)
def test_an_example_is_answered(app, name, shown, settings):
    with app(f"models/{name}", **settings) as page:
        press(page, "Use an example")
        expect(page.locator(".beside-form")).to_contain_text(shown)
        expect(page.locator(".chart canvas[width]").first).to_be_visible()
        assert_accessible(page)


def test_a_known_property_is_found_changed_printed_and_opened_again(app, trained_store):
    home = records(seattle()[:1])[0]
    with app("models/seattle") as page:
        page.get_by_label("Identifier").fill(home["pinx"])
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading", name="Its own sales")).to_be_visible()
        expect(page.locator(".beside-form .pin")).to_have_count(6)
        page.get_by_label("Living area").fill("3,200")
        page.keyboard.press("Tab")
        expect(page.locator(".notice.info")).to_contain_text("to 3,200 is worth +$")
        value = page.inner_text(".value")
        assert len(re.findall(rb"/Type\s*/Page\b", page.pdf())) <= 2
        page.locator("a[href^='#/valuations/']").click()
        expect(page.locator("main")).to_contain_text("as it was answered")
        assert page.inner_text(".value") == value
        page.get_by_role("link", name="Earlier valuations").click()
        page.get_by_label("Identifier").fill(home["pinx"])
        press(page, "Search")
        expect(page.locator("tbody tr")).to_have_count(2)
        assert_accessible(page)


def test_the_first_page_finds_an_address_and_marks_what_is_changed(app):
    with app() as page:
        expect(page.get_by_role("combobox")).to_be_focused()
        page.keyboard.type("289 orchard st")
        page.keyboard.press("Enter")
        expect(page.get_by_role("option").first).to_contain_text("289 Orchard Pl")
        assert_accessible(page)
        page.keyboard.press("ArrowDown")
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading", name="289 Orchard Pl")).to_be_visible()
        expect(page.get_by_label("Area")).to_have_value("85.1")
        expect(page.get_by_role("row", name=re.compile("^Address"))).to_contain_text(
            re.compile(r"Pl\d+ \w+")
        )
        expect(page.get_by_role("group", name="Its own sales")).to_contain_text("289 Orchard Pl")
        recorded = page.inner_text(".value")
        page.get_by_label("Area").fill("170")
        page.keyboard.press("Tab")
        expect(page.locator(".changed + p")).to_have_text("Changed. On record: 85.1")
        expect(page.locator(".figures").first).to_contain_text(f"Value as recorded{recorded}")
        expect(page.locator(".notice.warning")).to_contain_text("The record differs in Area")
        assert_accessible(page)
        page.reload()
        expect(page.locator(".value")).to_have_text(recorded)
        page.get_by_role("combobox", name="Find a property").fill("55 alder")
        page.get_by_role("option", name="55 Alder Ave").click()
        expect(page.get_by_label("Area")).to_have_value("82.4")
        expect(page.get_by_role("heading", name="55 Alder Ave")).to_be_visible()
        page.get_by_role("link", name="Earlier valuations").click()
        page.get_by_label("Identifier or address").fill("55 alder avenue")
        press(page, "Search")
        expect(page.locator("tbody tr")).to_have_text([re.compile("55 Alder Ave")])


def test_on_a_phone_a_link_to_a_property_shows_its_value(app):
    with app("models/listed//P601", viewport={"width": 375, "height": 750}) as page:
        expect(page.locator(".value")).to_be_in_viewport()


def test_a_place_is_picked_and_faults_stand_beside_their_fields(app):
    with app("models/price") as page:
        page.locator(".picker canvas").click()
        assert 32 < float(page.get_by_label("Latitude").input_value()) < 42
        press(page, "Value it")
        expect(page.locator(".fault").first).to_have_text("This is needed.")
        press(page, "Use an example")
        expect(page.locator(".value")).to_be_visible()
        page.get_by_label("Households").fill("0")
        press(page, "Value it")
        expect(page.locator("[aria-invalid=true] + .fault")).to_contain_text("greater than 0")
        page.context.set_offline(True)
        press(page, "Use an example")
        expect(page.get_by_role("alert")).to_contain_text("cannot be reached")


def test_a_private_model_shows_no_sale(app, site):
    with app("models/private") as page:
        press(page, "Use an example")
        expect(page.locator(".value")).to_be_visible()
        assert "Comparable sales" not in page.inner_text("main")
    for path in ("map", "property?id=000001"):
        assert site.get(f"/models/private/{path}").status_code == 404
    assert len(site.get("/models/seattle/map?limit=100").json()["values"]) <= 100


def test_a_file_asks_its_question_and_comes_back_in_its_format(app, tmp_path):
    rows = sales(5, seed=1).assign(sold="01/02/2023", area=[80, 90, "big", 70, 60])
    with app("models/sales/file") as page:
        upload(page, rows.to_csv(index=False), "Value the file")
        press(page, "The day comes first")
        expect(page.locator(".status")).to_contain_text("4 of 5")
        expect(page.locator(".sentences")).to_contain_text('line 4: Area: "big" is not a number')
        assert_accessible(page)
        rows.to_excel(tmp_path / "loans.xlsx", index=False, engine="xlsxwriter")
        page.get_by_label("Valuation date").fill("2023-12-01")
        upload(page, (tmp_path / "loans.xlsx").read_bytes(), "Value the file", "loans.xlsx")
        with page.expect_download() as download:
            press(page, "Download loans-valued.xlsx")
        assert pd.read_excel(download.value.path(), engine="calamine").as_of[0] == "2023-12-01"


def test_a_files_warnings_are_counted_and_listed(app):
    rows = seattle()[:5].drop(columns=["pinx", "sale_price"])
    rows.loc[0, "tot_sf"], rows.loc[2, "use_type"] = 90_000, "castle"
    rows.loc[1, ["latitude", "longitude"]] = 40.71, -74.0
    with app("models/seattle/file") as page:
        upload(page, rows.to_csv(index=False), "Value the file")
        expect(page.locator(".status .figures")).to_contain_text("With a warning3")
        for name in ("Beyond what training saw", "Far from any sale", "Unknown category"):
            expect(page.get_by_role("row", name=f"{name} 1")).to_be_visible()
        expect(page.locator(".long")).to_contain_text("line 2: Living area is 90,000")
        assert_accessible(page)
        lacking = rows.drop(columns="tot_sf").assign(note="café").to_csv(index=False)
        upload(page, lacking.encode("cp1252"), "Value the file")
        expect(page.get_by_role("alert")).to_contain_text('no column for "tot_sf"')
        assert "cp1252" not in page.inner_text("main")


@pytest.mark.parametrize(
    ("tab", "action", "done"),
    [("file", "Value the file", "3 of 3"), ("health", "Upload", "3 added")],
)
def test_a_file_that_was_mended_on_disk_is_asked_for_again(app, tmp_path, tab, action, done):
    file = tmp_path / "book.csv"
    file.write_text("area,rooms\n")
    with app(f"models/curved/{tab}", handled="ERR_UPLOAD_FILE_CHANGED") as page:
        page.locator("[type=file]").set_input_files(file)
        press(page, action)
        expect(page.get_by_role("alert")).to_be_visible()
        sales(3, seed=2).to_csv(file, index=False)
        os.utime(file, (time.time() + 60,) * 2)
        press(page, action)
        expect(page.locator("main")).to_contain_text("book.csv has changed since you chose it")
        page.locator("[type=file]").set_input_files(file)
        press(page, action)
        expect(page.locator("main")).to_contain_text(done)


def test_charts_are_drawn_on_any_later_page_and_follow_the_colour_scheme(app):
    drawn = "Chart.getChart(document.querySelector('.chart canvas'))"
    with app("models/seattle") as page:
        find(page, "0001800010")
        page.wait_for_function(f"() => window.Chart && {drawn}")
        light = page.evaluate(f"{drawn}.scales.y.options.ticks.color")
        page.emulate_media(color_scheme="dark")
        page.wait_for_function(
            f"(light) => {drawn}.scales.y.options.ticks.color != light", arg=light
        )
        page.get_by_role("link", name="Health").click()
        expect(page.get_by_role("img", name="constant quality")).to_be_visible()
        page.wait_for_function(f"() => {drawn}?.data.labels.length > 50 && {drawn}.width > 200")


def test_a_missing_report_is_a_page_that_says_how_to_draw_it(app, site):
    with app("models/placeless", handled="status of 404") as page:
        page.get_by_role("link", name="Report").click()
        expect(page.locator("code")).to_have_text("valuer report placeless --version 1")
    assert "valuer report" in site.get("/models/placeless/report").json()["detail"]


def test_health_corrects_and_withdraws_a_sale(app, site):
    sale = records(sales(1, seed=5).assign(sold="2024-01-05"))[0]
    site.post(
        "/models/placeless/sales", json=sale | {"price": 3 * sale["price"]}
    ).raise_for_status()
    with app("models/placeless/health") as page:
        expect(page.locator("main")).to_contain_text("Too few sales to judge")
        expect(page.locator("main")).not_to_contain_text("No alert")
        press(page, f"Correct {sale['id']}")
        page.get_by_role("dialog").get_by_label("Price").fill(str(sale["price"]))
        assert_accessible(page)
        press(page, "Save")
        expect(page.locator('[aria-label="Closed sales"]')).to_contain_text(f"{sale['price']:,}")
        press(page, f"Withdraw {sale['id']}")
        page.get_by_role("dialog").get_by_role("button", name="Withdraw").click()
        expect(page.locator("main")).to_contain_text("No closed sale has been scored yet")
    assert len(site.get("/models/placeless/sales?withdrawn=true").json()["items"]) == 2


def test_health_from_empty_to_an_alert(app):
    with app("models/sales/health") as page:
        expect(page.locator("main")).to_contain_text("No closed sale has been scored yet")
        risen = sales(100, seed=7).assign(price=lambda rows: rows.price * 1.5)
        upload(page, risen.to_csv(index=False), "Upload")
        expect(page.locator("main")).to_contain_text("too low over 100 sales")
        expect(page.locator("main")).to_contain_text("1, in use")
        for name in ("Accuracy by kind", "Test accuracy by kind"):
            expect(page.locator(f'[aria-label="{name}"]')).to_contain_text("villa")
        expect(page.get_by_role("img", name=re.compile("to: .*villa"))).to_be_visible()
        assert_accessible(page)


def test_a_key_is_asked_for_and_stays_out_of_urls(trained_store, workspace, browse):
    shutil.copytree(trained_store.models / "cars", workspace.models / "cars")
    with (
        serving(workspace.models, "--access-log", api_keys="sesame") as server,
        browse(f"{server.url}/app#/models/cars") as page,
    ):
        for key in ("wrong", "sesame"):
            expect(page.locator("dialog")).to_contain_text(
                "not accepted" if key == "sesame" else "key"
            )
            enter_key(page, key)
        press(page, "Use an example")
        expect(page.locator(".value")).to_have_text("economical")
        assert "sesame" not in server.process.log()


def test_a_closed_sale_is_found_by_its_address(app, site):
    closed = [{"id": name, "sold": "2024-02-01", "price": 300_000} for name in ("P001", "P002")]
    assert site.post("/models/listed/sales", json=closed).json()["accepted"] == 2
    with app("models/listed/health") as page:
        first, second = (page.get_by_role("button", name=f"Correct {s['id']}") for s in closed)
        expect(second).to_be_visible()
        page.get_by_label("Identifier or whole address").fill("289 Orchard Place")
        page.keyboard.press("Enter")
        expect(second).to_be_hidden()
        expect(first).to_be_visible()
