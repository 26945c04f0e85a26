"""What a user does on a page."""

import html
import re
from xml.etree import ElementTree

import numpy as np
from axe_playwright_python.sync_playwright import Axe
from PIL import Image
from playwright.sync_api import expect

from tests.support.fixtures import program
from tests.support.running import succeeds

PIXELS_PER_POINT = 2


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


class Printed:
    """A PDF's pages: the `texts`, the `words` with their boxes in points, and the `images`."""

    def __init__(self, page, folder, paper):
        page.pdf(path=(file := folder / "printed.pdf"), format=paper)
        self.texts = succeeds(program("pdftotext"), "-layout", file, "-").split("\f")[:-1]
        boxes = ElementTree.fromstring(succeeds(program("pdftotext"), "-bbox", file, "-"))
        self.words = [
            [(w.text, *(float(w.get(k)) for k in ("xMin", "yMin", "xMax", "yMax"))) for w in sheet]
            for sheet in boxes.findall(".//{*}page")
        ]
        succeeds(program("pdftoppm"), "-r", 72 * PIXELS_PER_POINT, file, folder / "page")
        self.images = [np.array(Image.open(each)) for each in sorted(folder.glob("page-*.ppm"))]
        self.text = " ".join(" ".join(self.texts).split())

    def behind(self, sheet, word):
        """The pixels of a word's box."""
        left, top, right, bottom = (round(PIXELS_PER_POINT * edge) for edge in word[1:])
        return self.images[sheet][top:bottom, left:right].reshape(-1, 3)
