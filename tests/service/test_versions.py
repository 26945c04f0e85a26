"""New versions, restarts and replicas, under load."""

import re
import shutil
import socket

import httpx

import valuer
from tests.support.fixtures import ROOT, ROW, program, sales
from tests.support.load import steady_load
from tests.support.manual import examples
from tests.support.pages import try_it_out
from tests.support.running import VALUER, eventually, free_port, serving, started

NGINX = """
daemon off; pid nginx.pid; error_log stderr; events {{}}
http {{
    access_log off; client_body_temp_path body; proxy_temp_path proxy;
    fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
    {}
}}
"""


def test_twenty_swaps_and_a_corrupt_version_fail_no_request(workspace):
    for seed in range(3):
        workspace.train(sales(60, seed), "--method", "linear", "--features", "area")
    row = {"area": 90}
    expected = {
        v: valuer.load("sales", models=workspace.models, version=v).predict(row).prediction
        for v in (1, 2, 3)
    }
    with serving(workspace.models, "--workers", 2) as server:
        eventually(lambda: server.process.log().count("startup complete") == 2)
        with steady_load(f"{server.url}/predict/sales", row) as answers:
            for swap in range(20):
                assert workspace.run("models", "activate", "sales", swap % 3 + 1).status == 0
                eventually(
                    lambda loads=2 * swap + 4: (
                        server.process.log().count("Serving version") == loads
                    )
                )
            shutil.copytree(workspace.models / "sales/3", workspace.models / "sales/4")
            (workspace.models / "sales/4/model.joblib").write_bytes(b"cut short")
            (workspace.models / "sales/active").write_text("4")
            eventually(lambda: server.process.log().count("4 of sales is damaged") == 2)
            eventually(
                lambda: "damaged" in server.get("/metrics").json()["load_errors"].get("sales", "")
            )
            assert (
                'valuer_model_load_failed{model="sales"} 1'
                in server.get("/metrics?format=prometheus").text
            )
            assert server.post("/predict/sales", json=row).json()["model"]["version"] == 2
    assert {(answer["model"]["version"], answer["prediction"]) for answer in answers} == set(
        expected.items()
    )


def test_a_broken_model_spares_the_others_and_a_new_one_appears(copied):
    (copied.models / "cars/1/model.joblib").write_bytes(b"")
    with serving(copied.models) as server:
        broken = server.post("/predict/cars", json={})
        assert broken.status_code == 503
        assert "cars is damaged" in broken.json()["detail"]
        assert server.post("/predict/price", json=ROW).status_code == 200
        copied.train(sales(40), "--method", "linear")
        eventually(lambda: "/predict/sales" in server.get("/openapi.json").json()["paths"])
        for name in ("price", "sales"):
            (copied.models / name / "active").unlink()
        eventually(lambda: server.get("/health/ready").status_code == 503)


def test_serving_writes_nothing_to_the_store_and_loads_no_fitting_library(copied):
    def stamps():
        return {path: path.stat().st_mtime_ns for path in copied.models.rglob("*")}

    before = stamps()
    with serving(copied.models, launcher=[VALUER[0], "-X", "importtime", *VALUER[1:]]) as server:
        server.post("/predict/price?explain=true&comparables=3", json=ROW).raise_for_status()
        log = server.process.log()
    imported = {line.split()[-1].split(".")[0] for line in log.splitlines()}
    assert "numba" in imported
    assert not imported & {"sklearn", "pandas", "matplotlib", "lightgbm"}
    assert "scipy.linalg" not in log
    assert stamps() == before


def test_sigterm_finishes_the_request_in_flight(copied):
    def refuses_connections():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", server.base_url.port))

    def body():
        yield b'{"wt": 2.6,'
        server.get("/health/live")
        server.process.terminate()
        eventually(refuses_connections)
        yield b'"qsec": 18}'

    with serving(copied.models) as server:
        assert server.post("/predict/cars", content=body()).json()["prediction"] == "economical"
        assert server.process.wait(30) == 0


def test_replicas_behind_nginx_under_a_prefix(copied, browse):
    port, prefix = free_port(), ("--root-path", "/valuer")
    url = f"http://127.0.0.1:{port}/valuer"
    shutil.copytree(copied.models / "cars", copied.models / "broken")
    (copied.models / "broken/1/model.joblib").write_bytes(b"")
    with serving(copied.models, *prefix) as one, serving(copied.models, *prefix) as two:
        ports = {"8001": one.base_url.port, "8002": two.base_url.port, "8080": port}
        manual = dict(examples(ROOT / "docs/deployment.md"))["nginx"]
        proxy = re.sub("|".join(ports), lambda found: str(ports[found[0]]), manual)
        copied.save(NGINX.format(proxy), "nginx.conf")
        with started([program("nginx"), "-p", copied.folder, "-c", "nginx.conf", "-e", "stderr"]):
            assert eventually(lambda: httpx.get(f"{url}/")).headers["location"] == "/valuer/docs"
            with steady_load(f"{url}/predict/price", ROW) as answers:
                for _ in range(3):
                    assert httpx.post(f"{url}/predict/broken", json=ROW).status_code == 503
                eventually(lambda: one.get("/metrics").json()["service"]["rows_predicted"] > 50)
                one.process.terminate()
                one.process.wait(30)
                so_far = len(answers)
                eventually(lambda: len(answers) > so_far + 100)
            with browse(f"{url}/docs") as page:
                assert '"economical"' in try_it_out(page, "cars")
            with browse(f"{url}/app#/models/price") as page:
                page.get_by_role("button", name="Use an example").click()
                assert "$" in page.inner_text(".value")


def test_a_report_is_of_the_version_that_is_asked_for(workspace):
    workspace.train(sales(40), "--method", "linear", report=True)
    workspace.train(sales(50), "--method", "linear")
    with serving(workspace.models) as server:
        asked = [server.get(f"/models/sales/report{query}") for query in ("?version=1", "")]
    assert [answer.status_code for answer in asked] == [200, 404]
