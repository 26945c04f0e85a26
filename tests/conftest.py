import fcntl
import os
import re
import shutil
from contextlib import contextmanager, suppress

import numpy as np
import pytest
from hypothesis import settings

from tests.support.fixtures import ROOT, deeds, program, resales, sales
from tests.support.running import VALUER, Workspace, serving, succeeds

# Chromium reports each refusal as an error, even one that the page handles.
REFUSED = "status of (401|422)|ERR_INTERNET_DISCONNECTED"
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"A skip fails in CI: {report.longrepr[-1]}"
    return report


@pytest.fixture(scope="session")
def trained_store(tmp_path_factory, worker_id):
    """The built-in models, and one of every other kind, trained once for all of pytest's
    workers."""
    base = tmp_path_factory.getbasetemp()
    workspace = Workspace((base if worker_id == "master" else base.parent) / "trained")
    workspace.folder.mkdir(exist_ok=True)
    # Whichever worker comes first takes a step, and the other takes the next or waits.
    for wait in (fcntl.LOCK_NB, 0):
        for step in (train_builtins, train_others):
            with (workspace.folder / step.__name__).open("a+") as mark, suppress(BlockingIOError):
                fcntl.flock(mark, fcntl.LOCK_EX | wait)
                if not mark.seek(0, os.SEEK_END):
                    step(workspace)
                    mark.write("done")
    return workspace


def train_builtins(workspace):
    succeeds(*VALUER, "train", "--models", workspace.models)


def train_others(workspace):
    town = sales()
    workspace.train(town, report=True)
    workspace.train(town, "--ignore", "lat,lon,sold", name="placeless")
    curved = "--method linear --degree 2 --interactions --features area,kind"
    workspace.train(town, *curved.split(), name="curved")
    workspace.train(town, name="kinds", target="kind", report=True)
    marked = town.assign(kind=np.where(town.kind == "flat", "=1+1", "<script>$x^$</script>"))
    marked = marked.rename(columns={"area": "<img src=//x.test/a> $a_$", "rooms": "_部屋"})
    workspace.train(marked, "--above", "median", "--solver", "sgd", name="marked", report=True)
    workspace.train(town, "--private", "--method", "linear", name="private", report=True)
    workspace.train(resales(), name="resales")
    workspace.train(deeds(), "--properties", ROOT / "docs/roll.csv", name="listed")


@pytest.fixture(scope="session")
def server(trained_store):
    with serving(trained_store.models) as running:
        yield running


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path)


@pytest.fixture
def copied(workspace, trained_store):
    """A store that a test may change, with `price` and `cars`."""
    for name in ("price", "cars"):
        shutil.copytree(trained_store.models / name, workspace.models / name)
    return workspace


@pytest.fixture(scope="module")
def browse():
    """Opens a page in Chromium, and fails on a console error or a request to another origin.

    `handled` is a pattern of further errors that the test expects, and `also` a further origin.
    """
    from playwright.sync_api import sync_playwright

    @contextmanager
    def visit(url, handled=REFUSED, also="data:", **settings):
        page, trouble = browser.new_page(**settings), []
        home = ("/".join(url.split("/")[:3]) + "/", "data:", "blob:", also)
        page.on("console", lambda line: line.type == "error" and trouble.append(line.text))
        page.on("pageerror", lambda error: trouble.append(str(error)))
        page.route(
            lambda asked: not asked.startswith(home),
            lambda r: (trouble.append(r.request.url), r.abort()),
        )
        page.goto(url)
        with page:
            yield page
        assert [text for text in trouble if not re.search(f"{REFUSED}|{handled}", text)] == []

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"))
        yield visit
        browser.close()
