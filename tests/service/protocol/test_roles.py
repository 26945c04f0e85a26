"""Every route against every role, and the life of a named key."""

import json
import re

import pytest
from fastapi import FastAPI

from tests.support.lender import lender
from tests.support.running import eventually, serving
from valuer_service import app as service
from valuer_service.settings import Settings

CAR = {"wt": 2.6, "qsec": 18}
# From the least trusted up. Those between "no key" and "value" have one of VALUER_API_KEYS.
CALLERS = ("no key", "any key", "value", "review", "admin")
NEEDS = {
    "GET /": "no key",
    "GET /app": "no key",
    "GET /app/{file}": "no key",
    "GET /docs": "no key",
    "GET /docs/files": "no key",
    "GET /openapi.json": "no key",
    "GET /health/live": "no key",
    "GET /health/ready": "no key",
    "GET /v2/health/live": "no key",
    "GET /v2/health/ready": "no key",
    "GET /docs/oauth2-redirect": "any key",
    "GET /caller": "any key",
    "GET /metrics": "any key",
    "GET /models": "any key",
    "GET /models/{name}": "any key",
    "GET /models/{name}/districts": "any key",
    "GET /models/{name}/index": "any key",
    "GET /models/{name}/map": "any key",
    "GET /models/{name}/properties": "any key",
    "GET /models/{name}/property": "any key",
    "GET /models/{name}/report": "any key",
    "GET /models/{name}/versions": "any key",
    "POST /predict/{name}": "any key",
    "POST /predict/{name}/file": "any key",
    "POST /predict/{name}/revalue": "any key",
    "POST /predict/{name}/columns": "any key",
    "POST /predict/{name}/rows": "any key",
    "GET /v2": "any key",
    "GET /v2/models/{name}": "any key",
    "GET /v2/models/{name}/ready": "any key",
    "POST /v2/models/{name}/infer": "any key",
    "GET /v2/models/{name}/versions/{version}": "any key",
    "GET /v2/models/{name}/versions/{version}/ready": "any key",
    "POST /v2/models/{name}/versions/{version}/infer": "any key",
    "GET /valuations": "value",
    "GET /valuations/{id}": "value",
    "POST /valuations/{id}/reviews": "review",
    "GET /models/{name}/accuracy": "review",
    "GET /models/{name}/sales": "review",
    "POST /models/{name}/sales": "admin",
    "DELETE /models/{name}/sales/{sale_id:path}": "admin",
}


@pytest.fixture(scope="module")
def site(trained_store, tmp_path_factory):
    options, keys = ("--access-log", "--workers", 2), {"api_keys": "plain", "admin_keys": "chief"}
    with lender(tmp_path_factory.mktemp("site"), trained_store, ["cars"], *options, **keys) as site:
        yield site


def status_with(server, key):
    return server.get("/models", headers={"X-API-Key": key, "Connection": "close"}).status_code


def test_the_table_has_every_route(workspace):
    app = service.create_app(
        Settings(models=workspace.models, log_url=f"sqlite:///{workspace.folder}/log.db")
    )
    while not isinstance(app, FastAPI):
        app = app._app
    routes = {
        f"{method} {route.path}"
        for route in app.routes
        for method in getattr(route, "methods", {"GET"}) - {"HEAD"}
    }
    assert routes == NEEDS.keys()


@pytest.mark.parametrize("route", NEEDS)
def test_a_route_admits_its_role_and_the_higher_ones(site, route):
    method, path = route.split()
    own = site.ann.post("/predict/cars", json=CAR).json()["valuation_id"]
    parts = {"name": "cars", "id": own, "version": "1", "file": "main.js", "sale_id": "none"}
    path = re.sub(r"{(\w+).*?}", lambda part: parts[part[1]], path)
    path += "/favicon.png" * path.endswith("/files")
    keys = {
        "": "no key", "valuer_" + "x" * 43: "no key", "plain": "any key", "chief": "admin",
        site.keys["ann"]: "value", site.keys["rita"]: "review", site.keys["adam"]: "admin",
    }  # fmt: skip
    for key, caller in keys.items():
        body = {"json": {}} if method == "POST" else {}
        answer = site.server.request(method, path, headers={"X-API-Key": key}, **body)
        if CALLERS.index(caller) >= CALLERS.index(NEEDS[route]):
            assert answer.status_code in (200, 307, 400, 404, 422), (caller, answer.text)
        else:
            assert answer.status_code == (401 if caller == "no key" else 403), caller
        assert len(key) < 10 or key not in answer.text + str(answer.headers)


def test_a_key_of_the_role_value_reads_only_its_own(site):
    hers, his = (
        person.post("/predict/cars?reference=L-1", json=CAR).json()["valuation_id"]
        for person in (site.ann, site.bob)
    )
    assert [site.bob.get(f"/valuations/{each}").status_code for each in (his, hers)] == [200, 403]
    assert site.bob.get("/valuations?caller=ann").status_code == 403
    for person, ids in ((site.bob, [his]), (site.rita, [his, hers])):
        found = person.get("/valuations?reference=L-1").json()["items"]
        assert [item["valuation_id"] for item in found] == ids
    assert site.rita.get("/caller").json() == {"name": "rita", "role": "review"}


def test_a_key_is_kept_and_shown_nowhere(site):
    key = site.keys["adam"]
    refused = site.server.get(f"/models?api_key={key}")
    site.adam.post("/predict/cars", json=CAR).raise_for_status()
    eventually(lambda: "/models?api_key=" in site.server.process.log())
    commands = [site.workspace.run("keys", *words) for words in (["list"], ["revoke", key])]
    files = [path.read_bytes() for path in site.workspace.folder.rglob("*") if path.is_file()]
    mistakes = [
        f"/valuations/{key}",
        f"/models/{key}",
        f"/valuations?from={key}",
        f"/v2/models/{key}",
    ]
    texts = [site.adam.get(path).text for path in mistakes]
    assert all("KEY" in text for text in texts)
    texts += [refused.text, site.server.process.log(), *(done.out + done.err for done in commands)]
    assert (refused.status_code, "adam" in commands[0].out) == (401, True)
    assert not any(key in text for text in texts)
    assert not any(key.encode() in content for content in files)


def test_every_worker_follows_a_new_key_and_its_revocation(site):
    key = site.workspace.run("keys", "add", "Zoë Day").out.strip()
    eventually(lambda: {status_with(site.server, key) for _ in range(20)} == {200})
    assert site.workspace.run("keys", "revoke", "zoë day").status == 0
    eventually(lambda: {status_with(site.server, key) for _ in range(20)} == {401})
    assert status_with(site.server, site.keys["ann"]) == 200


def test_nothing_opens_a_service_that_has_had_a_key(copied):
    file = copied.models / "keys.json"
    with serving(copied.models) as server:
        assert status_with(server, "") == 200
        key = copied.run("keys", "add", "ann").out.strip()
        eventually(lambda: status_with(server, "") == 401)
        kept = file.read_bytes()
        for spoil in (lambda: file.write_text("{"), file.unlink):
            eventually(lambda: status_with(server, key) == 200)
            spoil()
            eventually(lambda: status_with(server, key) == 401)
            assert status_with(server, "") == 401
            file.write_bytes(kept)
        copied.run("keys", "revoke", "ann")
    with serving(copied.models) as restarted:
        assert [status_with(restarted, each) for each in ("", key)] == [401, 401]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["add", "ANN"], "has a key already"),
        (["add", "this machine"], "without a named key"),
        (["add", "=1+1"], "cannot name a key"),
        (["add", "a\nb"], "cannot name a key"),
        (["add", "bob", "--role", "owner"], "--role"),
        (["revoke", "bob"], 'In use: "ann"'),
    ],
)
def test_the_command_names_a_fault_and_changes_nothing(workspace, words, message):
    workspace.run("keys", "add", "ann", "--role", "review")
    done = workspace.run("keys", *words)
    assert (done.status != 0, done.out, message in done.err) == (True, "", True), done.err
    [listed] = json.loads(workspace.run("keys", "list", "--json").out)
    assert (listed["name"], listed["role"], listed["revoked"]) == ("ann", "review", None)
