import os
import shutil
from contextlib import contextmanager

import numpy as np
import pytest
from hypothesis import settings

from tests.support.running import VALUER, Workshop, serving, succeeds
from tests.support.world import program, sales

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"A skip fails in CI: {report.longrepr[-1]}"
    return report


@pytest.fixture(scope="session")
def stocked(tmp_path_factory):
    """The built-in models, and one of every other kind, trained once."""
    shop = Workshop(tmp_path_factory.mktemp("stocked"))
    succeeds(*VALUER, "train", "--models", shop.models)
    town = sales()
    shop.train(town, report=True)
    shop.train(town, "--ignore", "lat,lon,sold", name="placeless")
    shop.train(
        town,
        "--method",
        "linear",
        "--degree",
        "2",
        "--interactions",
        "--features",
        "area,kind",
        name="curved",
    )
    shop.train(town, name="kinds", target="kind", report=True)
    marked = town.assign(kind=np.where(town.kind == "flat", "=1+1", "<script>$x^$</script>"))
    marked = marked.rename(columns={"area": "<img src=//x.test/a> $a_$", "rooms": "_部屋"})
    shop.train(marked, "--above", "median", "--solver", "sgd", name="marked", report=True)
    shop.train(town, "--private", "--method", "linear", name="private", report=True)
    return shop


@pytest.fixture(scope="session")
def server(stocked):
    with serving(stocked.models) as running:
        yield running


@pytest.fixture
def shop(tmp_path):
    return Workshop(tmp_path)


@pytest.fixture
def copied(shop, stocked):
    """A store that a test may change, with `price` and `cars`."""
    for name in ("price", "cars"):
        shutil.copytree(stocked.models / name, shop.models / name)
    return shop


@pytest.fixture
def browse():
    """Opens a page in Chromium, and fails on a console error or a request to another origin."""
    from playwright.sync_api import sync_playwright

    @contextmanager
    def visit(url):
        page, trouble = browser.new_page(), []
        home = ("/".join(url.split("/")[:3]) + "/", "data:", "blob:")
        page.on("console", lambda line: line.type == "error" and trouble.append(line.text))
        page.on("pageerror", lambda error: trouble.append(str(error)))
        page.route(
            lambda asked: not asked.startswith(home),
            lambda r: (trouble.append(r.request.url), r.abort()),
        )
        page.goto(url)
        yield page
        assert trouble == []

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"))
        yield visit
        browser.close()
