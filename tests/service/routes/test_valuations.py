"""The valuation log, on SQLite and on PostgreSQL: two replicas, of which one has two workers."""

import json
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from types import SimpleNamespace

import httpx
import psycopg
import pytest

import valuer
from tests.support.fixtures import records, resales, sales
from tests.support.load import steady_load
from tests.support.postgres import postgres
from tests.support.running import Workspace, command, eventually, read_csv, serving

CAR = {"wt": 2.6, "qsec": 18}


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def site(request, trained_store, tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("site"))
    for name in ("sales", "cars", "placeless", "kinds", "resales"):
        shutil.copytree(trained_store.models / name, workspace.models / name)
    with ExitStack() as stack:
        database = stack.enter_context(postgres()) if request.param == "postgresql" else None
        url = database.url if database else f"sqlite:///{workspace.folder}/log.db"
        one, two = (
            stack.enter_context(serving(workspace.models, "--workers", count, log_url=url))
            for count in (1, 2)
        )
        yield SimpleNamespace(one=one, two=two, url=url, database=database, workspace=workspace)


def log_command(site, *arguments):
    done = command("log", *arguments, "--log-url", site.url)
    assert done.status == 0, done.err
    return done


def logged_ids(site):
    return set(log_command(site, "export", "--model", "cars").table.valuation_id)


def test_an_answer_is_kept_as_it_was_sent_and_text_stays_text(site):
    row = CAR | {"car": "=1+1'); DROP TABLE valuations; --\0é"}
    answer = site.one.post("/predict/cars?explain", json=row).json()
    kept = site.two.get(f"/valuations/{answer['valuation_id']}").json()
    assert (kept["row"], kept["result"], kept["options"]["explain"]) == (row, answer, True)
    assert site.two.get("/valuations", params={"property": row["car"]}).json()["items"] == [kept]
    assert site.two.get("/valuations/nothing").status_code == 404


def test_every_road_is_logged_and_pages_hold_each_once(site):
    tensor = {"name": "x", "shape": [1, 2], "datatype": "FP64", "data": [2.6, 18]}
    inference = {"inputs": [tensor], "outputs": [{"name": "valuation_id"}]}
    ids = site.two.post("/v2/models/cars/infer", json=inference).json()["outputs"][0]["data"]
    for count in (2, 1_200):
        ids += [
            a["valuation_id"] for a in site.one.post("/predict/cars", json=[CAR] * count).json()
        ]
    table = site.one.post("/predict/cars", files={"file": b"wt,qsec\n2,18\nx,1\n"})
    good, bad = read_csv(table.text).valuation_id
    listed, query = [], {"model": "cars", "limit": 500, "cursor": ""}
    while query["cursor"] is not None:
        page = site.one.get("/valuations", params=query).json()
        listed, query["cursor"] = (
            listed + [item["valuation_id"] for item in page["items"]],
            page["next"],
        )
    assert (listed[: len(ids) + 1], bad) == ([good, *ids[::-1]], "")
    assert site.one.get("/valuations?to=2001-01-01").json() == {"items": [], "next": None}
    assert site.one.get("/valuations?from=soon").status_code == 422


def test_closed_sales_give_live_accuracy_alerts_and_an_update(site):
    later = sales(120, seed=6).assign(sold="2024-01-20")
    with valuer.Client(site.one.url) as client:
        scored = client.predict("sales", later.drop(columns="price"))
        closed = scored[["valuation_id"]].assign(price=later.price)
        assert client.report_sales("sales", closed).accepted == 120
        assert client.report_sales("sales", closed[:5]).duplicates == 5
    calm = site.two.get("/models/sales/accuracy?by=kind").json()
    assert calm["scores"]["mae"] == pytest.approx((scored.prediction - later.price).abs().mean())
    assert (len(calm["groups"]), calm["rows"]) == (3, 120)
    risen = sales(240, seed=7).assign(sold="2024-04-20", price=lambda t: t.price * 1.5)
    sent = site.two.post("/models/sales/sales", files={"file": risen.to_csv(index=False).encode()})
    assert (sent.json()["accepted"], len(set(sent.json()["sale_ids"]))) == (240, 240)
    live = site.one.get("/metrics").json()["models"]["sales"]["live"]
    assert (live["rows"], "too low" in live["alerts"][0]) == (360, True)
    assert 'valuer_live_alerts{model="sales"} 2' in site.one.get("/metrics?format=prometheus").text
    for by, groups in (("month", ["2024-01", "2024-04"]), ("version", ["1"])):
        found = site.one.get(f"/models/sales/accuracy?by={by}").json()["groups"]
        assert [group["group"] for group in found] == groups
    update = "update", "sales", "--from-log", "--log-url", site.url, "--no-report"
    assert "further than a market moves" in site.workspace.run(*update).out
    done = site.workspace.run(*update, "--force")
    assert (done.status, "Added 360 rows" in done.out) == (0, True)
    row = records(later.drop(columns="price"))[0]
    eventually(lambda: site.one.post("/predict/sales", json=row).json()["model"]["version"] == 2)
    assert (
        site.one.post("/predict/sales?version=1", json=row).json()["prediction"]
        == scored.prediction[0]
    )
    assert site.one.post("/predict/sales?version=9", json=row).status_code == 404


def test_bad_sales_are_named_by_row_and_a_trained_one_is_not_scored(site):
    known = records(sales())[0]
    sent = [known, known | {"price": "dear"}, {"valuation_id": "0" * 32, "price": 5}, 7]
    receipt = site.one.post("/models/placeless/sales", json=sent).json()
    assert (receipt["accepted"], [error[:5] for error in receipt["errors"]]) == (
        1,
        ["row 1", "row 2", "row 3"],
    )
    assert site.one.get("/models/placeless/accuracy").json()["rows"] == 0


def test_an_undated_sale_has_no_date_and_a_nominal_one_is_not_scored(site):
    rows = records(resales()[10:13].drop(columns=["price", "sold"]))
    ids = [answer["valuation_id"] for answer in site.one.post("/predict/resales", json=rows).json()]
    sold = [{"price": 300_000}, {"price": 1}, {"price": 300_000, "sold": "2161-01-01"}]
    sent = [sale | {"valuation_id": each} for sale, each in zip(sold, ids, strict=True)]
    assert "year ahead" in site.one.post("/models/resales/sales", json=sent).json()["errors"][0]
    sale = site.one.get(f"/valuations/{ids[0]}").json()["sale"]
    assert (sale["date"], sale["date_known"]) == (sale["received"][:10], False)
    live = site.one.get("/models/resales/accuracy").json()
    assert (live["rows"], "nominal" in live["notes"][0]) == (1, True)
    assert site.one.get("/valuations?to=9999-12-31").json()["items"]


def test_a_classifiers_outcome_is_its_label(site):
    assert (
        site.one.post("/models/kinds/sales", json=records(sales(40, seed=8))).json()["accepted"]
        == 40
    )
    assert 0.4 < site.two.get("/models/kinds/accuracy").json()["scores"]["accuracy"] <= 1


def test_a_sale_is_listed_corrected_and_withdrawn(site):
    path, rows = "/models/sales/sales", records(sales(5, seed=9).assign(sold="2024-02-01"))
    ids = site.one.post(path, json=[*rows, 7]).json()["sale_ids"]
    wrong = rows[0] | {"price": 3 * rows[0]["price"]}
    refused = site.two.post(path, json=wrong).json()
    assert (ids[-1], refused["sale_ids"], "?replace=true" in refused["errors"][0]) == (
        None,
        [None],
        True,
    )
    replaced = site.two.post(f"{path}?replace=true", json=wrong).json()
    assert (replaced["replaced"], replaced["accepted"], replaced["sale_ids"]) == (1, 0, ids[:1])
    assert site.one.delete(f"{path}/{ids[1]}").json()["withdrawn"]["by"] == "this machine"
    assert [site.one.delete(f"{path}/{each}").status_code for each in (ids[1], "%00")] == [404] * 2
    listed, query = {}, {"from": "2024-02-01", "to": "2024-02-01", "limit": 3, "cursor": ""}
    while query["cursor"] is not None:
        page = site.two.get(path, params=query).json()
        listed |= {sale["sale_id"]: sale["value"] for sale in page["items"]}
        query["cursor"] = page["next"]
    assert listed == {ids[0]: wrong["price"]} | {ids[n]: rows[n]["price"] for n in (2, 3, 4)}
    months = site.one.get("/models/sales/accuracy?by=month").json()["groups"]
    assert {month["group"]: month["rows"] for month in months}["2024-02"] == 4
    gone = site.one.get(f"{path}?withdrawn=true").json()["items"]
    assert {s["withdrawn"]["reason"]: s["value"] for s in gone} == {
        "replaced": rows[0]["price"],
        "withdrawn": rows[1]["price"],
    }
    (one,) = site.one.get(path, params={"property": rows[2]["id"]}).json()["items"]
    assert one["sale_id"] == ids[2]


def test_the_same_sales_posted_at_once_are_stored_once(site):
    rows = records(sales(50, seed=10).assign(sold="2024-03-01"))

    def post(server):
        return httpx.post(f"{server.url}/models/placeless/sales", json=rows, timeout=60).json()

    with ThreadPoolExecutor(4) as pool:
        receipts = list(pool.map(post, [site.one, site.two] * 2))
    assert sorted(receipt["accepted"] for receipt in receipts) == [0, 0, 0, 50]


def test_many_sales_are_scored_in_the_second_process(site):
    many = sales(2_100, seed=11).assign(sold="2024-03-02").to_csv(index=False)
    site.one.post("/models/placeless/sales", files={"file": many.encode()}).raise_for_status()
    groups = site.one.get("/models/placeless/accuracy?by=month").json()["groups"]
    assert groups[-1]["rows"] >= 2_100
    assert site.one.get("/models/placeless/accuracy?by=colour").status_code == 422


def test_a_small_request_cannot_fill_the_log(site):
    query = "allow_missing=true&explain=true&comparables=20"
    answers = site.one.post(f"/predict/sales?{query}", json=[{}] * 1_000).json()
    assert ("valuation_id" in answers[0], answers[-1]["warnings"][-1]["code"]) == (
        False,
        "not_logged",
    )


def test_a_locked_table_gives_answers_without_ids_and_a_503(site):
    file = site.workspace.folder / "log.db"
    with closing(psycopg.connect(site.url) if site.database else sqlite3.connect(file)) as held:
        held.execute("LOCK TABLE valuations, sales" if site.database else "BEGIN IMMEDIATE")
        answers = site.one.post("/predict/cars?explain=true", json=[CAR] * 100).json()
        assert answers[0]["warnings"][-1]["code"] == "not_logged"
        if site.database:  # SQLite's readers never wait.
            assert site.one.get("/models/cars/accuracy").status_code == 503
    eventually(lambda: "valuation_id" in site.one.post("/predict/cars", json=CAR).json())


def test_sample_and_prune(site):
    rows = records(resales()[:6].drop(columns="price"))
    site.one.post("/predict/resales", json=rows).raise_for_status()
    samples = [log_command(site, "sample", "-n", 3, "--model", "resales").out for _ in range(2)]
    assert (samples[0], len(read_csv(samples[0]))) == (samples[1], 3)
    assert "Deleted 1 valuations" in log_command(site, "prune", "--property", "p-0").out
    assert "Deleted 0 valuations" in log_command(site, "prune", "--older-than", 1).out
    assert (
        "Deleted 8 valuations"
        in log_command(site, "prune", "--older-than", 0, "--model", "resales").out
    )


def test_a_killed_service_loses_no_id(site):
    with (
        serving(site.workspace.models, log_url=site.url) as doomed,
        steady_load(f"{doomed.url}/predict/cars", CAR, httpx.TransportError) as answers,
    ):
        eventually(lambda: len(answers) > 100)
        doomed.process.kill()
    assert {answer["valuation_id"] for answer in answers} <= logged_ids(site)


def test_valuing_goes_on_while_the_database_is_away(site):
    def latest_has(key):
        return eventually(lambda: answers and key in json.dumps(answers[-1]))

    with steady_load(f"{site.one.url}/predict/cars", CAR) as answers, ExitStack() as away:
        latest_has('"valuation_id":')
        if site.database:
            site.database.stop()
            away.callback(site.database.start)
        else:
            held = away.enter_context(closing(sqlite3.connect(site.workspace.folder / "log.db")))
            held.execute("BEGIN IMMEDIATE")
        latest_has("not_logged")
        assert site.one.get("/metrics").json()["models"]["cars"]["warnings"]["not_logged"] > 0
        away.close()
        latest_has('"valuation_id":')
    assert {answer["valuation_id"] for answer in answers if "valuation_id" in answer} <= logged_ids(
        site
    )


@pytest.mark.parametrize(
    "headers",
    [{"Origin": "https://other.test"}, {"Host": "other.test"}, {"X-Forwarded-For": "192.0.2.1"}],
)
def test_without_keys_only_this_machine_reads_the_log(site, headers):
    assert site.one.get("/valuations", headers=headers).status_code == 403


def test_admin_keys(copied):
    with serving(
        copied.models, "--log", cwd=copied.folder, api_keys="user", admin_keys="admin"
    ) as server:
        for key, status in (("", 401), ("user", 403), ("admin", 200)):
            for path in ("/valuations", "/models/cars/accuracy"):
                assert server.get(path, headers={"X-API-Key": key}).status_code == status


def test_a_stopped_service_leaves_one_whole_file_and_a_pruned_id_is_in_none(copied):
    def stored():
        return b"".join(file.read_bytes() for file in copied.folder.glob("valuer.db*"))

    rows = [CAR | {"car": f"zq{number:04}x"} for number in range(400)]
    with serving(copied.models, "--log", cwd=copied.folder) as server:
        server.post("/predict/cars", json=rows).raise_for_status()
        assert b"zq0123x" in stored()
        url = f"sqlite:///{copied.folder}/valuer.db"
        command("log", "prune", "--property", "zq0123x", "--log-url", url)
        assert b"zq0123x" not in stored()
        server.post("/predict/cars", json=CAR).raise_for_status()
    with closing(
        sqlite3.connect(shutil.copy(copied.folder / "valuer.db", copied.folder / "copy"))
    ) as copy:
        assert copy.execute("SELECT count(*) FROM valuations").fetchone() == (400,)


def test_the_log_is_off_unless_asked_for(server):
    assert "valuation_id" not in server.post("/predict/cars", json=CAR).json()
    assert server.get("/valuations").status_code == 404
