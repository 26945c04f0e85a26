"""Awkward requests, and their right answers."""

import json
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

from tests.support.fixtures import ROW, districts, records, sales
from tests.support.running import read_csv

SALE = {name: value for name, value in records(sales())[0].items() if name != "price"}


def ask(server, changes=(), model="price", **query):
    row = ROW if model in ("price", "class", "price-linear") else SALE
    return server.post(f"/predict/{model}", json=row | dict(changes), params=query)


def warning(response, code):
    return next(w for w in response.json()["warnings"] if w["code"] == code)


def problem(response):
    assert response.status_code == 422
    return response.json()["detail"][0]


def test_the_shapes_of_answers(server):
    keys = ["prediction", "interval", "confidence", "warnings", "model", "subject"]
    assert list(ask(server).json()) == keys
    answer = ask(server, {"id": "007"}, "class").json()
    assert answer.pop("probabilities").keys() == {"affordable", "expensive"}
    signature = {"name": "class", "version": 1}
    assert answer == {
        "subject": None,
        "prediction": "expensive",
        "positive": "expensive",
        "threshold": 0.5,
        "warnings": [],
        "model": signature,
        "id": "007",
    }


def test_one_row_gets_one_prediction_by_every_road(server, trained_store):
    expected, text = trained_store.load("price").predict(ROW).prediction, json.dumps(ROW)
    bodies = [
        text,
        "\ufeff" + text,
        json.dumps(dict(reversed(ROW.items()))),
        text.replace("27", "27.0"),
        text.replace("27", '"27"'),
    ]
    for body in bodies:
        for headers in ({}, {"Content-Type": "application/x-www-form-urlencoded"}):
            assert (
                server.post("/predict/price", content=body, headers=headers).json()["prediction"]
                == expected
            )
    for count in (1, 1_500):
        assert {
            r["prediction"] for r in server.post("/predict/price", json=[ROW] * count).json()
        } == {expected}
    table = pd.DataFrame([ROW]).to_csv(index=False)
    scored = server.post("/predict/price", content=table, headers={"Content-Type": "text/csv"})
    assert float(read_csv(scored.text).prediction[0]) == expected


@pytest.mark.parametrize(
    "text", ["NaN", "Infinity", "1e999", '"NaN"', "true", '"abc"', "[1]", "{}", "1e300", "9" * 400]
)
def test_what_is_no_usable_number(server, text):
    body = json.dumps(ROW).replace("3885", text)
    assert problem(server.post("/predict/price", content=body))["loc"] == ["body", "total_rooms"]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b'{"a": ', "not valid JSON"), (b"", "empty"), (b'{"a": "\xff"}', "not UTF-8"),
        (b"[" * 10_000, "nested"), (b"7", "must be an object"), (b"a,b\n1,2", "text/csv"),
        (b'{"id": "\\ud800"}', "not valid JSON"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)  # fmt: skip
def test_what_is_no_row(server, body, cause):
    assert cause in problem(server.post("/predict/price", content=body))["msg"]


def test_an_empty_array(server):
    assert server.post("/predict/price", json=[]).json() == []


@pytest.mark.parametrize(
    ("changes", "field", "cause"),
    [
        ({"median_income": None}, "median_income", "allow_missing"),
        ({"median_income": None, "median_incom": 6}, "median_income", '"median_incom" a typo'),
        ({"latitude": -122.05, "longitude": 37.37}, "latitude", "swapped"),
        ({"households": 0}, "households", "greater than 0"),
        ({"population": -5}, "population", "greater than 0"),
        ({"id": [1]}, "id", "text or an integer"),
    ],
)
def test_a_refusal_names_the_field_and_the_row(server, changes, field, cause):
    found = problem(server.post("/predict/price", json=[ROW, ROW | changes]))
    assert found["loc"] == ["body", 1, field]
    assert cause in found["msg"]


@pytest.mark.parametrize(
    "query",
    [{"level": 0.3}, {"level": "nan"}, {"comparables": 21}, {"levl": 0.8}, {"encoding": "hex"}],
)
def test_a_bad_option(server, query):
    assert problem(ask(server, **query))["loc"] == ["query", *query]


def test_warnings(server):
    dollars = warning(ask(server, {"median_income": 66085}), "out_of_range")["message"]
    assert "0.4999 to 15, in tens of thousands of dollars" in dollars
    assert (
        warning(ask(server, {"households": 20}), "out_of_range")["field"] == "rooms per household"
    )
    assert warning(ask(server, {"colour": "red"}), "unknown_field")["field"] == "colour"
    assert (
        warning(ask(server, {"population": None}, allow_missing=True), "filled_in")["field"]
        == "population"
    )
    assert "500,001" in warning(ask(server, {"median_income": 14}), "at_cap")["message"]
    assert warning(ask(server, {"kind": "castle"}, "sales"), "unknown_category")["field"] == "kind"
    assert warning(ask(server, {"sold": "2025-06-01"}, "sales"), "stale_model")["field"] == "sold"


@pytest.mark.parametrize("model", ["price", "price-linear"])
def test_texas_is_far_and_gets_a_wider_interval(server, model):
    def width(response):
        return response.json()["interval"]["high"] - response.json()["interval"]["low"]

    texas = ask(server, {"latitude": 30.27, "longitude": -97.74}, model)
    assert " km away" in warning(texas, "far_from_data")["message"]
    assert width(texas) > 1.5 * width(ask(server, model=model))


@pytest.mark.parametrize(
    ("sent", "known"),
    [
        ({"kind": " VILLA "}, {"kind": "villa"}),
        ({"zip": 2134}, {"zip": "02134"}),
        ({"zip": 10115.0}, {"zip": "10115"}),
    ],
)
def test_other_spellings_of_a_category(server, sent, known):
    answer, same = (ask(server, row | {"lon": 13.07}, "sales").json() for row in (sent, known))
    assert (answer, answer["warnings"]) == (same, [])


def test_the_threshold_includes_its_own_value(server):
    chance = ask(server, model="class").json()["probabilities"]["expensive"]
    assert ask(server, model="class", threshold=chance).json()["prediction"] == "expensive"
    assert ask(server, model="class", threshold=chance + 1e-12).json()["prediction"] == "affordable"


def test_one_bad_request_among_many_fails_alone(server, trained_store):
    rows = records(districts(64))
    expected = [result.prediction for result in trained_store.load("price").predict(rows)]
    rows[20], expected[20] = {}, None
    with ThreadPoolExecutor(16) as pool:
        answers = pool.map(lambda row: server.post("/predict/price", json=row).json(), rows)
        assert [answer.get("prediction") for answer in answers] == expected


def test_an_unknown_model_lists_the_known_ones(server):
    assert "cars, class" in server.post("/predict/prices", json=ROW).json()["detail"]
    for name in ("..%2Fx", "%2e%2e", "%00"):
        assert server.post(f"/predict/{name}", json=ROW).status_code == 404
        assert server.get(f"/models/{name}/report").status_code == 404


def test_models_are_described(server):
    assert {"price", "class", "price-linear", "cars"} <= {
        m["name"] for m in server.get("/models").json()
    }
    cars, kinds = (server.get(f"/models/{name}").json() for name in ("cars", "kinds"))
    assert (cars["fields"][0]["unit"], cars["fields"][0]["range"]) == ("1,000 lb", [1.513, 5.424])
    assert cars["coefficients"]["wt"] < 0 < cars["coefficients"]["qsec"]
    assert kinds["labels"]["villa"].keys() == {"intercept", "coefficients"}
    assert "area*kind=villa" in server.get("/models/curved").json()["coefficients"]
