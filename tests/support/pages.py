"""What a user does on a page."""

import html
import re

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect


def press(page, name):
    page.get_by_role("button", name=name).click()


def assert_accessible(page):
    found = Axe().run(page).response["violations"]
    serious = [each for each in found if each["impact"] in ("serious", "critical")]
    assert [(each["id"], each["nodes"][0]["html"]) for each in serious] == []
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def upload(page, text, action, name="book.csv"):
    content = text if isinstance(text, bytes) else text.encode()
    page.locator("[type=file]").set_input_files(
        {"name": name, "mimeType": "text/csv", "buffer": content}
    )
    press(page, action)


def find(page, name):
    """Type a property's whole name, press Find, and wait for its answer."""
    page.get_by_role("combobox", name="Find a property").fill(name)
    press(page, "Find")
    expect(page.locator(".summary")).to_be_visible()
    expect(page.locator(".summary")).to_contain_text(name)


def enter_key(page, key):
    page.get_by_role("textbox", name="Key").fill(key)
    press(page, "Continue")


def try_it_out(page, model):
    """Run a model's example on the docs page, and give the answer's text."""
    operation = page.locator(f"#operations-Predict-predict_{model}")
    operation.locator(".opblock-summary-control").click()
    operation.get_by_role("button", name="Try it out").click()
    operation.get_by_role("button", name="Execute").click()
    answer = operation.locator(".live-responses-table tbody")
    assert answer.locator(".response-col_status").inner_text() == "200"
    return answer.inner_text()


def words(page):
    """The text of some HTML."""
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", page)).split())
