import re
import sys

from tests.support.pages import try_it_out
from tests.support.running import read_csv, serving, succeeds


def test_every_example_works(server):
    operations = {
        path: item["post"]
        for path, item in server.get("/openapi.json").json()["paths"].items()
        if re.fullmatch("/predict/[^/]+", path)
    }
    assert len(operations) == 13
    for path, operation in operations.items():
        bodies = operation["requestBody"]["content"]
        assert server.post(path, json=bodies["application/json"]["example"]).status_code == 200
        table = server.post(
            path, content=bodies["text/csv"]["example"], headers={"Content-Type": "text/csv"}
        )
        assert read_csv(table.text).error.tolist() == [""], table.text
        array = server.post(f"{path}/rows", json=[bodies["application/json"]["example"]])
        assert len(array.json()) == 1


def test_every_field_of_every_shape_is_described(copied):
    with serving(copied.models, "--log", cwd=copied.folder) as server:
        shapes = server.get("/openapi.json").json()["components"]["schemas"]
    assert {"Valuation", "LoggedValuation", "FileSummary"} <= shapes.keys()
    del shapes["HTTPValidationError"], shapes["ValidationError"]  # FastAPI's, in no answer.
    fields = [(name, *pair) for name in shapes for pair in shapes[name]["properties"].items()]
    assert [(name, key) for name, key, field in fields if not field.get("description")] == []


def test_try_it_out(server, browse):
    with browse(f"{server.url}/docs") as page:
        assert '"interval"' in try_it_out(page, "price")
        assert "tens of thousands of dollars" in page.inner_text("body")
        assert '"probabilities"' in try_it_out(page, "marked")
        assert "<img src=//x.test/a> $a_$" in page.inner_text(
            "#operations-Predict-predict_marked .opblock-description"
        )


def test_schemathesis_finds_no_500_and_no_answer_outside_the_schema(server, tmp_path):
    checks = (
        "not_a_server_error,status_code_conformance,"
        "content_type_conformance,response_schema_conformance"
    )
    run = [
        "run",
        f"{server.url}/openapi.json",
        "--checks",
        checks,
        "--max-examples",
        15,
        "--seed",
        1,
    ]
    phases = [
        "--phases",
        "examples,coverage,fuzzing",
        "--exclude-path-regex",
        "placeless|curved|private|linear|class",
    ]
    assert "passed" in succeeds(
        sys.executable, "-m", "schemathesis.cli", *run, *phases, cwd=tmp_path
    )
