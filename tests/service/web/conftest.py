from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from tests.support.running import serving

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def site(trained_store, tmp_path_factory):
    with serving(trained_store.models, "--log", cwd=tmp_path_factory.mktemp("site")) as running:
        yield running


@pytest.fixture
def app(site, browse):
    @contextmanager
    def opened(place="", **settings):
        with browse(f"{site.url}/app#/{place}", **settings) as page:
            expect(page.locator("h1")).to_be_visible()
            yield page

    return opened


@pytest.fixture
def valuations_of():
    """Gives the list to which each valuation that a page asks for from then on is added."""

    def watch(page):
        asked = []
        page.on("request", lambda request: "/predict/" in request.url and asked.append(request))
        return asked

    return watch
