"""An identifier or an address is a whole row, by every road."""

import pandas as pd
import pytest

import valuer
from tests.support.running import read_csv, serving

ADDRESSES = ["289 orchard place", "55 ALDER AVENUE"]
CSV = {"Content-Type": "text/csv"}


@pytest.fixture(scope="module")
def expected(trained_store):
    return [
        r.prediction for r in trained_store.load("listed").predict([{"id": "P001"}, {"id": "P601"}])
    ]


def test_json_and_the_client(server, expected):
    assert (
        server.post("/predict/listed", json={"address": ADDRESSES[0]}).json()["prediction"]
        == expected[0]
    )
    with valuer.Client(server.url) as client:
        results = client.predict("listed", [{"address": text} for text in ADDRESSES])
        assert [(r.prediction, r.subject.id) for r in results] == [
            *zip(expected, ["P001", "P601"], strict=True)
        ]
        frame = client.predict("listed", pd.DataFrame({"Address": ADDRESSES}))
        assert (list(frame.prediction), set(frame.matched_by)) == (expected, {"address"})
        with pytest.raises(valuer.ServiceError, match="289 Orchard Pl"):
            client.predict("listed", {"address": "289 orchard"})


def test_tables_by_the_service_and_by_the_command(server, trained_store, tmp_path, expected):
    text = f"Book of loans\n\nID;Address;area\nP001;;\n;{ADDRESSES[1]};\n;289 orchard;\nP001;;200\n"
    (tmp_path / "book.csv").write_text(text)
    posted = read_csv(server.post("/predict/listed", content=text, headers=CSV).text)
    assert posted.equals(
        trained_store.run("predict", tmp_path / "book.csv", "--model", "listed").table
    )
    assert list(posted.prediction[:2].astype(float)) == expected
    assert (posted.columns[-1], list(posted.matched_by)) == (
        "matched_by",
        ["id", "address", "", "id"],
    )
    assert posted.error[2].startswith(
        'line 6: No property has the address "289 orchard". Did you mean "P001"'
    )
    assert (posted.grade[3], posted.warnings[3].split(":")[0]) == ("medium", "differs_from_record")


def test_tensors(server, expected):
    body = {
        "inputs": [{"name": "address", "shape": [2], "datatype": "BYTES", "data": ADDRESSES}],
        "outputs": [{"name": "prediction"}, {"name": "matched_by"}],
    }
    outputs = server.post("/v2/models/listed/infer", json=body).json()["outputs"]
    assert [output["data"] for output in outputs] == [expected, ["address"] * 2]


def test_a_refusal_lists_candidates_beside_the_other_rows_faults(server):
    rows = [
        {"id": "P001"},
        {"address": "289 orchard"},
        {"id": "P002", "area": "big"},
        {"address": []},
    ]
    refused = server.post("/predict/listed", json=rows)
    first, second, third = refused.json()["detail"][:3]
    assert (refused.status_code, first["loc"], first["type"]) == (
        422,
        ["body", 1, "address"],
        "unknown_property",
    )
    assert first["candidates"][0] == {"id": "P001", "address": "289 Orchard Pl"}
    assert [second["loc"], third["loc"]] == [["body", 2, "area"], ["body", 3, "address"]]


def test_the_search(server, trained_store):
    with valuer.Client(server.url) as client:
        assert client.properties("listed", "28 orch", limit=3) == trained_store.load(
            "listed"
        ).properties("28 orch", limit=3)
    asked = {
        "listed?q=": 200,
        "price?q=a": 200,
        "listed?q=a&limit=51": 422,
        "listed?": 422,
        "private?q=1": 404,
    }
    for path, status in asked.items():
        assert server.get(f"/models/{path.replace('?', '/properties?')}").status_code == status


def test_the_log_files_a_valuation_under_its_property_and_takes_a_sale_by_name(
    trained_store, tmp_path
):
    with serving(trained_store.models, "--log", cwd=tmp_path) as server:
        valued = server.post("/predict/listed", json={"address": ADDRESSES[1]}).json()
        closed = [{"address": ADDRESSES[1], "sold": "2024-01-05", "price": 250_000}]
        closed.append(closed[0] | {"id": "P601", "address": None})
        posted = server.post("/models/listed/sales", json=closed).json()
        [sale] = server.get("/models/listed/sales").json()["items"]
        assert posted == {
            "accepted": 1,
            "duplicates": 1,
            "replaced": 0,
            "errors": [],
            "notes": [],
            "sale_ids": [sale["sale_id"]] * 2,
        }
        [logged] = server.get("/valuations?property=P601").json()["items"]
        assert (logged["result"]["subject"], logged["sale"]["value"]) == (
            valued["subject"],
            250_000,
        )


def test_one_property_is_found_with_marks_in_its_identifier(server):
    found = server.get("/models/seattle/property", params={"id": "445980-0075"})
    assert found.json()["id"] == "4459800075"
