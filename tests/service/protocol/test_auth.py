from tests.support.fixtures import ROW
from tests.support.running import serving
from valuer_service import server as service
from valuer_service.settings import Settings


def test_keys_and_cors(copied, browse):
    origin = {"Origin": "https://app.test"}
    settings = {"api_keys": "first-key, second-key", "cors_origins": origin["Origin"]}
    with serving(copied.models, "--access-log", **settings) as server:
        for path in ("/health/live", "/health/ready", "/v2/health/ready", "/docs", "/openapi.json"):
            assert server.get(path).status_code == 200
        for path in ("/metrics", "/models", "/models/price/report", "/v2/models/price", "/nothing"):
            assert server.get(path).status_code == 401
        tries = [
            ({}, 401), ({"X-API-Key": ""}, 401), ({"X-API-Key": "first-ke"}, 401),
            ({"X-API-Key": b"\xff"}, 401),
            ({"X-API-Key": "first-key"}, 200), ({"Authorization": "bearer second-key"}, 200),
        ]  # fmt: skip
        for headers, status in tries:
            assert server.post("/predict/price", json=ROW, headers=headers).status_code == status
        preflight = {
            "Access-Control-Request-Method": "POST",
            "Access-Control-Request-Headers": "x-api-key",
        }
        assert server.options("/predict/price", headers=origin | preflight).status_code == 200
        other = server.get("/health/live", headers={"Origin": "https://other.test"})
        assert "access-control-allow-origin" not in other.headers
        with browse(f"{server.url}/docs") as page:
            page.get_by_role("button", name="Authorize", exact=True).click()
            assert "X-API-Key" in page.inner_text(".modal-ux")
        assert "POST /predict/price" in server.process.log()
        assert "-key" not in server.process.log()


def test_cors_is_off_by_default(server):
    assert (
        "access-control-allow-origin"
        not in server.get("/models", headers={"Origin": "https://app.test"}).headers
    )


def test_a_wide_address_without_a_key_draws_a_warning():
    assert "VALUER_API_KEYS" in service.exposure("0.0.0.0", Settings())
    assert service.exposure("0.0.0.0", Settings(api_keys="k")) is None
    assert service.exposure(Settings().host, Settings()) is None


def test_a_port_in_use_or_a_bad_setting_is_a_message(server, workspace, monkeypatch):
    assert "--port" in workspace.run("serve", "--port", server.base_url.port).err
    monkeypatch.setenv("VALUER_MAX_JSON_ROWS", "many")
    assert "VALUER_MAX_JSON_ROWS" in workspace.run("serve").err
