"""The printed valuation, as Chromium makes it and Poppler reads it, over a stand-in tile server."""

import io
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.support.pages import Printed, find
from tests.support.running import serving

TILE, PIN = (250, 240, 170), (0x12, 0x65, 0x7F)


class Tiles(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append((self.path, str(self.headers)))
        Image.new("RGB", (256, 256), TILE).save(content := io.BytesIO(), "png")
        self.send_response(200)
        self.send_header("Content-Type", "image/png")
        self.end_headers()
        self.wfile.write(content.getvalue())

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def tiles():
    with ThreadingHTTPServer(("127.0.0.1", 0), Tiles) as server:
        server.asked, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def site(trained_store, tmp_path_factory, tiles):
    settings = {"map_tiles": tiles.url + "/{z}/{x}/{y}.png", "map_attribution": "© <Stand-in>"}
    with serving(
        trained_store.models, "--log", cwd=tmp_path_factory.mktemp("site"), **settings
    ) as running:
        yield running


def has_colour(pixels, colour):
    return (np.abs(pixels.astype(int) - colour).max(axis=-1) < 4).mean()


def wait_until_drawn(page):
    page.wait_for_function(
        """() => document.querySelectorAll("canvas.paper[width='990']").length == 2
        && document.querySelector(".paper-pin") && document.querySelector(".paper .leaflet-tile")
        && !document.querySelector(".paper .leaflet-tile:not(.leaflet-tile-loaded)")"""
    )


@pytest.mark.parametrize(
    ("paper", "settings"),
    [("A4", {"color_scheme": "dark"}), ("Letter", {"viewport": {"width": 375, "height": 700}})],
)
def test_a_reviewed_valuation_prints_as_a_whole_document(
    app, site, tiles, tmp_path, paper, settings
):
    row = {"pinx": "0001800010", "tot_sf": 5_000}
    query = {"explain": True, "comparables": 9, "reference": "L-42", "as_of": "2016-06-15"}
    answer = site.post("/predict/seattle", json=row, params=query).json()
    valuation_id = answer["valuation_id"]
    review = {"decision": "override", "value": 412_345, "reason": "The roof <b>leaks</b>."}
    site.post(f"/valuations/{valuation_id}/reviews", json=review).raise_for_status()
    with app(f"valuations/{valuation_id}", also=tiles.url, **settings) as page:
        wait_until_drawn(page)
        shown = page.locator(".value, .summary dd, .summary .notice").all_inner_texts()
        cells = page.locator(".grid td").all_inner_texts()
        printed = Printed(page, tmp_path, paper)
    assert len(printed.texts) in (2, 3)
    assert all(f"Valuation {valuation_id} · seattle, version 1" in text for text in printed.texts)
    wanted = ["0001800010", "L-42", "15 Jun 2016", "The record differs", "© <Stand-in>", "$412,345"]
    assert [text for text in (*wanted, *shown, review["reason"]) if text not in printed.text] == []
    assert set(" ".join(cells).split()) <= set(printed.text.split())
    assert not {"Print", "Override", "Health"} & set(printed.text.split())

    placed = [(sheet, word) for sheet, words in enumerate(printed.words) for word in words]
    pins = [
        word[0] for sheet, word in placed if has_colour(printed.behind(sheet, word), PIN) > 0.25
    ]
    assert sorted(pins) == list("123456789")
    # Any other word stands on paper, or on the map's scale: no chart or map lies over it.
    for sheet, word in placed:
        if not re.fullmatch(r"\d+|k?m|ft|mi", word[0]):
            pixels = printed.behind(sheet, word).astype(int)
            assert (np.ptp(pixels, axis=1) < 40).all() or word[0] in (
                "High",
                "Medium",
                "Low",
                "confidence",
            ), word
    assert max(has_colour(image, TILE) for image in printed.images) > 0.08


def test_a_charts_labels_print_dark_from_dark_mode(app, tiles, tmp_path):
    with app("models/seattle", also=tiles.url, color_scheme="dark") as page:
        find(page, "0001800010")
        wait_until_drawn(page)
        printed = Printed(page, tmp_path, "A4")
    [top] = [word[4] for word in printed.words[0] if word[0] == "moves"]
    labels = printed.behind(0, ("", 45, top + 15, 110, top + 110))
    assert labels.max(axis=1).min() < 130


def test_an_answer_is_not_printed_once_its_inputs_have_changed(app, tiles, tmp_path):
    with app("models/listed", also=tiles.url) as page:
        find(page, "289 Orchard Pl")
        value = page.inner_text(".value")
        assert re.search(f"289 Orchard Pl.*{value}", Printed(page, tmp_path, "A4").text)
        page.get_by_label("Area").fill("170")
        text = Printed(page, tmp_path, "A4").text
    assert (value in text, "Valuation " in text, "have changed" in text) == (False, False, True)


def test_the_tiles_are_those_of_the_place_and_are_told_nothing_else(app, tiles):
    tiles.asked.clear()
    with app("models/seattle", also=tiles.url) as page:
        page.get_by_label("Reference").fill("L-42")
        find(page, "0001800010")
        expect(page.locator(".comparables .leaflet-tile-loaded").first).to_be_visible()
        wait_until_drawn(page)
    zoom = max(int(path.split("/")[1]) for path, _ in tiles.asked)
    x, y = (180 - 122.31249) / 360, (1 - np.arcsinh(np.tan(np.radians(47.56138))) / np.pi) / 2
    assert f"/{zoom}/{int(x * 2**zoom)}/{int(y * 2**zoom)}.png" in dict(tiles.asked)
    assert not re.search("L-42|0001800010", str(tiles.asked))
