"""Ordinary clients, and the corners of HTTP that they use."""

import gzip
import json
import socket
import sys

import pytest

from tests.support.fixtures import program
from tests.support.running import serving, succeeds

CAR = {"wt": 2.6, "qsec": 18}
GENERATED = """
from api import Client
from api.api.models import list_models
from api.api.predict import predict_cars
from api.api.predict_in_bulk import predict_cars_rows
from api.api.service import metrics
from api.models import CarsRow

client, car = Client(sys.argv[1]), CarsRow(wt=2.6, qsec=18)
print(predict_cars.sync(client=client, body=car).prediction)
print(len(predict_cars_rows.sync(client=client, body=[car, car])))
print(list_models.sync(client=client)[0].name, metrics.sync(client=client).service.errors)
"""


@pytest.mark.parametrize("count", [1, 3_000])
def test_curl_asking_for_http_2(server, count):
    curl = [program("curl"), "-s", "--noproxy", "*", "--http2", f"{server.url}/predict/cars"]
    assert len(json.loads(succeeds(*curl, "-d", "@-", input=json.dumps([CAR] * count)))) == count


def test_a_generated_client(copied):
    with serving(copied.models, "--log", cwd=copied.folder) as server:
        generate = [sys.executable, "-m", "openapi_python_client", "generate", "--meta", "none"]
        copied.save("post_hooks: []", "config.yaml")
        options = [
            "--url",
            f"{server.url}/openapi.json",
            "--output-path",
            "api",
            "--config",
            "config.yaml",
        ]
        succeeds(*generate, *options, cwd=copied.folder)
        printed = succeeds(
            sys.executable, "-c", f"import sys{GENERATED}", server.url, cwd=copied.folder
        )
    assert printed.split() == ["economical", "2", "cars", "0"]


def test_head_a_trailing_slash_and_the_way_in(server):
    for path in ("/health/live", "/metrics", "/docs", "/app", "/models/cars/report", "/v2"):
        head = server.head(path)
        assert (head.status_code, head.content, server.get(f"{path}/").status_code) == (
            200,
            b"",
            200,
        )
    assert server.get("/", headers={"Accept": "text/html"}).headers["location"] == "/app"


def test_a_compressed_body(server):
    packed = {"content": gzip.compress(b"{}"), "headers": {"Content-Encoding": "gzip"}}
    assert server.post("/predict/cars", **packed).status_code == 415


def test_a_part_with_a_charset_and_no_file_name(server):
    part = None, "wt,qsec,town\n2,18,Łódź\n".encode("cp1250"), "text/csv; charset=cp1250"
    assert "Łódź" in server.post("/predict/cars", files={"file": part}).text


@pytest.mark.parametrize("value", ["heavy", "3,885", "2.6 t"])
def test_malformed_json_names_its_field(server, value):
    [problem] = server.post("/predict/cars", content=f'{{"qsec": 18, "wt": {value}}}').json()[
        "detail"
    ]
    assert problem["loc"] == ["body", "wt"]


def test_the_inference_protocols_corners(server):
    tensor = {"name": "x", "shape": [1, 2], "datatype": "FP128", "data": [2.6, 18]}
    answer = server.post(
        "/v2/models/cars/infer", json={"inputs": [tensor], "parameters": {"lvl": 1}}
    )
    assert {'"FP128"', '"lvl"'} <= set(answer.json()["parameters"]["warnings"].split())
    assert (
        "at most"
        in server.post("/v2/models/cars/infer", json={"inputs": [{}] * 100_000}).json()["error"]
    )
    assert "error" in server.get("/v2/nothing").json()


def test_a_stalled_body_gets_408_and_a_503_at_shutdown(copied):
    def stalled():
        connection = socket.create_connection(("127.0.0.1", server.base_url.port), timeout=60)
        connection.sendall(b"POST /predict/cars HTTP/1.1\r\nHost: x\r\nContent-Length: 9\r\n\r\n{")
        return connection

    with serving(copied.models, stall_seconds=3, shutdown_seconds=1) as server:
        with stalled() as connection:
            assert connection.recv(12) == b"HTTP/1.1 408"
        with stalled() as connection:
            server.get("/health/live")
            server.process.terminate()
            assert connection.recv(12) == b"HTTP/1.1 503"
        assert server.process.wait(30) == 0
