"""The pages of the log, as people with named keys use them."""

import shutil
from contextlib import contextmanager
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

from tests.support.fixtures import records, sales
from tests.support.lender import lender
from tests.support.pages import assert_accessible, enter_key, press
from tests.support.running import eventually

MARKUP = "<img src=//x.test/a> L-7"
HOMES = sales(4, seed=3).assign(sold="2024-01-20")


@pytest.fixture(scope="module")
def site(trained_store, tmp_path_factory):
    names = ["sales", "placeless", "curved", "cars"]
    with lender(tmp_path_factory.mktemp("site"), trained_store, names, api_keys="plain") as site:
        yield site


@pytest.fixture
def signed_in(site, browse):
    @contextmanager
    def opened(name, place, **settings):
        with browse(f"{site.server.url}/app#/{place}", **settings) as page:
            enter_key(page, site.keys.get(name, name))
            expect(page.locator("h1")).to_be_visible()
            yield page

    return opened


def decide(page, name, is_far=False, **typed):
    press(page, name)
    dialog = page.get_by_role("dialog")
    for label, text in typed.items():
        dialog.get_by_label(label).fill(text)
    assert_accessible(page)
    dialog.get_by_role("button", name=name.split()[0]).click()
    if is_far:
        expect(dialog).to_contain_text("below the model's answer. If you mean that")
        dialog.get_by_role("button", name="Override").click()
    expect(dialog).to_have_count(0)


def test_only_links_that_work_are_offered_and_the_key_can_be_changed(site, signed_in):
    tabs = ["Value one", "Value a file", "Health", "Earlier valuations", "Report"]
    with signed_in("plain", "models/cars") as page:
        press(page, "Use an example")
        expect(page.locator(".summary")).to_contain_text("Valuation ")
        expect(page.locator("a[href*=valuations]")).to_have_count(0)
        press(page, "Change key")
        enter_key(page, site.keys["ann"])
        expect(page.locator(".tabs a")).to_have_text(tabs)
        page.get_by_label("Reference").fill(MARKUP)
        press(page, "Classify it")
        expect(page.locator(".summary")).to_contain_text("Asked for by ann")
        page.locator("a[href^='#/valuations/']").click()
        expect(page.locator("main")).to_contain_text("as it was answered")
        expect(page.locator(".summary")).to_contain_text(MARKUP)
        expect(page.get_by_role("button", name="Accept")).to_have_count(0)
        page.get_by_role("link", name="Health").click()
        expect(page.locator("main")).to_contain_text("needs a key of the role review")


def test_a_search_is_by_reference_and_the_users_own_day_and_outlasts_a_link(site, signed_in):
    for reference in ("S-1", "S-2"):
        site.bob.post(f"/predict/cars?reference={reference}", json={"wt": 3, "qsec": 18})
    now = datetime.fromisoformat(site.bob.get("/valuations").json()["items"][0]["time"])
    zone = "Pacific/Kiritimati" if now.astimezone(UTC).hour > 10 else "Pacific/Pago_Pago"
    day = now.astimezone(ZoneInfo(zone)).date()
    assert day != now.date()
    with signed_in("bob", "models/cars/valuations", timezone_id=zone) as page:
        for label, text in (("From", day), ("To", day), ("Reference", "s-2")):
            page.get_by_label(label, exact=True).fill(str(text))
        press(page, "Search")
        expect(page.locator("tbody tr")).to_have_count(1)
        page.locator("tbody a").click()
        expect(page.locator(".summary")).to_contain_text(f"Answered on {day.day} ")
        page.go_back()
        expect(page.get_by_label("Reference")).to_have_value("s-2")
        expect(page.locator("tbody tr")).to_contain_text(["S-2"])
        for label in ("From", "To"):
            page.get_by_label(label, exact=True).fill(str(now.date()))
        press(page, "Search")
        expect(page.locator("main")).to_contain_text("No valuation matches")


def test_a_reviewer_works_through_the_queue_and_health_judges_the_overrides(site, signed_in):
    rows = records(HOMES.drop(columns="price"))
    rows[0]["area"] = 9_000
    answers = [
        site.ann.post(f"/predict/placeless?reference=Q-{n}", json=rows[n]).json()
        for n in (0, 1, 2, 2)
    ]
    ids = [answer["valuation_id"] for answer in answers]
    low = [each["reference"] for each in answers[2::-1] if each["confidence"]["grade"] == "low"]
    assert len(low) < 3
    with signed_in("rita", "models/placeless/queue") as page:
        waiting = page.locator("tbody tr")
        expect(waiting).to_have_count(3)
        for label, choice, kept in (
            ("Confidence", "low", low),
            ("Warning", "out_of_range", ["Q-0"]),
        ):
            page.get_by_label(label).select_option(choice)
            expect(waiting.locator("td:first-of-type")).to_have_text(kept)
            page.get_by_label(label).select_option("")
            expect(waiting).to_have_count(3)
        decide(page, "Override Q-0", value=f"{HOMES.price[0]:,}", Reason=MARKUP)
        decide(page, "Accept Q-1")
        decide(page, "Refer Q-2", Reason="Ask for a survey.")
        expect(page.locator("main")).to_contain_text("Nothing of this kind waits")
        site.ann.post("/predict/placeless?reference=Q-2", json=rows[2]).raise_for_status()
        page.get_by_label("Show", exact=True).select_option("refer")
        expect(waiting).to_have_count(1)
        page.get_by_label("Show", exact=True).select_option("none")
        expect(page.locator("tbody a")).not_to_have_attribute("href", f"#/valuations/{ids[3]}")
        page.locator("tbody a").click()
        page.get_by_role("link", name="Another valuation").click()
        expect(page.locator(".summary")).to_contain_text("Referred by rita")
        decide(page, "Override Q-2", is_far=True, value="135", Reason="A slip.")
        decide(page, "Accept Q-2")
        expect(page.locator(".reviews li")).to_contain_text(
            ["Superseded", "to 135", "Accepted by rita"]
        )
        page.goto(f"{site.server.url}/app#/valuations/{ids[0]}")
        expect(page.locator(".reason")).to_have_text([MARKUP])
        expect(page.locator(".summary")).to_contain_text(
            f"Overridden to {HOMES.price[0]:,} by rita"
        )
        closed = [{"valuation_id": ids[n], "price": int(HOMES.price[n])} for n in (0, 1)]
        site.adam.post("/models/placeless/sales", json=closed).raise_for_status()
        page.get_by_role("link", name="Health").click()
        expect(page.locator("main")).to_contain_text("nearer than the model in 1 of 1 sales")
        expect(page.get_by_role("row", name="Overridden: the reviewers")).to_contain_text("0.0%")
        expect(page.get_by_role("group", name="Closed sales")).not_to_contain_text("Withdraw")
        assert_accessible(page)


def test_a_logged_valuation_is_shown_as_it_was_whatever_is_active_now(site, signed_in):
    row, asked = records(HOMES.drop(columns="price"))[3] | {"garden": 123}, "explain&comparables=5"
    answer = site.ann.post(f"/predict/sales?{asked}&reference=V-1", json=row).json()
    place = f"valuations/{answer['valuation_id']}"

    def shown():
        with signed_in("ann", place) as page:
            expect(page.locator("main")).to_contain_text("moved along the market's price index")
            expect(page.locator("main .pin")).to_have_count(6)  # The map comes later.
            return page.inner_text("main")

    before = shown()
    later = sales(300, seed=5).assign(sold=lambda t: t.sold.str.replace("2022", "2024"))
    site.workspace.train(later, "--ignore", "garden")
    eventually(lambda: site.ann.get("/models/sales").json()["version"] == 2)
    assert ("Garden" in before, shown()) == (True, before)
    with signed_in("ann", place) as page:
        press(page, "Value it again")
        expect(page.locator(".beside-form .summary")).to_contain_text("version 2")
        expect(page.locator(".summary")).to_contain_text("V-1")
        expect(page.locator(".summary")).to_contain_text("on 20 Jan 2024")
        expect(page.locator(".summary")).to_contain_text(row["id"])


def test_a_valuation_outlasts_its_model(site, signed_in):
    answer = site.ann.post(
        "/predict/curved?explain&comparables=2", json={"area": 77, "kind": "flat"}
    )
    shutil.rmtree(site.workspace.models / "curved")
    eventually(lambda: site.ann.get("/models/curved").status_code == 404)
    with signed_in("ann", f"valuations/{answer.json()['valuation_id']}", handled="404") as page:
        expect(page.locator("main")).to_contain_text("can no longer be read")
        expect(page.locator(".subject-details")).to_contain_text("Area77")
        expect(page.locator(".grid")).to_contain_text("Adjusted value")
