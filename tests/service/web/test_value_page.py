"""The page that values one property: its inputs, its comparables, and coming back to it."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.pages import assert_accessible, find, press

HOUSE = "0001800010"


def grid_row(page, name):
    row = page.locator(".grid tr", has=page.get_by_role("rowheader", name=name, exact=True))
    return row.locator("td").all_inner_texts()[1:]


def test_an_answer_is_shown_only_with_the_inputs_that_made_it(app, valuations_of):
    with app("models/seattle") as page:
        find(page, HOUSE)
        asked, value, area = (
            valuations_of(page),
            page.locator(".value"),
            page.get_by_label("Living area"),
        )
        first, recorded = value.inner_text(), area.input_value()
        for label, text in [
            ("Living area", "abc"), ("Living area", ""), ("Living area", "900"),
            ("Find a property", "6600000327"), ("Reference", "L-9"),
        ]:  # fmt: skip
            before = page.get_by_label(label).input_value()
            page.get_by_label(label).fill(text)
            expect(value).to_be_hidden()
            page.get_by_label(label).fill(before)
            expect(value).to_be_visible()
        for text, fault in (("abc", "Type a number"), ("-5", "greater than 0")):
            area.fill(text)
            area.blur()
            expect(page.locator("[aria-invalid=true] + p")).to_contain_text(fault)
            expect(value).to_be_hidden()
            area.fill(recorded)
            area.blur()
            expect(value).to_be_visible()
        area.fill("")
        area.blur()
        expect(area).to_have_value(recorded)
        expect(value).to_be_visible()
        assert (value.inner_text(), len(asked)) == (first, 1)


def test_a_typed_date_makes_one_valuation_and_outlasts_a_search(app, valuations_of):
    with app("models/seattle") as page:
        find(page, HOUSE)
        asked, date = valuations_of(page), page.get_by_label("Valuation date")
        for digits, shown in (("06152015", "15 Jun 2015"), ("11232014", "23 Nov 2014")):
            date.click(position={"x": 15, "y": 15})
            page.keyboard.type(digits, delay=30)
            expect(page.locator(".summary")).to_contain_text(f"on {shown}")
            page.keyboard.press("Enter")
            date.blur()
        assert [sent.post_data_json["sale_date"] for sent in asked] == ["2015-06-15", "2014-11-23"]
        find(page, "6600000327")
        expect(page.locator(".summary")).to_contain_text("on 23 Nov 2014")
        expect(date.locator("+ p")).to_contain_text("Before its first record")


def test_a_reference_is_never_given_to_the_next_property(app):
    with app("models/seattle") as page:
        page.get_by_label("Reference").fill("L-1")
        find(page, HOUSE)
        expect(page.locator(".summary")).to_contain_text("L-1")
        find(page, "6600000327")
        expect(page.locator(".summary")).not_to_contain_text("L-1")
        expect(page.locator("form.card").last).to_contain_text("“L-1” was for the last property")
        for way_on in ("Not this property", "Use an example"):
            page.get_by_label("Reference").fill("L-3")
            press(page, "Value it")
            expect(page.locator(".summary")).to_contain_text("L-3")
            press(page, way_on)
            expect(page.get_by_label("Reference")).to_have_value("")


def test_the_district_follows_the_place(app):
    with app("models/seattle") as page:
        find(page, "6600000327")
        district = page.get_by_label("Assessment area")
        expect(district).to_have_value("14")
        page.get_by_label("Latitude").fill("47.64")
        page.get_by_label("Longitude").fill("-122.3864")
        page.keyboard.press("Enter")
        expect(district).to_have_value("11")
        expect(page.locator(".value")).to_be_visible()
        expect(page.locator(".summary")).not_to_contain_text("No sale near")
        district.select_option("14")
        expect(page.locator(".summary")).to_contain_text('The nearest has "11"')
        page.locator(".picker").click(position={"x": 175, "y": 190})
        expect(district.locator("+ p")).to_contain_text("Follows the place")


def test_comparables_are_struck_out_and_added(app):
    with app("models/seattle") as page:
        find(page, HOUSE)
        value, before = page.inner_text(".value"), grid_row(page, "Identifier")
        chosen = page.locator(".comparables .notice .choices li")
        press(page, "Strike out sale 2")
        expect(chosen).to_contain_text([f"Struck out: {before[1]}"])
        assert set(before) - set(grid_row(page, "Identifier")) == {before[1]}
        press(page, "Search for a sale to add")
        page.keyboard.type(HOUSE)
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("The sale is the property's own")
        page.get_by_role("combobox", name="Add a").fill("6600000327")
        page.keyboard.press("Enter")
        expect(chosen).to_have_count(2)
        assert (grid_row(page, "Identifier")[-1], grid_row(page, "Chosen")[-1]) == (
            "6600000327",
            "By hand",
        )
        page.locator(".comparables .pin.subject").scroll_into_view_if_needed()
        page.wait_for_load_state("networkidle")
        offered = page.locator(".leaflet-popup button").first
        for _ in range(100):  # The dots arrive after the map does.
            page.locator(".comparables .pin.subject").click(force=True)
            if offered.is_visible():
                break
            page.wait_for_timeout(400)
        assert_accessible(page)
        offered.click()
        expect(chosen).to_have_count(3)
        expect(page.locator(".comparables .pin")).to_have_count(8)
        press(page, "Undo Struck out")
        expect(chosen).to_have_count(2)
        assert before[1] in grid_row(page, "Identifier")
        assert page.inner_text(".value") == value
        page.get_by_label("Valuation date").fill("2013-03-01")
        expect(page.locator("main")).to_contain_text("An added sale is after this valuation date")
        expect(page.locator(".value")).to_be_visible()


@pytest.mark.parametrize("link", ["Health", "API docs", "Report", re.compile("^[0-9a-f]{32}$")])
def test_back_finds_the_form_and_the_answer_as_they_were(app, valuations_of, link):
    with app("models/seattle") as page:
        page.get_by_label("Reference").fill("L-2")
        find(page, HOUSE)
        page.get_by_label("Living area").fill("3,200")
        page.keyboard.press("Enter")
        expect(page.locator(".change")).to_be_visible()
        asked, summary = valuations_of(page), page.inner_text(".summary")
        page.get_by_role("link", name=link).click()
        expect(page.locator(".beside-form")).to_have_count(0)
        page.go_back()
        expect(page.locator(".value")).to_be_visible()
        expect(page.get_by_label("Living area")).to_have_value("3,200")
        expect(page.get_by_label("Find a property")).to_have_value(HOUSE)
        assert (page.inner_text(".summary"), asked) == (summary, [])


def test_a_home_that_is_not_on_record_takes_an_address(app):
    with app("models/listed") as page:
        press(page, "Use an example")
        page.get_by_role("textbox", name="Address").fill("9 New Rd")
        press(page, "Value it")
        expect(page.get_by_role("heading", name="9 New Rd")).to_be_visible()
