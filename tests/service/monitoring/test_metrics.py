import json
import re

import httpx
import pandas as pd
import pytest

from tests.support.fixtures import ROOT, ROW, districts, program, records, sales
from tests.support.running import eventually, free_port, serving, started, succeeds


def series(server):
    lines = server.get("/metrics?format=prometheus").text.splitlines()
    return {line.rsplit(" ", 1)[0]: float(line.split()[-1]) for line in lines if line[0] != "#"}


@pytest.mark.parametrize(
    ("accept", "kind"),
    [
        ("*/*", "json"),
        ("text/plain", "text"),
        ("application/openmetrics-text", "text"),
        ("application/json, text/plain, */*", "json"),
    ],
)
def test_the_format_follows_accept(server, accept, kind):
    assert kind in server.get("/metrics", headers={"Accept": accept}).headers["content-type"]


def test_made_up_paths_add_no_series(copied):
    with serving(copied.models) as server:
        before = series(server)
        for number in range(1_250):
            for path in ("/x{}", "/predict/x{}", "/models/x{}", "/v2/models/x{}/infer"):
                server.request(["GET", "POST"][number % 2], path.format(number), json=ROW)
        assert series(server).keys() == before.keys()
        assert server.get("/metrics").json()["service"]["errors"] == 5_000


def test_drift(copied):
    def drift_after(rows):
        server.post("/predict/price", json=records(rows)).raise_for_status()
        drift = server.get("/metrics").json()["models"]["price"]["drift"]
        return {name: shift["drifted"] for name, shift in drift["fields"].items()} | {
            "": drift["prediction"]["drifted"]
        }

    with serving(copied.models) as server:
        assert set(drift_after(districts(50)).values()) == {None}
        assert set(drift_after(districts()).values()) == {False}
        doubled = drift_after(districts().assign(median_income=lambda t: 2 * t.median_income))
        assert [name for name in ROW if doubled[name]] == ["median_income"]
        assert series(server)['valuer_drift_psi{field="median_income",model="price"}'] > 0.25
        drift_after(districts())
        assert set(drift_after(districts()).values()) == {False}


def test_a_markets_own_rise_is_no_drift(workspace):
    town = sales(600)
    years = (pd.to_datetime(town.sold) - pd.Timestamp("2022-01-01")).dt.days / 365
    workspace.train(town.assign(price=(town.price * 1.5**years).round()))
    homes = records(sales(1_000, seed=1).drop(columns=["sold", "price"]))
    with serving(workspace.models) as server:
        server.post("/predict/sales", json=homes).raise_for_status()
        drift = server.get("/metrics").json()["models"]["sales"]["drift"]
    assert drift["prediction"]["drifted"] is False


def test_every_worker_is_counted_and_a_killed_one_is_replaced(copied):
    def send(count):
        for _ in range(count):
            httpx.post(
                f"{server.url}/predict/price", json=[ROW, ROW | {"colour": 1}], verify=False
            ).raise_for_status()

    with serving(copied.models, "--workers", 2) as server:
        server.headers["Connection"] = "close"
        eventually(lambda: server.process.log().count("startup complete") == 2)
        first, second = server.workers()
        for paused in (first, second):  # So that each of the two must answer some.
            paused.suspend()
            send(30)
            paused.resume()
        first.kill()
        eventually(lambda: server.process.log().count("startup complete") == 3)
        assert len(server.workers()) == 2
        found, metrics = series(server), server.get("/metrics").json()
        assert found['valuer_requests_total{route="/predict/{name}",status="200"}'] == 60
        assert found['valuer_warnings_total{code="unknown_field",model="price"}'] == 60
        assert (
            metrics["service"]["rows_predicted"]
            == metrics["models"]["price"]["drift"]["rows"]
            == 120
        )
        assert (
            0 < metrics["service"]["latency_ms"]["p50"] <= metrics["service"]["latency_ms"]["p99"]
        )


def test_promtool_finds_nothing(server):
    server.post("/predict/price", json=records(districts(300)))
    assert (
        succeeds(
            program("promtool"),
            "check",
            "metrics",
            input=server.get("/metrics?format=prometheus").text,
        )
        == ""
    )


def test_a_real_prometheus_scrapes(server, tmp_path):
    task = {
        "job_name": "valuer",
        "scrape_interval": "1s",
        "static_configs": [{"targets": [server.url.removeprefix("http://")]}],
    }
    (tmp_path / "prometheus.yml").write_text(json.dumps({"scrape_configs": [task]}))
    address = f"127.0.0.1:{free_port()}"
    flags = [
        "--config.file=prometheus.yml",
        "--storage.tsdb.path=data",
        f"--web.listen-address={address}",
    ]

    def scraped():
        answer = httpx.get(
            f"http://{address}/api/v1/query",
            params={"query": 'valuer_model_version{model="price"}'},
        )
        return answer.is_success and answer.json()["data"]["result"]

    with started([program("prometheus"), *flags], cwd=tmp_path):
        assert eventually(scraped)[0]["value"][1] == "1"


def test_the_alert_rules_pass_promtool_and_use_real_metrics(copied):
    rules = ROOT / "docs/alerts.yml"
    assert "SUCCESS" in succeeds(program("promtool"), "check", "rules", rules)
    with serving(copied.models, "--log", cwd=copied.folder) as server:
        published = server.get("/metrics?format=prometheus").text
    assert [n for n in re.findall(r"valuer_\w+", rules.read_text()) if n not in published] == []
