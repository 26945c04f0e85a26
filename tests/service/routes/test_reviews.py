"""Callers, references and reviews in the log, on SQLite and on PostgreSQL."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pandas as pd
import pytest
import sqlalchemy as sa

import valuer
from tests.support.fixtures import records, sales
from tests.support.lender import lender
from tests.support.postgres import postgres
from tests.support.running import command, read_csv
from valuer.valuation_log.db import REVIEWS
from valuer.valuation_log.repository import ValuationLog

CAR = {"wt": 2.6, "qsec": 18}
HOME = records(sales(1, seed=3).drop(columns=["price", "sold"]))[0]
AWKWARD = '=HYPERLINK("x") <b>é</b>, 100%_\'; --'


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def site(request, trained_store, tmp_path_factory):
    folder, names = tmp_path_factory.mktemp("site"), ["sales", "cars", "placeless", "resales"]
    with ExitStack() as stack:
        url = f"sqlite:///{folder}/log.db"
        if request.param == "postgresql":
            url = stack.enter_context(postgres()).url
        site = stack.enter_context(lender(folder, trained_store, names, log_url=url))
        site.url = url
        yield site


def value(person, reference, row=HOME, model="sales"):
    answer = person.post(f"/predict/{model}", json=row, params={"reference": reference})
    return answer.raise_for_status().json()["valuation_id"]


def review(site, valuation_id, decision, **others):
    body = {"decision": decision, **others}
    return site.rita.post(f"/valuations/{valuation_id}/reviews", json=body)


def listed(site, **filters):
    items = site.rita.get("/valuations", params=filters).raise_for_status().json()["items"]
    return [item["valuation_id"] for item in items]


def test_every_road_echoes_and_logs_the_reference_and_the_caller(site):
    asked = {"params": {"reference": AWKWARD}}
    tensor = {"name": "x", "shape": [1, 2], "datatype": "FP64", "data": [2.6, 18]}
    inference = {"inputs": [tensor], "parameters": {"reference": AWKWARD}}
    one = site.ann.post("/predict/cars", json=CAR, **asked)
    many = site.ann.post("/predict/cars", json=[CAR] * 1_100, **asked).json()
    table = site.ann.post("/predict/cars", files={"file": b"wt,qsec\n2,18\n"}, **asked)
    site.ann.post("/v2/models/cars/infer", json=inference).raise_for_status()
    assert one.json()["reference"] == many[-1]["reference"] == AWKWARD
    assert read_csv(table.text).reference.tolist() == [f"'{AWKWARD}"]
    assert "HYPERLINK" not in str(one.headers) + str(table.headers)
    with valuer.Client(site.server.url, api_key=site.keys["rita"]) as client:
        found = client.valuations(reference=f" {AWKWARD.lower()}")
    assert len(found) == 1_103
    assert {(each.caller, each.reference) for each in found} == {("ann", AWKWARD)}


@pytest.mark.parametrize("usual", ["", "Book"])
def test_a_tables_rows_have_their_own_references(site, usual):
    table = f"wt,qsec,Reference\nx,1,T-0\n2,18,007\n2,18,\n2,18,{'x' * 201}\n".encode()
    answers = read_csv(
        site.ann.post(f"/predict/cars?reference={usual}", files={"file": table}).text
    )
    kept = [site.ann.get(f"/valuations/{each}").json() for each in answers.valuation_id[1:]]
    assert [each["reference"] for each in kept] == ["007", usual or None, usual or None]
    assert "The reference was ignored" in answers.warnings[3]
    assert ("reference_result" in answers) == bool(usual)


def test_requests_that_share_a_batch_keep_their_own_caller_and_reference(site):
    def ask(number):
        return value((site.ann, site.bob)[number % 2], f"B-{number}", CAR, "cars")

    with ThreadPoolExecutor(16) as pool:
        ids = list(pool.map(ask, range(80)))
    for number, valuation_id in enumerate(ids):
        kept = site.rita.get(f"/valuations/{valuation_id}").json()
        assert (kept["caller"], kept["reference"]) == (("ann", "bob")[number % 2], f"B-{number}")
        assert kept["result"]["reference"] == kept["reference"]


@pytest.mark.parametrize("reference", ["x" * 201, "a\0b"])
def test_a_reference_that_cannot_be_kept_is_refused(site, reference):
    answer = site.ann.post("/predict/cars", json=CAR, params={"reference": reference})
    assert (answer.status_code, answer.json()["detail"][0]["loc"]) == (422, ["query", "reference"])
    assert site.rita.get("/valuations", params={"reference": reference}).status_code == 422


def test_reviews_follow_each_other_and_the_filters_take_the_latest(site):
    first, second = (value(person, "F-1") for person in (site.ann, site.bob))
    odd = value(site.ann, "F-1", HOME | {"area": 9_000, "id": "other"})
    assert review(site, first, "refer").status_code == 201
    made = review(site, first, "override", value=250_000, reason=AWKWARD).json()
    assert (made["reviewer"], made["value"], made["reason"]) == ("rita", 250_000, AWKWARD)
    referred, overridden = site.ann.get(f"/valuations/{first}").json()["reviews"]
    assert (referred["decision"], overridden) == ("refer", made)
    for method in ("PUT", "PATCH", "DELETE"):
        assert site.adam.request(method, f"/valuations/{first}/reviews").status_code == 405
    for filters, ids in [
        ({}, [odd, second, first]),
        ({"decision": "none"}, [odd, second]),
        ({"decision": "override"}, [first]),
        ({"decision": "refer"}, []),
        ({"caller": "bob"}, [second]),
        ({"grade": "low"}, [odd]),
        ({"warning": "out_of_range"}, [odd]),
        ({"warning": "at_cap"}, []),
        ({"warning": "any"}, [odd]),
        ({"warning": "none", "caller": "ann"}, [first]),
    ]:
        assert listed(site, reference="f-1", **filters) == ids, filters
    look_up, draft, again = (value(site.ann, reference) for reference in ("", "F-1", "F-1"))
    assert listed(site, reference="F-1", latest=True) == [again, odd, second, first]
    assert not {look_up, draft} & set(listed(site, latest=True))
    assert listed(site, reference="F") == []


@pytest.mark.parametrize(
    ("model", "body", "field"),
    [
        ("sales", {"decision": "approve"}, "decision"),
        ("sales", {"decision": "override", "value": 5}, "reason"),
        ("sales", {"decision": "override", "value": 5, "reason": " "}, "reason"),
        ("sales", {"decision": "override", "reason": "Dear."}, "value"),
        ("sales", {"decision": "override", "value": -5, "reason": "Dear."}, "value"),
        ("sales", {"decision": "override", "value": True, "reason": "Dear."}, "value"),
        ("sales", {"decision": "accept", "value": 5}, "value"),
        ("sales", {"decision": "accept", "reviewer": "adam"}, "reviewer"),
        ("sales", {"decision": "refer", "reason": "x" * 2_001}, "reason"),
        ("cars", {"decision": "override", "value": "fast", "reason": "It is."}, "value"),
    ],
)
def test_a_bad_review_names_its_field_and_is_not_kept(site, model, body, field):
    valuation_id = value(site.ann, "", HOME if model == "sales" else CAR, model)
    answer = review(site, valuation_id, **body)
    assert (answer.status_code, answer.json()["detail"][0]["loc"]) == (422, ["body", field])
    assert site.ann.get(f"/valuations/{valuation_id}").json()["reviews"] == []


def test_accuracy_says_whether_the_overrides_came_nearer(site):
    homes = sales(12, seed=4).assign(sold="2024-01-20")
    rows, prices = records(homes.drop(columns="price")), homes.price.tolist()
    ids = [value((site.ann, site.bob)[n > 8], "", row, "placeless") for n, row in enumerate(rows)]
    overrides = [*prices[:3], 3 * prices[3]]
    for valuation_id, amount in zip(ids, overrides, strict=False):
        review(site, valuation_id, "override", value=amount, reason="Seen.").raise_for_status()
    review(site, ids[4], "accept").raise_for_status()
    closed = [{"valuation_id": i, "price": price} for i, price in zip(ids, prices, strict=True)]
    assert site.adam.post("/models/placeless/sales", json=closed).json()["accepted"] == 12
    late = review(site, ids[5], "override", value=prices[5], reason="It sold for that.").json()
    scored = site.rita.get("/models/placeless/accuracy?by=decision").json()
    groups = {group["group"]: group for group in scored["groups"]}
    assert {name: groups[name]["rows"] for name in groups} == {
        "accept": 1,
        "override": 4,
        "none": 7,
    }
    theirs = groups["override"]["override_scores"]
    assert (theirs["nearer"], theirs["further"]) == (3, 1)
    assert theirs["mae"] == pytest.approx(2 * prices[3] / 4)
    assert "override_scores" not in groups["accept"]
    assert (late["sale_known"], "do not count" in scored["notes"][0]) == (True, True)
    callers = site.rita.get("/models/placeless/accuracy?by=caller").json()["groups"]
    assert {group["group"]: group["rows"] for group in callers} == {"ann": 9, "bob": 3}


def test_the_client_finds_and_reviews(site):
    with valuer.Client(site.server.url, api_key=site.keys["rita"]) as client:
        shown = client.predict("sales", HOME, comparables=2).comparables[0].sale_id
        result = client.predict("sales", HOME, reference="C-1", exclude_sales=[shown])
        assert (result.reference, result.selection.excluded) == ("C-1", [shown])
        [waiting] = client.valuations(reference="C-1", decision="none")
        made = client.review(waiting.valuation_id, "override", value=1e5, reason="Damp.")
        assert client.valuation(result.valuation_id).reviews == [made]
        assert len(client.valuations(caller="rita", limit=1)) == 1
        with pytest.raises(valuer.ServiceError, match="no valuation"):
            client.review("0" * 32, "accept")


def test_exports_carry_them_as_text_and_pruning_takes_the_reviews(site, tmp_path):
    def log(*words):
        return command("log", *words, "--log-url", site.url)

    valuation_id = value(site.bob, "00123", HOME | {"parcel": "P-77"}, "resales")
    review(site, valuation_id, "refer")
    review(site, valuation_id, "override", value=9e4, reason=AWKWARD)
    log("export", "--reference", "00123", "-o", tmp_path / "log.xlsx")
    workbook = pd.read_excel(tmp_path / "log.xlsx", engine="calamine", dtype=object)
    sampled = log("sample", "--model", "resales", "--decision", "override").table
    names = ["caller", "reference", "decision", "reviewer", "reason"]
    assert workbook[names].to_numpy().tolist() == [["bob", "00123", "override", "rita", AWKWARD]]
    assert sampled[names].to_numpy().tolist() == [
        ["bob", "00123", "override", "rita", f"'{AWKWARD}"]
    ]
    assert [each["decision"] for each in json.loads(sampled.reviews[0])] == ["refer", "override"]
    assert log("export", "--reference", "00123").err == ""
    assert "Deleted 1 valuations" in log("prune", "--property", "P-77").out
    assert "No valuation matches" in log("export", "--reference", "00123").err
    with closing(ValuationLog(site.url)) as opened, opened.transaction() as connection:
        assert valuation_id not in connection.scalars(sa.select(REVIEWS.c.valuation_id)).all()
